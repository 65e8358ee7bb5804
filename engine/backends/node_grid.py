"""A grid over the nodes, from which both backends' winner searches take their candidates."""

import numpy as np

from engine.core.jit import inlined, subroutine


@subroutine
def build_grid(nodes: np.ndarray) -> tuple:
    """Bin (N, D) nodes by their first two coordinates, with four cells to a node."""
    count = len(nodes)
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for node in range(count):
        left, right = min(left, nodes[node, 0]), max(right, nodes[node, 0])
        top, bottom = min(top, nodes[node, 1]), max(bottom, nodes[node, 1])
    width, height = right - left, bottom - top
    cell = max(np.sqrt(width * height / count) / 2, max(width, height) / count, 1e-18)
    columns, rows = int(width / cell) + 1, int(height / cell) + 1
    cells = np.empty(count, np.int32)
    starts = np.zeros(columns * rows + 2, np.int32)
    for node in range(count):
        cells[node] = bin_of(nodes[node, 1], top, 1 / cell, rows) * columns
        cells[node] += bin_of(nodes[node, 0], left, 1 / cell, columns)
        starts[cells[node] + 2] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    members = np.empty(count, np.int32)
    for node in range(count):
        members[starts[cells[node] + 1]] = node
        starts[cells[node] + 1] += 1
    return members, starts, left, top, cell, columns, rows


@inlined
def bin_of(value: float, origin: float, per_unit: float, bins: int) -> int:
    return int(min(max((value - origin) * per_unit, 0.0), bins - 1.0))

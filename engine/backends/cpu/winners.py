"""Exact two-winner search.

Consecutive points lie close together, so a block of them shares a short list of candidate nodes,
which a grid supplies. Each candidate is then compared with the whole block in vector registers.
"""

import numpy as np

from engine.backends.node_grid import bin_of, build_grid
from engine.core.jit import inlined, kernel, stack_memory

BLOCK = 32
SMALLEST_BLOCK = 4
GROUP = 8  # axes beyond the third are added this many at a time, padded with zeros
NOBODY = 0x7F800000_FFFFFFFF  # the key of node -1 at an endless distance
ZERO = np.float32(0)


@inlined
def _gap(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    return max(max(low - value, value - high), ZERO)


@inlined
def _square(dx: np.float32, dy: np.float32, dz: np.float32) -> np.float32:
    return dx * dx + dy * dy + dz * dz


@inlined
def _key(square: np.float32, node: np.int32) -> np.int64:
    """Squares sort as their bits do, so the least key is the nearest node, and of those the lowest."""
    return np.int64(np.float32(square).view(np.int32)) << 32 | np.int64(node)


@inlined
def _square_in(key: np.int64) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@inlined
def _enter(best: np.ndarray, runner: np.ndarray, lane: int, key: np.int64) -> None:
    runner[lane], best[lane] = min(runner[lane], max(best[lane], key)), min(best[lane], key)


@kernel
def search(
    points: np.ndarray,
    nodes: np.ndarray,
    winners: np.ndarray,
    squares: np.ndarray,
    both: bool,
    start: int,
    stop: int,
) -> None:
    """Fill (2, P) `winners` and their squared distances for (D, P) `points`, D >= 3.

    Ties go to the lower index. With a single node, the second winner is -1.
    Unless `both` are wanted, the search ends as soon as the first winners are certain.
    """
    members, starts, left, top, cell, columns, rows = build_grid(nodes)
    dims = len(points)
    x, y = stack_memory(BLOCK, np.float32), stack_memory(BLOCK, np.float32)
    z, square = stack_memory(BLOCK, np.float32), stack_memory(BLOCK, np.float32)
    best, runner = stack_memory(BLOCK, np.int64), stack_memory(BLOCK, np.int64)
    groups = (dims - 3 + GROUP - 1) // GROUP
    further, node_further = np.zeros(groups * GROUP * BLOCK, np.float32), np.zeros(groups * GROUP, np.float32)
    candidates = np.empty(len(nodes) + 1, np.int32)
    usual = np.float32(cell * cell)
    while start < stop:
        x0 = x1 = points[0, start]
        y0 = y1 = points[1, start]
        z0 = z1 = points[2, start]
        widest = np.float32(10) * np.sqrt(usual)
        size = 0
        while size < min(BLOCK, stop - start):
            at = np.uint64(start + size)
            px, py, pz = points[0, at], points[1, at], points[2, at]
            # A jump in the order would stretch the box over many nodes.
            if size >= SMALLEST_BLOCK and max(abs(px - x[0]), abs(py - y[0])) > widest:
                break
            x0, x1, y0, y1 = min(x0, px), max(x1, px), min(y0, py), max(y1, py)
            z0, z1 = min(z0, pz), max(z1, pz)
            x[size], y[size], z[size] = px, py, pz
            size += 1
        for lane in range(size, BLOCK):
            x[lane], y[lane], z[lane] = x[0], y[0], z[0]
        for axis in range(3, dims):
            given, lanes = points[axis, start:], further[(axis - 3) * BLOCK :]
            if size == BLOCK:  # a loop of a known length becomes a few vector copies
                for lane in range(BLOCK):
                    lanes[lane] = given[lane]
            else:
                for lane in range(BLOCK):
                    lanes[lane] = given[lane if lane < size else 0]
        for lane in range(BLOCK):
            best[lane] = runner[lane] = NOBODY

        # Compare the nodes within a guessed reach of the box; widen it until it holds both winners.
        searched, reach = np.float32(-1), usual * np.float32(1.2)
        while True:
            margin = np.sqrt(np.float64(reach)) * 1.0001
            column0 = bin_of(x0 - margin, left, 1 / cell, columns)
            column1 = bin_of(x1 + margin, left, 1 / cell, columns) + 1
            found = np.uint64(0)
            row0, row1 = bin_of(y0 - margin, top, 1 / cell, rows), bin_of(y1 + margin, top, 1 / cell, rows)
            for row in range(row0, row1 + 1):
                row_start = np.uint64(row * columns)
                begin, end = starts[row_start + np.uint64(column0)], starts[row_start + np.uint64(column1)]
                for slot in range(np.uint32(begin), np.uint32(end)):
                    member = np.uint32(members[slot])
                    gx, gy = _gap(nodes[member, 0], x0, x1), _gap(nodes[member, 1], y0, y1)
                    gz = _gap(nodes[member, 2], z0, z1)
                    gap = gx * gx + gy * gy + gz * gz
                    candidates[found] = member
                    found += np.uint64((gap > searched) & (gap <= reach))
            if groups:
                for slot in range(found):
                    node = candidates[slot]
                    at = np.uint64(node)
                    nx, ny, nz = nodes[at, 0], nodes[at, 1], nodes[at, 2]
                    for lane in range(BLOCK):
                        square[lane] = _square(x[lane] - nx, y[lane] - ny, z[lane] - nz)
                    for axis in range(dims - 3):
                        node_further[axis] = nodes[at, axis + 3]
                    for group in range(groups):
                        for lane in range(BLOCK):
                            total = square[lane]
                            for within in range(GROUP):
                                axis = group * GROUP + within
                                delta = further[np.uint64(axis * BLOCK + lane)] - node_further[np.uint64(axis)]
                                total += delta * delta
                            square[lane] = total
                    for lane in range(BLOCK):
                        _enter(best, runner, lane, _key(square[lane], node))
            else:
                for slot in range(found):
                    node = candidates[slot]
                    nx, ny, nz = nodes[np.uint64(node), 0], nodes[np.uint64(node), 1], nodes[np.uint64(node), 2]
                    for lane in range(BLOCK):
                        _enter(best, runner, lane, _key(_square(x[lane] - nx, y[lane] - ny, z[lane] - nz), node))
            farthest = np.int64(0)
            for lane in range(BLOCK):
                farthest = max(farthest, runner[lane] if both else best[lane])
            needed = _square_in(farthest)
            if needed <= reach:
                break
            searched, reach = reach, min(needed, reach * np.float32(9))
        usual = max(needed, np.float32(cell * cell / 16))

        firsts, seconds = winners[0, start:], winners[1, start:]
        nearest, next_nearest = squares[0, start:], squares[1, start:]
        for lane in range(size):
            firsts[lane], nearest[lane] = np.int32(best[lane]), _square_in(best[lane])
        for lane in range(size if both else 0):
            seconds[lane], next_nearest[lane] = np.int32(runner[lane]), _square_in(runner[lane])
        start += size

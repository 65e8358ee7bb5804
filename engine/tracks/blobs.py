"""The skin of a glimpse in connected pieces. Unlike the mesh, they also cover skin that has no depth reading."""

from typing import NamedTuple

import numpy as np

from engine.backends.cpu.masks import is_known
from engine.jit import kernel, subroutine
from engine.skin.scene.glimpse import STEEPEST, THICKNESS, THICKNESS_GROWTH

NONE = -1
MOST_BLOBS = 48
SIDES = (1, 0), (0, 1), (-1, 0), (0, -1)
NEARBY = (1, 0), (0, 1), (3, 0), (0, 3), (2, 2), (-2, 2)
BEHIND, IN_FRONT = 0.10, 0.05  # metres by which a fragment, such as a neck, may be off its body
FRAGMENT, GHOST = 0.6, 0.25  # of its body's size; a ghost is skin that was given the depth of what is behind it


class Blobs(NamedTuple):
    """Numbered from the one with most depth readings."""

    labels: np.ndarray  # (h, w) int8, or NONE
    depth: np.ndarray  # (h, w) float32 metres, also off the skin; 0 where unknown
    cells: np.ndarray  # (N, 3) float32 column, row and depth; where that is unknown, the nearest one on the skin
    sizes: np.ndarray  # (B,) cells
    readings: np.ndarray  # (B,) cells with a depth; where there are none at all, a small share of the cells
    centres: np.ndarray  # (B, 3)
    gaps: np.ndarray  # (B, B) how far the second lies behind the first where they meet; inf if they do not


@kernel
def find_blobs(mask: np.ndarray, readings: np.ndarray, cell: float) -> Blobs:
    """`cell` is a cell's side in metres at 1 m."""
    depth = _known(readings)
    flooded, pieces, count = _flood(mask, depth, cell)
    labels, filled, cells, sizes, measured, centres = _number(flooded, pieces, count, depth)
    return Blobs(labels, depth, cells, sizes, measured, centres, _gaps(labels, filled, cells, len(sizes)))


@subroutine
def _known(readings: np.ndarray) -> np.ndarray:
    depth = np.empty_like(readings)
    for y in range(len(depth)):
        for x in range(depth.shape[1]):
            depth[y, x] = readings[y, x] if is_known(readings[y, x]) else np.float32(0)
    return depth


@subroutine
def _number(cells: np.ndarray, pieces: np.ndarray, count: int, depth: np.ndarray) -> tuple:
    counts, weights = np.zeros(count, np.int64), np.zeros(count)
    for at in range(len(cells)):
        counts[pieces[at]] += 1
        weights[pieces[at]] += 1 if depth[np.uint32(cells[at, 1]), np.uint32(cells[at, 0])] else 1e-3
    number, sizes = np.full(count, NONE), np.zeros(min(count, MOST_BLOBS), np.int64)
    readings = np.zeros(len(sizes))
    for blob in range(len(sizes)):
        best = weights.argmax()
        number[best], sizes[blob], readings[blob], weights[best] = blob, counts[best], weights[best], 0
    labels, filled = np.full(depth.shape, NONE, np.int8), np.empty(depth.shape, np.float32)
    centres, kept = np.zeros((len(sizes), 3)), 0
    for at in range(len(cells)):
        blob, x, y = number[pieces[at]], np.uint32(cells[at, 0]), np.uint32(cells[at, 1])
        if blob != NONE:
            labels[y, x], filled[y, x], share = blob, cells[at, 2], 1 / sizes[blob]
            for axis in range(3):
                centres[blob, axis] += cells[at, axis] * share
                cells[kept, axis] = cells[at, axis]
            kept += 1
    return labels, filled, cells[:kept], sizes, readings, centres


@subroutine
def _gaps(labels: np.ndarray, filled: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    gaps = np.full((count, count), np.inf)
    for at in range(len(cells) if count > 1 else 0):
        blob, z = labels[np.uint32(cells[at, 1]), np.uint32(cells[at, 0])], cells[at, 2]
        for dx, dy in NEARBY:
            x, y = np.uint32(int(cells[at, 0]) + dx), np.uint32(int(cells[at, 1]) + dy)
            if x < labels.shape[1] and y < labels.shape[0] and labels[y, x] != blob and labels[y, x] != NONE:
                other, gap = labels[y, x], (filled[y, x] - z) * (filled[y, x] * z > 0)
                if abs(gap) < abs(gaps[blob, other]):
                    gaps[blob, other], gaps[other, blob] = gap, -gap
    return gaps


@subroutine
def _flood(mask: np.ndarray, depth: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Pieces are cut at depth steps. Cells with no depth then join the nearest, so a shadow bridges nothing."""
    height, width = mask.shape
    waiting, total = mask.copy(), np.count_nonzero(mask)
    cells, pieces = np.empty((total, 3), np.float32), np.empty(total, np.int64)
    count = end = 0
    for measured in (True, False):
        at = 0
        for seed_y in range(height):
            for seed_x in range(width):
                if at == end:
                    if not (waiting[seed_y, seed_x] and (depth[seed_y, seed_x] > 0 or not measured)):
                        continue
                    cells[end, 0], cells[end, 1], cells[end, 2], pieces[end] = (
                        seed_x,
                        seed_y,
                        depth[seed_y, seed_x],
                        count,
                    )
                    waiting[seed_y, seed_x], end, count = False, end + 1, count + 1
                while at < end:
                    z = cells[at, 2]
                    step = THICKNESS + z * (STEEPEST * cell + z * THICKNESS_GROWTH)
                    for dx, dy in SIDES:
                        x, y = int(cells[at, 0]) + dx, int(cells[at, 1]) + dy
                        is_open = 0 <= x < width and 0 <= y < height and waiting[y, x]
                        if is_open and (not measured or (depth[y, x] > 0 and abs(depth[y, x] - z) < step)):
                            cells[end, 0], cells[end, 1], cells[end, 2], pieces[end] = (
                                x,
                                y,
                                depth[y, x] or z,
                                pieces[at],
                            )
                            waiting[y, x], end = False, end + 1
                    at += 1
    return cells[:end], pieces[:end], count


@kernel
def gather(readings: np.ndarray, gaps: np.ndarray, bodies: np.ndarray) -> None:
    """Give each blob that has no body yet the one that it is a fragment of, or make it one. Bodies are blob numbers."""
    for founder in range(-1, len(readings)):
        if founder >= 0:
            if bodies[founder] != NONE:
                continue
            bodies[founder] = founder
        grown = True
        while grown:
            grown = False
            for blob in range(len(readings)):
                closest = np.inf
                for other in range(len(readings) if bodies[blob] == NONE else 0):
                    if (
                        bodies[other] != NONE
                        and (readings[other] < 1) == (readings[blob] < 1)
                        and abs(gaps[other, blob]) < closest
                    ):
                        share = readings[blob] / readings[bodies[other]]
                        behind = np.inf if share < GHOST else BEHIND if share < FRAGMENT else IN_FRONT
                        if -IN_FRONT < gaps[other, blob] < behind:
                            closest, bodies[blob], grown = abs(gaps[other, blob]), bodies[other], True

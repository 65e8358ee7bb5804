"""Finding last frame's shapes among this frame's blobs."""

import numpy as np

from engine.jit import inlined, kernel
from engine.tracks.blobs import NONE, SIDES

Shift = tuple[float, float, float]  # columns, rows and metres

SAMPLES = 48
DEPTH_REACH = 0.06  # metres off its expected depth at which a cell no longer matches
UNMEASURED, COVERED = 0.7, 0.7  # worth of a cell with no depth, and of one behind something
EXPLAINED = 0.6  # of its worth, lost by a cell that another shape fits well
STRAYING = 0.12  # of the score, lost for each radius that a shape is off its expected place


@inlined
def _likeness(seen: float, expected: float) -> float:
    return (
        max(1 - abs(seen - expected) / DEPTH_REACH, 0.0)
        if seen * expected > 0
        else UNMEASURED
        if seen + expected
        else 1.0
    )


@inlined
def _score(
    shape: np.ndarray, dx: int, dy: int, dz: float, labels: np.ndarray, depth: np.ndarray, fits: np.ndarray
) -> float:
    total, count = 0.0, 0
    for at in range(0, len(shape), max(len(shape) // SAMPLES + 1, 3)):
        x, y, z = int(shape[at, 0]) + dx, int(shape[at, 1]) + dy, shape[at, 2] and shape[at, 2] + dz
        count += 1
        if not (0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]):
            total += COVERED
            continue
        match = _likeness(depth[y, x], z) if labels[y, x] != NONE else 0.0
        match *= 1 - EXPLAINED * fits[y, x] ** 2
        total += max(match, COVERED) if 0 < depth[y, x] < z - DEPTH_REACH / 2 else match
    return total / count


@kernel
def search(
    shape: np.ndarray,
    expected: Shift,
    radius: float,
    stiffness: float,
    labels: np.ndarray,
    depth: np.ndarray,
    fits: np.ndarray,
) -> Shift:
    """The shift of (n, 3) cells, near the expected one, that fits best. A stiffer shape strays less.

    `fits` holds how well other shapes fit each cell.
    """
    best_x, best_y, dz = round(expected[0]), round(expected[1]), expected[2]
    best, stride = _score(shape, best_x, best_y, dz, labels, depth, fits), max(round(radius / 2.5), 1)
    for reach, step in ((2, stride), (1, max(stride // 2, 1)), (1, 1)):
        start_x, start_y = best_x, best_y
        for dy in range(start_y - reach * step, start_y + reach * step + 1, step):
            for dx in range(start_x - reach * step, start_x + reach * step + 1, step):
                straying = stiffness * np.sqrt((dx - expected[0]) ** 2 + (dy - expected[1]) ** 2) / max(radius, 2)
                if 1 - STRAYING * straying <= best or (dx == start_x and dy == start_y):
                    continue
                score = _score(shape, dx, dy, dz, labels, depth, fits) - STRAYING * straying
                if score > best:
                    best, best_x, best_y = score, dx, dy
    # A match is only good to a cell, and rounding would stall a slow shape.
    if best_x == round(expected[0]) and best_y == round(expected[1]):
        return expected
    return float(best_x), float(best_y), dz


@kernel
def lay(
    shape: np.ndarray,
    shift: Shift,
    stiffness: float,
    labels: np.ndarray,
    depth: np.ndarray,
    fits: np.ndarray,
    seeds: np.ndarray,
    number: int,
) -> Shift:
    """Enter a shape in `fits`, and its number in `seeds`, where it fits best. Returns the shift, its depth mended."""
    rise, weight, dx, dy = 0.0, 0.0, round(shift[0]), round(shift[1])
    for at in range(len(shape)):
        x, y, z = int(shape[at, 0]) + dx, int(shape[at, 1]) + dy, shape[at, 2] and shape[at, 2] + shift[2]
        if 0 <= x < labels.shape[1] and 0 <= y < labels.shape[0] and labels[y, x] != NONE:
            match = _likeness(depth[y, x], z)
            if depth[y, x] * z > 0:
                say = match * (1 - fits[y, x] ** 2) * (match**3 if stiffness > 1 else 1)
                rise, weight = rise + say * (depth[y, x] - z), weight + say
            if match > 0 and np.float32(match) >= fits[y, x]:
                fits[y, x], seeds[y, x] = match, number
    return shift[0], shift[1], shift[2] + rise / max(weight, 0.2 * len(shape))


@kernel
def count_votes(
    cells: np.ndarray, labels: np.ndarray, depth: np.ndarray, fits: np.ndarray, seeds: np.ndarray, votes: np.ndarray
) -> None:
    """Fill (T, B) `votes` with how much of each blob each shape fits best. Holes in depth count half."""
    for at in range(len(cells)):
        x, y = np.uint32(cells[at, 0]), np.uint32(cells[at, 1])
        if seeds[y, x] != NONE:
            votes[seeds[y, x], labels[y, x]] += fits[y, x] * (0.5 if cells[at, 2] and not depth[y, x] else 1)


@kernel
def share_out(cells: np.ndarray, labels: np.ndarray, seeds: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """(h, w) owner of each cell. `claims` (B, T) says who has each blob; a shared one goes to the nearest seeds."""
    owners, sole = np.full(labels.shape, NONE, np.int8), np.full(len(claims), NONE)
    for blob in range(len(claims)):
        if claims[blob].sum() == 1:
            sole[blob] = claims[blob].argmax()
    queue, end = np.empty((len(cells), 2), np.int64), 0
    for at in range(len(cells)):
        x, y = int(cells[at, 0]), int(cells[at, 1])
        owners[y, x] = sole[labels[y, x]]
        if owners[y, x] == NONE and seeds[y, x] != NONE and claims[labels[y, x], seeds[y, x]]:
            owners[y, x], queue[end, 0], queue[end, 1], end = seeds[y, x], x, y, end + 1
    at = 0
    while at < end:
        from_x, from_y = queue[at, 0], queue[at, 1]
        for dx, dy in SIDES:
            x, y = from_x + dx, from_y + dy
            inside = 0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]
            if inside and labels[y, x] == labels[from_y, from_x] and owners[y, x] == NONE:
                owners[y, x], queue[end, 0], queue[end, 1], end = owners[from_y, from_x], x, y, end + 1
        at += 1
    return owners

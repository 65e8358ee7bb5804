"""The palm in the silhouette of a hand or a whole arm: the widest place near the end that the fingers are on."""

import numpy as np

from engine.core.jit import kernel, subroutine

AROUND = (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)
REACH, FALL = 2.6, 0.2  # radii from the fingertips beyond which a place loses this much radius a unit of length
BAND = 0.3  # of the radius: places that score within this of the best are averaged
UPRIGHT = 0.02  # how much the lower end is favoured as the root
UNREACHED = np.float32(1e9)


@subroutine
def _walk(inside: np.ndarray, starts: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Lengths of the ways from the (k, 2) starts, and the (n, 2) cells in the order that they were reached."""
    lengths, queue = np.full(inside.shape, UNREACHED), np.empty((most, 2), np.int32)
    for at in range(len(starts)):
        queue[at, 0], queue[at, 1], lengths[starts[at, 1], starts[at, 0]] = starts[at, 0], starts[at, 1], 0
    at, end = 0, len(starts)
    while at < end:
        from_x, from_y = queue[at, 0], queue[at, 1]
        for dx, dy in AROUND:
            x, y = np.uint32(from_x + dx), np.uint32(from_y + dy)
            if inside[y, x]:
                if lengths[y, x] == UNREACHED:
                    queue[end, 0], queue[end, 1], end = x, y, end + 1
                lengths[y, x] = min(lengths[y, x], lengths[from_y, from_x] + np.float32(1.414 if dx * dy else 1))
        at += 1
    return lengths, queue[:end]


@subroutine
def _farthest(lengths: np.ndarray, cells: np.ndarray) -> int:
    best = 0
    for at in range(len(cells)):
        if lengths[cells[at, 1], cells[at, 0]] > lengths[cells[best, 1], cells[best, 0]]:
            best = at
    return best


@kernel
def walk_from_root(inside: np.ndarray, radii: np.ndarray, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An arm comes in over the picture's edge. If it does not, its root is its stouter or lower end."""
    most, widest = int(np.count_nonzero(inside)), radii.argmax()
    middle = np.full((1, 2), widest % inside.shape[1], np.int32)
    middle[0, 1] = widest // inside.shape[1]
    lengths, cells = _walk(inside, middle, most)
    roots, count, heaviest = np.empty_like(cells), 0, 0.0
    for at in range(len(cells)):
        if edge[cells[at, 1], cells[at, 0]]:
            roots[count, 0], roots[count, 1], count = cells[at, 0], cells[at, 1], count + 1
    radius, entry = radii[middle[0, 1], middle[0, 0]], np.zeros(count, np.bool_)
    for at in range(0, count, count // 16 + 1):  # fingers may touch another edge
        near = (roots[:count, 0] - roots[at, 0]) ** 2 + (roots[:count, 1] - roots[at, 1]) ** 2 < (3 * radius) ** 2
        weight = near.sum() * (1 + min(max((roots[at, 1] - middle[0, 1]) / radius, -0.7), 1))
        if weight > heaviest:
            heaviest, entry = weight, near
    if heaviest > radius:
        return _walk(inside, roots[:count][entry], most)
    end = _farthest(lengths, cells)
    lengths, cells = _walk(inside, cells[end : end + 1], most)
    end, balance = _farthest(lengths, cells), 0.0
    half = lengths[cells[end, 1], cells[end, 0]] / 2
    for at in range(len(cells)):
        x, y = cells[at, 0], cells[at, 1]
        balance += radii[y, x] * (lengths[y, x] - half)
    balance += UPRIGHT * radius * len(cells) * (cells[end, 1] - cells[0, 1])
    return _walk(inside, cells[end : end + 1], most) if balance > 0 else (lengths, cells)


@kernel
def find_palm(inside: np.ndarray, radii: np.ndarray, edge: np.ndarray) -> tuple[float, float, float, float, float]:
    """Its column, row and radius, and the way from the fingers to the arm as a vector whose length is the limb's.

    `radii` are the cells' distances from the outline, which must not touch the grid's edge.
    `edge` marks the cells on the picture's edge.
    """
    along_x, along_y = 0.0, 0.0
    lengths, cells = walk_from_root(inside, radii, edge)
    tip, scores = _farthest(lengths, cells), np.full(inside.shape, -UNREACHED)
    length, mean, mean_x, mean_y = lengths[cells[tip, 1], cells[tip, 0]], 0.0, 0.0, 0.0
    for at in range(len(cells)):
        x, y = cells[at, 0], cells[at, 1]
        radius, to_tip = radii[y, x], length - lengths[y, x]
        scores[y, x] = radius - FALL * max(to_tip - REACH * radius, 0)
        mean, mean_x, mean_y = mean + to_tip / len(cells), mean_x + x / len(cells), mean_y + y / len(cells)
        along_x, along_y = along_x + x * to_tip / len(cells), along_y + y * to_tip / len(cells)
    along_x, along_y = along_x - mean_x * mean, along_y - mean_y * mean
    stretch = length / max(np.hypot(along_x, along_y), 1e-9)
    along_x, along_y = along_x * stretch, along_y * stretch
    best_y, best_x = divmod(scores.argmax(), inside.shape[1])
    radius = radii[best_y, best_x]
    floor, span = scores[best_y, best_x] - BAND * radius - 0.5, int(1.5 * radius) + 1
    total, sum_x, sum_y = 0.0, 0.0, 0.0
    for y in range(max(best_y - span, 0), min(best_y + span + 1, inside.shape[0])):
        for x in range(max(best_x - span, 0), min(best_x + span + 1, inside.shape[1])):
            weight = max(scores[y, x] - floor, 0.0)
            total, sum_x, sum_y = total + weight, sum_x + weight * x, sum_y + weight * y
    return sum_x / total, sum_y / total, float(radius), along_x, along_y

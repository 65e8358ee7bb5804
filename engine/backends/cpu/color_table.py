"""Looking colours up in a model's baked table."""

import numpy as np

from engine.backends.protocol import Guide
from engine.core.depth import is_known
from engine.core.jit import inlined, kernel
from engine.core.workers import Workers

NO_DEPTH = np.empty((0, 0), np.float32)
GRAIN = 150_000  # pixels; fewer do not repay waking a thread


def look_up(
    workers: Workers,
    table: np.ndarray,
    color: np.ndarray,
    depth: np.ndarray = NO_DEPTH,
    depth_range: tuple[float, float] = (0, 0),
) -> np.ndarray:
    """The (H, W) uint8 mask of a contiguous (H, W, 3) or (H, 3 W) picture."""
    color = color.reshape(len(color), -1)
    mask = np.empty((len(color), color.shape[1] // 3), np.uint8)
    workers.run(
        _classify, len(mask), GRAIN // mask.shape[1] + 1, table, color, depth, *map(np.float32, depth_range), mask
    )
    return mask


def look_up_guided(
    workers: Workers, guide: Guide, color: np.ndarray, depth: np.ndarray, depth_range: tuple[float, float]
) -> np.ndarray:
    """The same for an (H, 3 W) picture whose people are known."""
    mask = np.zeros((len(color), color.shape[1] // 3), np.uint8)
    limits = map(np.float32, depth_range)
    workers.run(_classify_guided, len(mask), 4 * GRAIN // mask.shape[1] + 1, *guide, color, depth, *limits, mask)
    return mask


@inlined
def _may_be_skin(z: np.float32, near: np.float32, far: np.float32) -> bool:
    """An unknown depth does not count against a pixel."""
    return not ((z > 0) & (z < near)) | ((z > far) & (z < np.inf))


@inlined
def _cell_of(red: int, green: int, blue: int) -> np.uint32:
    return np.uint32((red >> 2) << 12 | (green >> 2) << 6 | blue >> 2)


@inlined
def _bit_of(red: int, green: int, blue: int) -> np.uint32:
    return np.uint32(_cell_of(red, green, blue) << 6 | (red & 3) << 4 | (green & 3) << 2 | blue & 3)


@kernel
def _classify(
    table: np.ndarray,
    color: np.ndarray,
    depth: np.ndarray,
    near: np.float32,
    far: np.float32,
    mask: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill rows of the (H, W) uint8 mask, from (H, 3 W) colour and from depth, which may be empty."""
    width = mask.shape[1]
    bits = np.empty(width, np.uint32)
    for y in range(start, stop):
        rgb, row = color[y], mask[y]
        # Apart from the look-up, so that this loop vectorises.
        for x in range(width):
            bits[x] = _bit_of(rgb[3 * x], rgb[3 * x + 1], rgb[3 * x + 2])
        for x in range(width):
            bits[x] = np.uint32(table[bits[x] >> np.uint32(5)] >> (bits[x] & np.uint32(31)))
        if len(depth):
            z = depth[y]
            for x in range(width):
                row[x] = bits[x] & _may_be_skin(z[x], near, far)
        else:
            for x in range(width):
                row[x] = bits[x] & 1


@kernel
def odds_of(odds: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """(H, W) float32 entries of a guide's table, for an (H, W, 3) picture."""
    found = np.empty(rgb.shape[:2], np.float32)
    for y in range(len(rgb)):
        for x in range(rgb.shape[1]):
            found[y, x] = odds[_cell_of(rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2])]
    return found


@kernel
def _classify_guided(
    odds: np.ndarray,
    prior: np.ndarray,
    deepest: np.ndarray,
    step: int,
    color: np.ndarray,
    depth: np.ndarray,
    near: np.float32,
    far: np.float32,
    mask: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Between cells whose prior no colour can outweigh, which is most of a room, no pixel is looked at."""
    (rows, columns), width, half, area = prior.shape, mask.shape[1], step // 2, step * step
    along, limits = np.empty(columns + 1, np.int64), np.empty(width, np.float32)
    for y in range(start, stop):
        top, lower = divmod(min(max(y - half, 0), (rows - 1) * step), step)
        above, below, rgb, row = prior[top], prior[min(top + 1, rows - 1)], color[y], mask[y]
        for column in range(columns):
            along[column] = (step - lower) * above[column] + lower * below[column]
        along[columns] = along[columns - 1]
        for column in range(columns):
            if max(along[column], along[column + 1]) > -127 * step:
                middle, rise = column * step + half, along[column + 1] - along[column]
                for x in range(middle if column else 0, middle + step if column < columns - 1 else width):
                    at = np.uint64(3 * x)
                    own = odds[_cell_of(rgb[at], rgb[at + np.uint64(1)], rgb[at + np.uint64(2)])]
                    row[np.uint64(x)] = step * along[column] + max(x - middle, 0) * rise + area * own > 0
        if len(depth):
            if y == start or y % step == 0:
                cells = deepest[min(y // step, rows - 1)]
                for column in range(columns):
                    for x in range(column * step, column * step + step if column < columns - 1 else width):
                        limits[np.uint64(x)] = cells[column]
            z = depth[y]
            for x in range(width):
                row[x] &= _may_be_skin(z[x], near, far) & (not (limits[x] > 0) & is_known(z[x]) & (z[x] > limits[x]))

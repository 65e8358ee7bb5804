"""Looking colours up in a model's baked table."""

import numpy as np

from engine.backends.protocol import Guide
from engine.core.depth import is_known
from engine.core.jit import inlined, kernel
from engine.core.workers import Workers

NO_DEPTH = np.empty((0, 0), np.float32)
GRAIN = 250_000  # pixels; fewer do not repay waking a thread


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


@inlined
def _interpolate(
    above: np.ndarray, below: np.ndarray, step: int, spans: np.ndarray, upper: np.ndarray, lower: np.ndarray
) -> int:
    """List the spans of pixels between two rows of cells that may be skin, and spread both rows along those."""
    count, last = 0, len(above) - 1
    for column in range(last + 1):
        right = min(column + 1, last)
        if max(above[column], above[right], below[column], below[right]) > -127:
            middle = column * step + step // 2
            begin, end = middle if column else 0, middle + step if column < last else len(upper)
            for x in range(np.uint64(begin), np.uint64(end)):
                further = max(np.int64(x) - middle, 0)
                upper[x] = step * above[column] + further * (above[right] - above[column])
                lower[x] = step * below[column] + further * (below[right] - below[column])
            if count == 0 or spans[count - 1, 1] != begin:
                spans[count, 0], count = begin, count + 1
            spans[count - 1, 1] = end
    return count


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
    """Outside the cells whose prior a colour can outweigh, which is most of a room, no pixel is looked at."""
    (rows, columns), width, half, area = prior.shape, mask.shape[1], step // 2, np.int32(step * step)
    limits, keys = np.empty(width, np.float32), np.empty(width, np.uint32)
    upper, lower = np.empty(width, np.int32), np.empty(width, np.int32)
    spans, count, held, limited = np.empty((columns, 2), np.int64), 0, -1, -1
    for y in range(start, stop):
        top, down = divmod(min(max(y - half, 0), (rows - 1) * step), step)
        if top != held:
            count, held = _interpolate(prior[top], prior[min(top + 1, rows - 1)], step, spans, upper, lower), top
        row, near_share, far_share = mask[y], np.int32(step - down), np.int32(down)
        for span in range(count):
            begin, size = spans[span, 0], spans[span, 1] - spans[span, 0]
            rgb, above, below, out = color[y, 3 * begin :], upper[begin:], lower[begin:], row[begin:]
            for x in range(size):
                keys[x] = _cell_of(rgb[3 * x], rgb[3 * x + 1], rgb[3 * x + 2])
            for x in range(size):
                out[x] = odds[keys[x]]
            for x in range(size):
                out[x] = np.int32(near_share * above[x] + far_share * below[x] + area * np.int8(out[x])) > 0
        if len(depth) and count:
            if y // step != limited:
                limited = y // step
                cells = deepest[min(y // step, rows - 1)]
                for column in range(columns):
                    for x in range(column * step, column * step + step if column < columns - 1 else width):
                        limits[np.uint64(x)] = cells[column]
            z = depth[y]
            for x in range(width):
                row[x] &= _may_be_skin(z[x], near, far) & (not (limits[x] > 0) & is_known(z[x]) & (z[x] > limits[x]))

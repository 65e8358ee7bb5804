"""Looking colours up in a model's baked table."""

import numpy as np

from engine.backends.cpu.workers import Workers
from engine.jit import inlined, kernel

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


@inlined
def _bit_of(red: int, green: int, blue: int) -> np.uint32:
    cell = (red >> 2) << 12 | (green >> 2) << 6 | blue >> 2
    return np.uint32(cell << 6 | (red & 3) << 4 | (green & 3) << 2 | blue & 3)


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
                row[x] = bits[x] & (not ((z[x] > 0) & (z[x] < near)) | ((z[x] > far) & (z[x] < np.inf)))
        else:
            for x in range(width):
                row[x] = bits[x] & 1

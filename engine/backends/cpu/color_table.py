"""A skin model's decisions, baked into one bit for each 24-bit colour."""

from collections.abc import Callable

import numpy as np

from engine.jit import inlined, kernel

CELL = 4  # colours along each side of a cell; a cell's 64 bits lie together, which the cache likes
CELLS = 256 // CELL
DOUBT = 0.02  # a cell is worked out colour by colour when its corners come this near the threshold


def bake(probability: Callable[[np.ndarray], np.ndarray], threshold: float) -> np.ndarray:
    """The table of `probability(rgb) > threshold`, for a function that is smooth within a cell."""
    levels = np.minimum(np.arange(CELLS + 1) * CELL, 255).astype(np.uint8)
    lowest = highest = probability(_lattice(levels).reshape(1, -1, 3)).reshape((CELLS + 1,) * 3)
    for _ in range(3):
        lowest = np.moveaxis(np.minimum(lowest[1:], lowest[:-1]), 0, -1)
        highest = np.moveaxis(np.maximum(highest[1:], highest[:-1]), 0, -1)
    table = np.zeros((CELLS, CELLS, CELLS, 8), np.uint8)
    table[lowest > threshold] = 255
    margin = DOUBT + (highest - lowest) / 2
    doubtful = (lowest - margin <= threshold) & (highest + margin > threshold)
    if doubtful.any():
        corners = (np.argwhere(doubtful) * CELL).astype(np.uint8)
        colors = corners[:, None] + _lattice(np.arange(CELL, dtype=np.uint8)).reshape(-1, 3)
        table[doubtful] = np.packbits(probability(colors) > threshold, axis=1, bitorder="little")
    return table.reshape(-1).view("<u4")


def _lattice(levels: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1)


@inlined
def _bit_of(red: int, green: int, blue: int) -> np.uint32:
    cell = (red >> 2) << 12 | (green >> 2) << 6 | blue >> 2
    return np.uint32(cell << 6 | (red & 3) << 4 | (green & 3) << 2 | blue & 3)


@kernel
def classify(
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

"""Any model's decisions, baked into one bit for each 24-bit colour.

A colour's bit is numbered by the top six bits of red, green and blue, and then by their low two. So similar colours
lie together, which the cache likes.
"""

from collections.abc import Callable

import numpy as np

CELL = 4  # colours along each side of a cell
CELLS = 256 // CELL
CELLS_AT_ONCE = 8192
DOUBT = 0.02  # a cell is worked out colour by colour when its corners come this near the threshold


def bake(probability: Callable[[np.ndarray], np.ndarray], threshold: float, smooth: bool) -> np.ndarray:
    """The uint32 words of `probability(colors) > threshold`. Cells far from the boundary go by their corners."""
    levels = np.minimum(np.arange(CELLS + 1) * CELL, 255).astype(np.uint8)
    lowest = highest = probability(_lattice(levels)).reshape((CELLS + 1,) * 3)
    for _ in range(3):
        lowest = np.moveaxis(np.minimum(lowest[1:], lowest[:-1]), 0, -1)
        highest = np.moveaxis(np.maximum(highest[1:], highest[:-1]), 0, -1)
    table = np.zeros((CELLS, CELLS, CELLS, 8), np.uint8)
    table[lowest > threshold] = 255
    margin = DOUBT + (highest - lowest) / 2
    doubtful = (lowest - margin <= threshold) & (highest + margin > threshold)
    skin, other = np.count_nonzero(lowest > threshold), np.count_nonzero(highest <= threshold)
    if not smooth and min(skin, other) <= lowest.size - skin - other:
        doubtful[:] = True  # one class is so thin that parts of it may pass between the corners
    within = _lattice(np.arange(CELL, dtype=np.uint8))
    for cells in np.array_split(np.argwhere(doubtful), doubtful.sum() // CELLS_AT_ONCE + 1):
        colors = (cells * CELL).astype(np.uint8)[:, None] + within
        table[*cells.T] = np.packbits(probability(colors.reshape(-1, 3)) > threshold, bitorder="little").reshape(-1, 8)
    return table.reshape(-1).view("<u4")


def _lattice(levels: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1).reshape(-1, 3)

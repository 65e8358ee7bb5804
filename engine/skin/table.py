"""Any model's decisions, baked into one bit for each 24-bit colour.

A colour's bit is numbered by the top six bits of red, green and blue, and then by their low two. So similar colours
lie together, which the cache likes.
"""

from collections.abc import Callable

import numpy as np

from engine.core.jit import kernel

Probability = Callable[[np.ndarray], np.ndarray]  # of (P, 3) uint8 colours

CELL = 4  # colours along each side of a cell
CELLS = 256 // CELL
CELLS_AT_ONCE = 8192
DOUBT = 0.02  # a cell is worked out colour by colour when its corners come this near the threshold
FAR, NEAR, NEAR_SHARE = 7.0, 0.25, 0.08  # log-odds off the threshold that interpolation can be trusted at
_CORNER_LEVELS = np.minimum(np.arange(CELLS + 1) * CELL, 255).astype(np.uint8)
_ALONG = np.array([CELL - np.arange(CELL), np.arange(CELL)], np.float32) / CELL
_SHARES = np.kron(np.kron(_ALONG, _ALONG), _ALONG)  # (8, 64) of each corner in each colour of a cell


def bake(probability: Probability, threshold: float) -> np.ndarray:
    """The uint32 words of `probability(colors) > threshold`. Cells far from the boundary go by their corners."""
    lowest = highest = probability(_lattice(_CORNER_LEVELS)).reshape((CELLS + 1,) * 3)
    for _ in range(3):
        lowest = np.moveaxis(np.minimum(lowest[1:], lowest[:-1]), 0, -1)
        highest = np.moveaxis(np.maximum(highest[1:], highest[:-1]), 0, -1)
    table = np.zeros((CELLS, CELLS, CELLS, 8), np.uint8)
    table[lowest > threshold] = 255
    margin = DOUBT + (highest - lowest) / 2
    doubtful = (lowest - margin <= threshold) & (highest + margin > threshold)
    skin, other = np.count_nonzero(lowest > threshold), np.count_nonzero(highest <= threshold)
    if min(skin, other) <= lowest.size - skin - other:
        doubtful[:] = True  # one class is so thin that parts of it may pass between the corners
    within = _lattice(np.arange(CELL, dtype=np.uint8))
    for cells in np.array_split(np.argwhere(doubtful), doubtful.sum() // CELLS_AT_ONCE + 1):
        colors = (cells * CELL).astype(np.uint8)[:, None] + within
        table[*cells.T] = np.packbits(probability(colors.reshape(-1, 3)) > threshold, bitorder="little").reshape(-1, 8)
    return table.reshape(-1).view("<u4")


def bake_smooth(probability: Probability, threshold: float) -> np.ndarray:
    """The same for a model with no feature narrower than a cell. Log-odds are interpolated, from every other corner
    to the corners and from those to the colours, and only where that is too close to call is the model asked.
    """

    def odds(colors: np.ndarray) -> np.ndarray:
        chances = probability(colors).clip(1e-25, 1 - 1e-7)
        return np.asarray(np.log(chances / (1 - chances) * np.float32((1 - threshold) / threshold)))

    corners, unsure = _refined(odds(_lattice(_CORNER_LEVELS[::2])).reshape((CELLS // 2 + 1,) * 3))
    corners[*unsure.T] = odds(_CORNER_LEVELS[unsure])
    table, bits, colors = _interpolated(corners)
    _set_bits(table, bits, probability(colors) > threshold)
    return table.view("<u4")


@kernel
def _set_bits(table: np.ndarray, bits: np.ndarray, values: np.ndarray) -> None:
    for at in range(len(bits)):
        table[bits[at] >> 6] |= np.uint64(values[at]) << np.uint64(bits[at] & 63)


@kernel
def _refined(coarse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-odds at all corners, and (n, 3) indices of those that lie near the boundary and are still guesses."""
    corners, unsure, count = (
        np.empty((CELLS + 1, CELLS + 1, CELLS + 1), np.float32),
        np.empty(((CELLS + 1) ** 3, 3), np.uint8),
        0,
    )
    for r in range(CELLS + 1):
        for g in range(CELLS + 1):
            a, b = coarse[r >> 1, g >> 1], coarse[r >> 1, (g + 1) >> 1]
            c, d = coarse[(r + 1) >> 1, g >> 1], coarse[(r + 1) >> 1, (g + 1) >> 1]
            for blue in range(CELLS + 1):
                low, high = np.uint32(blue >> 1), np.uint32((blue + 1) >> 1)
                guess = (a[low] + b[low] + c[low] + d[low] + a[high] + b[high] + c[high] + d[high]) / np.float32(8)
                corners[r, g, blue] = guess
                if abs(guess) < FAR and (r | g | blue) & 1:
                    unsure[count, 0], unsure[count, 1], unsure[count, 2], count = r, g, blue, count + 1
    return corners, unsure[:count]


@kernel
def _interpolated(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A word for each cell with its sure bits set; and the bits and colours that are left to decide."""
    table, count = np.zeros(CELLS**3, np.uint64), 0
    bits, colors = (
        np.empty(256**3 + 1, np.uint32),
        np.empty((256**3 + 1, 3), np.uint8),
    )  # pages never touched cost nothing
    values, lows, highs = (
        np.empty(CELL**3, np.float32),
        np.empty(CELLS + 1, np.float32),
        np.empty(CELLS + 1, np.float32),
    )
    for r in range(CELLS):
        for g in range(CELLS):
            for b in range(CELLS + 1):
                first, second, third, fourth = (
                    corners[r, g, b],
                    corners[r, g + 1, b],
                    corners[r + 1, g, b],
                    corners[r + 1, g + 1, b],
                )
                lows[b], highs[b] = (
                    min(min(first, second), min(third, fourth)),
                    max(max(first, second), max(third, fourth)),
                )
            for b in range(CELLS):
                low, high, cell = min(lows[b], lows[b + 1]), max(highs[b], highs[b + 1]), (r * CELLS + g) * CELLS + b
                margin = NEAR + NEAR_SHARE * (high - low)
                if low > margin:
                    table[cell] = ~np.uint64(0)
                elif high > -margin:
                    for at in range(CELL**3):
                        values[at] = 0
                    for corner in range(8):
                        value = corners[r + (corner >> 2), g + (corner >> 1 & 1), b + (corner & 1)]
                        for at in range(CELL**3):
                            values[at] += value * _SHARES[corner, at]
                    for at in range(CELL**3):
                        table[cell] |= np.uint64(values[at] > margin) << np.uint64(at)
                        bits[count], colors[count, 0] = cell << 6 | at, r * CELL + (at >> 4)
                        colors[count, 1], colors[count, 2] = g * CELL + (at >> 2 & 3), b * CELL + (at & 3)
                        count += abs(values[at]) <= margin
    return table, bits[:count], colors[:count]


def _lattice(levels: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1).reshape(-1, 3)

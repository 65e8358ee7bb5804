"""From a frame's (H, 3 W) pixels to the background model's cells, and back."""

import numpy as np

from engine.backends.cpu.flags import flag_row, list_flags
from engine.backends.protocol import CellGrid
from engine.core.jit import inlined, kernel
from engine.core.workers import Workers

GRAIN = 1_000_000  # pixels


def cell_means(workers: Workers, color: np.ndarray, cells: CellGrid) -> np.ndarray:
    means = np.empty((cells.rows, 3 * cells.columns), np.uint8)
    workers.run(_average, cells.rows, GRAIN // (cells.columns * cells.side**2) + 1, color, *cells[2:], means)
    return means.reshape(cells.rows, cells.columns, 3)


def subtract(color: np.ndarray, cells: CellGrid, colors: np.ndarray, limits: np.ndarray) -> np.ndarray:
    mask = np.zeros((len(color), color.shape[1] // 3), np.uint8)
    _subtract(color, *cells[2:], colors, limits, mask)
    return mask


@kernel
def _average(color: np.ndarray, side: int, top: int, left: int, means: np.ndarray, start: int, stop: int) -> None:
    height, values = color.shape
    margin = 3 * abs(left)
    padded = np.empty(max(values, means.shape[1] * side) + 2 * margin, np.uint16)
    sums, pairs = padded[margin : margin + values], np.empty(2 * means.shape[1], np.uint8)
    for row in range(start, stop):
        for y in range(side):
            line = color[min(max(top + row * side + y, 0), height - 1)]
            for at in range(values):
                sums[at] = line[at] + (sums[at] if y else 0)
        for at in range(margin):
            padded[at] = sums[at % 3]
        for at in range(margin + values, len(padded)):
            padded[at] = padded[at - 3]
        if side == 2:
            _halve(padded[margin + 3 * left :], pairs, means[row])
        else:
            _average_across(padded[margin + 3 * left :], side, means[row])


@inlined
def _halve(sums: np.ndarray, pairs: np.ndarray, means: np.ndarray) -> None:
    """The smallest frames have the least time. Adding at every pixel vectorises, and at every second does not."""
    for at in range(2 * len(means) - 3):
        pairs[at] = (sums[at] + sums[at + 3] + 2) >> 2
    for column in range(len(means) // 3):
        for channel in range(3):
            means[3 * column + channel] = pairs[6 * column + channel]


@inlined
def _average_across(sums: np.ndarray, side: int, means: np.ndarray) -> None:
    area = np.uint32(side * side)
    for column in range(len(means) // 3):
        for channel in range(3):
            total = area // np.uint32(2)
            for x in range(side):
                total = np.uint32(total + sums[np.uint64(3 * (column * side + x) + channel)])
            means[3 * column + channel] = total // area


@inlined
def _span(cell: int, cells: int, side: int, origin: int, size: int) -> tuple[np.uint64, np.uint64]:
    """The pixels to which a cell is the nearest."""
    begin = min(max(origin + cell * side, 0), size) if cell > 0 else 0
    end = min(max(origin + (cell + 1) * side, 0), size) if cell < cells - 1 else size
    return np.uint64(begin), np.uint64(end)


@kernel
def _subtract(
    color: np.ndarray, side: int, top: int, left: int, colors: np.ndarray, limits: np.ndarray, mask: np.ndarray
) -> None:
    (rows, columns), (height, width) = limits.shape, mask.shape
    flags, words, flagged = flag_row(columns)
    for row in range(rows):
        upper, lower = _span(row, rows, side, top, height)
        for column in range(columns):
            flags[column] = limits[row, column] < np.inf
        for at in range(list_flags(flags, words, columns, flagged)):
            column = int(flagged[at])
            limit, (begin, end) = limits[row, column], _span(column, columns, side, left, width)
            for y in range(upper, lower):
                if limit < 0:
                    for x in range(begin, end):
                        mask[y, x] = 1
                    continue
                for x in range(begin, end):
                    square = np.float32(0)
                    for channel in range(3):
                        offset = np.float32(color[y, 3 * np.int64(x) + channel]) - colors[channel, row, column]
                        square += offset * offset
                    mask[y, x] = square > limit

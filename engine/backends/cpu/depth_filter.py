"""The depth under a mask, on the sampling grid: smoothed, mended, and linked to its neighbours.

Depth grids have a border of BORDER pixels, and hold 0 outside the mask.
"""

import numpy as np

from engine.backends.cpu.flags import flag_row, list_flags
from engine.backends.protocol import BEND_REACH, BEND_STEP, BENT_WEIGHT, RIM_WEIGHT
from engine.core.depth import Continuity, is_known, tolerance_at
from engine.core.jit import inlined, stack_memory, subroutine

BORDER = BEND_REACH
UNSURE = np.float32(-1)  # in the mask, with no depth that can be trusted
PRESENT, RIGHT, DOWN, LEFT, UP = 1, 2, 4, 8, 16
INTERIOR = PRESENT | RIGHT | DOWN | LEFT | UP
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)


@inlined
def linked(a: np.float32, b: np.float32, step: Continuity) -> bool:
    z = a if a < b else b
    return bool((z > ZERO) & (abs(a - b) < tolerance_at(z, step)))


@subroutine
def find_spans(mask: np.ndarray) -> np.ndarray:
    """(H, 2) bounds on the masked columns of each row, to within eight."""
    height, width = mask.shape
    spans = np.zeros((height, 2), np.int64)
    padded = np.zeros((width + 7) // 8 * 8, np.uint8)
    words = padded.view(np.uint64)
    for y in range(height):
        row = mask[y]
        for x in range(width):
            padded[x] = row[x]
        begin, end = 0, len(words)
        while end > 0 and not words[end - 1]:
            end -= 1
        while begin < end and not words[begin]:
            begin += 1
        spans[y, 0], spans[y, 1] = 8 * begin, min(8 * end, width)
    return spans


@subroutine
def read_depth(mask: np.ndarray, depth: np.ndarray, stride: int, spans: np.ndarray, raw: np.ndarray) -> None:
    """`mask` is on the grid; `depth` is the whole frame's, or empty."""
    for y in range(len(mask)):
        begin, end = spans[y, 0], spans[y, 1]
        row, out = mask[y, begin:end], raw[y + BORDER, begin + BORDER :]
        if len(depth) == 0:
            for x in range(len(row)):
                out[x] = row[x]
            continue
        depths = depth[y * stride, begin * stride :]
        for x in range(len(row)):
            z = depths[np.uint64(x * stride)]
            out[x] = (z if is_known(z) else UNSURE) if row[x] else ZERO


@inlined
def _support(z: np.float32, a: np.float32, b: np.float32, step: Continuity) -> tuple:
    """For two opposite neighbours: how many are linked to z, and their sum and number if both are."""
    to_a, to_b = linked(z, a, step), linked(z, b, step)
    both = to_a & to_b
    return np.float32(to_a) + np.float32(to_b), (a + b if both else ZERO), (TWO if both else ZERO)


@inlined
def _three_rows(grid: np.ndarray, y: int, begin: int, reach: int) -> tuple:
    """Rows above, at and below y, from `reach` columns before `begin`."""
    y, x = y + BORDER, begin + BORDER - reach
    return grid[y - reach, x:], grid[y, x:], grid[y + reach, x:]


@subroutine
def smooth(raw: np.ndarray, spans: np.ndarray, step: Continuity, filtered: np.ndarray) -> None:
    """Average over opposite pairs of linked neighbours, which leaves a slope's edge where it is."""
    doubtful, words, columns = flag_row(raw.shape[1])
    for y in range(len(spans)):
        begin, size = spans[y, 0], spans[y, 1] - spans[y, 0]
        above, row, below = _three_rows(raw, y, begin, 1)
        out = filtered[y + BORDER, begin + BORDER :]
        for x in range(size):
            z = row[x + 1]
            links0, sum0, count0 = _support(z, row[x], row[x + 2], step)
            links1, sum1, count1 = _support(z, above[x + 1], below[x + 1], step)
            links2, sum2, count2 = _support(z, above[x], below[x + 2], step)
            links3, sum3, count3 = _support(z, above[x + 2], below[x], step)
            mean = (z + sum0 + sum1 + sum2 + sum3) / (ONE + count0 + count1 + count2 + count3)
            out[x] = mean if links0 + links1 + links2 + links3 > TWO else ZERO
        for x in range(size):
            # A pinhole lies between readings; the inside of a wide gap is passed over.
            between = ((row[x] > ZERO) & (row[x + 2] > ZERO)) | ((above[x + 1] > ZERO) & (below[x + 1] > ZERO))
            doubtful[x] = (out[x] == ZERO) & ((row[x + 1] > ZERO) | ((row[x + 1] < ZERO) & between))
        for at in range(list_flags(doubtful, words, size, columns)):
            out[columns[at]] = _mend(raw, y + BORDER, begin + columns[at] + BORDER, step)


@inlined
def _mend(raw: np.ndarray, y: int, x: int, step: Continuity) -> np.float32:
    """The depth that most neighbours of a spike or pinhole agree on, or 0 if fewer than three do."""
    square = stack_memory(9, np.float32)
    for at in range(9):
        square[at] = raw[np.uint64(y + at // 3 - 1), np.uint64(x + at % 3 - 1)]
    most, mended = 2, ZERO
    for candidate in range(9):
        agreeing, total = 0, ZERO
        for at in range(9):
            agrees = linked(square[candidate], square[at], step)
            agreeing += agrees
            total += square[at] if agrees else ZERO
        if agreeing > most:
            most, mended = agreeing, total / np.float32(agreeing)
        if most > 4:
            break
    # A pixel with no reading gets one only from a clear majority, so that outlines do not grow.
    return mended if square[4] > ZERO or most >= 6 else ZERO


@subroutine
def link(filtered: np.ndarray, spans: np.ndarray, step: Continuity, links: np.ndarray) -> int:
    """Fill `links`, which has no border, and return the number of points."""
    count = 0
    for y in range(len(spans)):
        begin, size = spans[y, 0], spans[y, 1] - spans[y, 0]
        above, row, below = _three_rows(filtered, y, begin, 1)
        out = links[y, begin:]
        for x in range(size):
            z = row[x + 1]
            across = np.uint8(RIGHT * linked(z, row[x + 2], step)) | np.uint8(LEFT * linked(z, row[x], step))
            along = np.uint8(DOWN * linked(z, below[x + 1], step)) | np.uint8(UP * linked(z, above[x + 1], step))
            out[x] = np.uint8(z > ZERO) | across | along
        for x in range(size):
            count += out[x] & PRESENT
    return count


@inlined
def _bend(z: np.float32, a: np.float32, b: np.float32, limit: np.float32) -> np.float32:
    return abs(a + b - TWO * z) if (abs(a - z) < limit) & (abs(b - z) < limit) else ZERO


@subroutine
def weigh(
    filtered: np.ndarray, links: np.ndarray, spans: np.ndarray, step: Continuity, bend: np.float32, weights: np.ndarray
) -> None:
    for y in range(len(spans)):
        begin, size = spans[y, 0], spans[y, 1] - spans[y, 0]
        above, row, below = _three_rows(filtered, y, begin, BEND_REACH)
        joined, out = links[y, begin:], weights[y, begin:]
        for x in range(size):
            z = row[x + BEND_REACH]
            limit = np.float32(BEND_STEP) * tolerance_at(z, step)
            across = _bend(z, row[x], row[x + 2 * BEND_REACH], limit)
            bent = (across + _bend(z, above[x + BEND_REACH], below[x + BEND_REACH], limit)) / (bend * z * z)
            weight = ONE + bent * bent
            weight = weight if weight < np.float32(BENT_WEIGHT) else np.float32(BENT_WEIGHT)
            out[x] = np.int32(weight if joined[x] == INTERIOR else np.float32(RIM_WEIGHT))

"""The depth under a mask, on the sampling grid: smoothed, mended, and linked to its neighbours.

Grids here have a border of one pixel. They hold 0 outside the mask.
"""

import numpy as np

from engine.backends.cpu.masks import is_known
from engine.jit import inlined, kernel

UNSURE = np.float32(-1)  # in the mask, with no depth that can be trusted
PRESENT, RIGHT, DOWN, LEFT, UP = 1, 2, 4, 8, 16
INTERIOR = PRESENT | RIGHT | DOWN | LEFT | UP
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)

Step = tuple[np.float32, np.float32, np.float32]


@inlined
def linked(a: np.float32, b: np.float32, step: Step) -> bool:
    z = min(a, b)
    return bool((z > ZERO) & (abs(a - b) < step[0] + z * (step[1] + z * step[2])))


@kernel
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


@kernel
def read_depth(mask: np.ndarray, depth: np.ndarray, stride: int, spans: np.ndarray, raw: np.ndarray) -> None:
    """`mask` is on the grid; `depth` is the whole frame's, or empty."""
    for y in range(len(mask)):
        begin, end = spans[y, 0], spans[y, 1]
        row, out = mask[y, begin:end], raw[y + 1, begin + 1 :]
        if len(depth) == 0:
            for x in range(len(row)):
                out[x] = row[x]
            continue
        depths = depth[y * stride, begin * stride :]
        for x in range(len(row)):
            z = depths[np.uint64(x * stride)]
            out[x] = (z if is_known(z) else UNSURE) if row[x] else ZERO


@inlined
def _support(z: np.float32, a: np.float32, b: np.float32, step: Step) -> tuple:
    """For two opposite neighbours: how many are linked to z, and their sum and number if both are."""
    to_a, to_b = linked(z, a, step), linked(z, b, step)
    both = to_a & to_b
    return np.float32(to_a) + np.float32(to_b), (a + b if both else ZERO), (TWO if both else ZERO)


@kernel
def smooth(raw: np.ndarray, spans: np.ndarray, step: Step, relief: np.ndarray) -> None:
    """Average over opposite pairs of linked neighbours, which leaves a slope's edge where it is."""
    for y in range(len(spans)):
        begin, size = spans[y, 0], spans[y, 1] - spans[y, 0]
        above, row, below = raw[y, begin:], raw[y + 1, begin:], raw[y + 2, begin:]
        out = relief[y + 1, begin + 1 :]
        unsure = 0
        for x in range(size):
            z = row[x + 1]
            links0, sum0, count0 = _support(z, row[x], row[x + 2], step)
            links1, sum1, count1 = _support(z, above[x + 1], below[x + 1], step)
            links2, sum2, count2 = _support(z, above[x], below[x + 2], step)
            links3, sum3, count3 = _support(z, above[x + 2], below[x], step)
            mean = (z + sum0 + sum1 + sum2 + sum3) / (ONE + count0 + count1 + count2 + count3)
            trusted = links0 + links1 + links2 + links3 > TWO
            out[x] = mean if trusted else (ZERO if z == ZERO else UNSURE)
            unsure |= (z != ZERO) & (not trusted)
        if unsure:
            for x in range(size):
                if out[x] == UNSURE:
                    out[x] = _mend(raw, y + 1, begin + x + 1, step)


@kernel
def _mend(raw: np.ndarray, y: int, x: int, step: Step) -> np.float32:
    """The depth that most neighbours of a spike or pinhole agree on, or 0 if fewer than three do."""
    most, mended = 2, ZERO
    for candidate in range(9):
        z = raw[y + candidate // 3 - 1, x + candidate % 3 - 1]
        if z > ZERO:
            agreeing, total = 0, ZERO
            for row in range(y - 1, y + 2):
                for column in range(x - 1, x + 2):
                    agrees = linked(z, raw[np.uint64(row), np.uint64(column)], step)
                    agreeing += agrees
                    total += raw[np.uint64(row), np.uint64(column)] if agrees else ZERO
            if agreeing > most:
                most, mended = agreeing, total / np.float32(agreeing)
    # A pixel with no reading gets one only between neighbours, so that outlines do not grow.
    return mended if raw[y, x] > ZERO or most >= 6 else ZERO


@kernel
def link(relief: np.ndarray, spans: np.ndarray, step: Step, links: np.ndarray) -> int:
    """Fill `links`, which has no border, and return the number of points."""
    count = 0
    for y in range(len(spans)):
        begin, size = spans[y, 0], spans[y, 1] - spans[y, 0]
        above, row, below = relief[y, begin:], relief[y + 1, begin:], relief[y + 2, begin:]
        out = links[y, begin:]
        for x in range(size):
            z = row[x + 1]
            across = RIGHT * linked(z, row[x + 2], step) | LEFT * linked(z, row[x], step)
            along = DOWN * linked(z, below[x + 1], step) | UP * linked(z, above[x + 1], step)
            out[x] = PRESENT * (z > ZERO) | across | along
            count += z > ZERO
    return count

"""The gains that lead from the light of the background to that of the next frame. Colours are (3, h, w) float32."""

import cv2
import numpy as np

from engine.core.jit import inlined, kernel

TILE = 8  # cells
SAMPLE_STEP = 8  # cells between those that give the whole picture's gain
DARK, BURNT = np.float32(8), np.float32(250)  # levels; outside them a ratio says little
AGREEMENT = 4.5  # levels from the median's prediction
LEAST_CHANGE = 0.03
SAME_SURFACE = np.float32(0.15)  # change, beyond the whole picture's, that may still be the light's doing
PRIOR = np.float32(50)  # levels over variance: the weight of the whole picture's gain in each tile
ONE = np.float32(1)


class LightMeter:
    """The whole picture's gains. Small ones wait until they add up, since their errors would add up too."""

    def __init__(self, colors: np.ndarray) -> None:
        self._reference = colors

    def gains(self, colors: np.ndarray, covered: np.ndarray) -> np.ndarray:
        gains = _overall_gains(colors, self._reference, covered)
        if all(abs(gain - 1) < LEAST_CHANGE for gain in gains.tolist()):
            return np.ones(3, np.float32)
        self._reference = colors
        return gains


@kernel
def _overall_gains(colors: np.ndarray, reference: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Each channel's gain from the reference, over the cells that are in view."""
    gains = np.ones(3, np.float32)
    rows, columns = range(0, covered.shape[0], SAMPLE_STEP), range(0, covered.shape[1], SAMPLE_STEP)
    nows, thens = np.empty(len(rows) * len(columns), np.float32), np.empty(len(rows) * len(columns), np.float32)
    for channel in range(3):
        count = 0
        for y in rows:
            for x in columns:
                now, then = colors[channel, y, x], reference[channel, y, x]
                if not covered[y, x] and min(now, then) > DARK and max(now, then) < BURNT:
                    nows[count], thens[count] = now, then
                    count += 1
        if count > len(nows) / 8:
            # A median of whole levels would miss a slow change, so it only chooses the cells to sum.
            median = np.median(nows[:count] / thens[:count])
            total = total_before = 1e-3
            for at in range(count):
                if abs(nows[at] - median * thens[at]) < AGREEMENT:
                    total, total_before = total + nows[at], total_before + thens[at]
            gains[channel] = total / total_before
    return gains


def local_gains(
    colors: np.ndarray,
    previous: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    covered: np.ndarray,
    overall: np.ndarray,
) -> np.ndarray:
    """A gain for each channel of each cell, from the uncovered cells around it. Steady cells count most."""
    now, then = _tile_sums(colors, means, variances, covered, overall)
    gains = np.empty_like(colors)
    for tiles, plane in zip(cv2.split(cv2.divide(cv2.blur(now, (3, 3)), cv2.blur(then, (3, 3)))), gains, strict=True):
        cv2.resize(tiles, covered.shape[::-1], plane)
    _limit_to_what_shows(colors, previous, means, covered, overall, gains)
    return gains


@inlined
def _is_near(colors: np.ndarray, means: np.ndarray, y: int, x: int, gains: tuple) -> bool:
    is_near = True
    for channel in range(3):
        expected = gains[channel] * means[channel, y, x]
        is_near &= abs(colors[channel, y, x] - expected) < SAME_SURFACE * (expected + DARK)
    return is_near


@kernel
def _tile_sums(
    colors: np.ndarray, means: np.ndarray, variances: np.ndarray, covered: np.ndarray, overall: np.ndarray
) -> np.ndarray:
    """(2, rows, columns, 3) weighted sums of the colours and of the means."""
    height, width = covered.shape
    rows, columns = -(-height // TILE), -(-width // TILE)
    sums = np.zeros((2, rows, columns, 3), np.float32)
    weights, strips = np.empty(width, np.float32), np.empty((2, 3, width), np.float32)
    gains = overall[0], overall[1], overall[2]
    for row in range(rows):
        strips[:] = 0
        for y in range(row * height // rows, (row + 1) * height // rows):
            for x in range(width):
                usable = (covered[y, x] == 0) & _is_near(colors, means, y, x, gains)
                weights[x] = np.float32(usable) / variances[y, x]
            for channel in range(3):
                for x in range(width):
                    strips[0, channel, x] += weights[x] * colors[channel, y, x]
                    strips[1, channel, x] += weights[x] * means[channel, y, x]
        for column in range(columns):
            for channel in range(3):
                now, then = PRIOR * overall[channel], PRIOR
                for x in range(np.uint64(column * width // columns), np.uint64((column + 1) * width // columns)):
                    now, then = now + strips[0, channel, x], then + strips[1, channel, x]
                sums[0, row, column, channel], sums[1, row, column, channel] = now, then
    return sums


@kernel
def _limit_to_what_shows(
    colors: np.ndarray,
    previous: np.ndarray,
    means: np.ndarray,
    covered: np.ndarray,
    overall: np.ndarray,
    gains: np.ndarray,
) -> None:
    """The sky stays while the ground darkens, so a cell takes only as much of its gain as it shows itself.

    Under cover nothing would correct a local gain's errors, so there the whole picture's gain stands in.
    What hides a cell shows nothing of its light, unless it is so like the background that it may be that.
    """
    takes_all = np.empty(covered.shape[1], np.uint8)
    for y in range(covered.shape[0]):
        for x in range(covered.shape[1]):
            takes_all[x] = (covered[y, x] != 0) & (not _is_near(previous, means, y, x, (ONE, ONE, ONE)))
        for channel in range(3):
            whole = overall[channel]
            for x in range(covered.shape[1]):
                before, mean, local = previous[channel, y, x], means[channel, y, x], gains[channel, y, x]
                then, gain = before if covered[y, x] else mean, whole if covered[y, x] else local
                shown = min(max(colors[channel, y, x] / max(then, ONE), min(gain, ONE)), max(gain, ONE))
                gains[channel, y, x] = gain if takes_all[x] else shown

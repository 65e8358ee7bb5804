"""How the light and the scene change from frame to frame, judged from a few hundred pixels."""

import math

import numpy as np

from engine.jit import kernel, subroutine

SKIN_HUE = 25.0  # degrees
SCENE_CHANGE = 3.0  # g above this is a change of scene and not a hand
STILL_HUE = 0.03  # the least S, which as published can be zero or negative
CHANGED = 40.0  # levels, summed over the channels
WIDELY, MOSTLY = 0.35, 0.75  # shares of the samples that must change, with and without a high g
DARK, BURNT = 12, 250  # levels; outside them a ratio says little
RATIOS, NEAR_RATIO = 512, 6  # bins of now / (now + then), and how many to either side vote together
SAME_SURFACE = 0.12  # relative change that may still be the light's doing
FARTHEST_SLOPE = 0.9


class LightMeter:
    """The background model lives in the first frame's light. This finds the gains that lead from there to now.

    A pixel's gain is its channel's times 1 + shape . (u, v, u^2 - 1/3, v^2 - 1/3, u v), with u and v from -1 to 1.
    """

    def __init__(self, samples: np.ndarray) -> None:
        """`samples` is an even (h, w, 3) uint8 grid."""
        self.gains, self.shape = np.ones(3), np.zeros(5)
        v, u = ((np.indices(samples.shape[:2]).reshape(2, -1).T + 0.5) / samples.shape[:2] * 2 - 1).T
        self._basis = np.column_stack([u, v, u * u - 1 / 3, v * v - 1 / 3, u * v])
        self._reference = samples.reshape(-1, 3).astype(np.float64)
        self._grey = self._hue_gap = math.inf

    def scene_has_changed(self, samples: np.ndarray, rate: float) -> bool:
        """Take the next frame's samples. A change that the gains explain is none."""
        samples = samples.reshape(-1, 3)
        _measure_gains(samples, self._reference, self._basis, self.gains, self.shape)
        changed, red, green, blue = _compare(samples, self._reference, self._basis, self.gains, self.shape, rate)
        # Jian et al.: a hand moves the mean hue toward skin's as it moves the mean grey. Other changes do not.
        hue = math.degrees(math.atan2(3**0.5 * (green - blue), 2 * red - green - blue))
        grey, hue_gap = (red + green + blue) / 3 + 1, abs((hue - SKIN_HUE + 180) % 360 - 180) + 1
        by_grey, by_hue = abs(grey / self._grey - 1), abs(hue_gap / self._hue_gap - 1)
        self._grey, self._hue_gap = grey, hue_gap
        has_changed = changed > (WIDELY if by_grey / max(by_hue, STILL_HUE) > SCENE_CHANGE else MOSTLY)
        if has_changed:
            self.gains[:], self.shape[:], self._reference[:] = 1, 0, samples
        return has_changed


@subroutine
def _evenness(basis: np.ndarray, shape: np.ndarray, at: int) -> float:
    total = 1.0
    for term in range(len(shape)):
        total += basis[at, term] * shape[term]
    return max(total, 0.1)


@kernel
def _measure_gains(
    samples: np.ndarray, reference: np.ndarray, basis: np.ndarray, gains: np.ndarray, shape: np.ndarray
) -> None:
    count = len(samples)
    expected, bins, votes = np.empty(count), np.empty(count, np.int64), np.empty(RATIOS + 1, np.int64)
    misfits, usable = np.zeros(count), np.zeros(count)
    for channel in range(3):
        # The commonest ratio, which a large hand does not drag as it would a mean or a median.
        votes[:] = 0
        for at in range(count):
            now, then = samples[at, channel], reference[at, channel]
            expected[at], bins[at] = then * _evenness(basis, shape, at), -RATIOS
            if DARK < now < BURNT and DARK < then < BURNT:
                bins[at] = int(RATIOS * now / (now + expected[at]))
                votes[bins[at]] += 1
        best, most, near = 0, 0, 0
        for last in range(RATIOS):
            near += votes[last] - (votes[last - 2 * NEAR_RATIO - 1] if last > 2 * NEAR_RATIO else 0)
            if near > most:
                best, most = last - NEAR_RATIO, near
        if most <= count / 8:
            continue
        total, total_expected = 0.0, 0.0
        for at in range(count):
            if abs(bins[at] - best) <= 2 * NEAR_RATIO:
                total, total_expected = total + samples[at, channel], total_expected + expected[at]
        gains[channel] = total / total_expected
        for at in range(count):
            if bins[at] >= 0:
                misfits[at] += samples[at, channel] / (gains[channel] * expected[at]) - 1
                usable[at] += 1
    # The terms are orthogonal over the picture, so each takes its own step toward the least squares.
    for term in range(len(shape)):
        pull, weight = 0.0, 1.0
        for at in range(count):
            if usable[at] and abs(misfits[at]) < SAME_SURFACE * usable[at]:
                pull += misfits[at] / usable[at] * basis[at, term]
            weight += basis[at, term] ** 2
        shape[term] = min(max(shape[term] + 0.5 * pull / weight, -FARTHEST_SLOPE), FARTHEST_SLOPE)


@kernel
def _compare(
    samples: np.ndarray, reference: np.ndarray, basis: np.ndarray, gains: np.ndarray, shape: np.ndarray, rate: float
) -> tuple:
    """The share of the samples that the light does not explain, and the mean colour in the model's light."""
    changed, means = 0, np.zeros(3)
    for at in range(len(samples)):
        gap, evenness = 0.0, _evenness(basis, shape, at)
        for channel in range(3):
            gap += abs(samples[at, channel] - min(reference[at, channel] * gains[channel] * evenness, 255))
        changed += gap > CHANGED
        for channel in range(3):
            value = samples[at, channel] / (gains[channel] * evenness)
            means[channel] += (reference[at, channel] if gap <= CHANGED else value) / len(samples)
            reference[at, channel] += rate * (value - reference[at, channel]) * (samples[at, channel] < BURNT)
    return changed / len(samples), means[0], means[1], means[2]

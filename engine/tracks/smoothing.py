"""Smooth places and their derivatives, from polynomials fitted around each sample."""

import numpy as np

from engine.core.jit import kernel, subroutine

WINDOW = 0.11  # seconds to each side
FEWEST = 2  # samples to each side, however slow the camera
ROUNDING = 2e-6  # seconds of rounding error in stored times and Unix timestamps
NOMINAL_RATE = 30  # frames a second that windows and thresholds assume where there is no clock
PAUSE, PAUSE_FACTOR = 0.3, 2.5  # seconds, and times the usual step, beyond which a recording has paused
AROUND = 4  # steps to each side whose median is the usual step


def pauses(steps: np.ndarray) -> np.ndarray:
    """Which of the (N,) frame intervals, in seconds, are pauses in the recording rather than a slow frame rate."""
    found = np.zeros(len(steps), bool)
    for at in np.flatnonzero(steps > PAUSE):
        around = np.sort(steps[max(at - AROUND, 0) : at + AROUND + 1])
        found[at] = steps[at] > PAUSE_FACTOR * around[(len(around) - 1) // 2]
    return found


def fit_all(
    times: np.ndarray, places: np.ndarray, window: float = WINDOW, start: int = 0, stop: int | None = None
) -> np.ndarray:
    """(4, n, D) place, velocity, acceleration and jerk at those of (N, D) places from `start` to `stop`.

    A NaN place is a gap. A cubic keeps the peaks of speed. Derivatives need a sample on each side, since
    extrapolated ones overshoot; what cannot be known is NaN.
    """
    times, places = np.array(times, float), np.array(places, float, order="C")
    return _fit_each(times, places, float(window), start, len(times) if stop is None else stop).swapaxes(0, 1)


@subroutine
def _fit_around(times: np.ndarray, places: np.ndarray, at: int, window: float, fitted: np.ndarray) -> None:
    before, after = _reach(times, places, at, window, -1), _reach(times, places, at, window, 1)
    if not (before and after):
        for axis in range(places.shape[1]):
            fitted[0, axis] = places[at, axis]
        return
    terms = 4 if min(before, after) >= FEWEST else 3
    unit = times[at + after] - times[at - before]
    # Polynomials that are orthogonal on these times need no solver.
    count = before + after + 1
    values, coefficients, rises = np.ones((terms, count)), np.zeros((terms, terms)), np.zeros((terms, places.shape[1]))
    coefficients[0, 0] = 1
    for term in range(terms):
        if term:
            for sample in range(count):
                values[term, sample] = values[term - 1, sample] * (times[at - before + sample] - times[at]) / unit
            for power in range(term):
                coefficients[term, power + 1] = coefficients[term - 1, power]
        for lower in range(term):
            share = _dot(values[term], values[lower]) / _dot(values[lower], values[lower])
            for sample in range(count):
                values[term, sample] -= share * values[lower, sample]
            for power in range(term):
                coefficients[term, power] -= share * coefficients[lower, power]
        for axis in range(places.shape[1]):
            weight = 0.0
            for sample in range(count):
                weight += values[term, sample] * places[at - before + sample, axis]
            for power in range(term + 1):
                rises[power, axis] += weight / _dot(values[term], values[term]) * coefficients[term, power]
    for power in range(terms):
        for axis in range(places.shape[1]):
            fitted[power, axis] = rises[power, axis] * (1, 1, 2, 6)[power] / unit**power


@subroutine
def _reach(times: np.ndarray, places: np.ndarray, at: int, window: float, direction: int) -> int:
    count = 0
    while True:
        sample = at + direction * (count + 1)
        if not 0 <= sample < len(times) or np.isnan(places[sample, 0]):
            return count
        if not (times[sample] - times[sample - direction]) * direction > 0:
            return count
        if count >= FEWEST and abs(times[sample] - times[at]) > window + ROUNDING:
            return count
        count += 1


@subroutine
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@kernel
def _fit_each(times: np.ndarray, places: np.ndarray, window: float, start: int, stop: int) -> np.ndarray:
    fitted = np.full((stop - start, 4, places.shape[1]), np.nan)
    for at in range(start, stop):
        if not np.isnan(places[at, 0]):
            _fit_around(times, places, at, window, fitted[at - start])
    return fitted

"""How well probabilities agree with labels. Memory does not depend on the number of pixels."""

import math

import numpy as np

from engine.core.jit import kernel

COLUMNS = ("tpr", "fpr", "precision", "f1", "iou", "auc", "fpr_at_tpr90", "mse", "misclassified", "error_rate")
ODDS_SHIFT = 16  # odds are binned by their float32 exponent and seven more bits: steps of under 1%
BINS = 1 << 31 - ODDS_SHIFT


class Scores:
    def __init__(self, threshold: float) -> None:
        self.confusion = np.zeros((2, 2), np.int64)  # by truth, and then by decision
        self._histograms = np.zeros((2, BINS), np.int64)
        self._threshold, self._squared_error = threshold, 0.0

    def add(self, probability: np.ndarray, counts: np.ndarray) -> None:
        """Count (P,) float32 probabilities, which occur (2, P) times as background and as skin."""
        odds = probability / np.maximum(1 - probability, np.float32(1e-30))
        bins = odds.view(np.uint32) >> ODDS_SHIFT
        decisions = (probability > self._threshold).view(np.uint8)
        self._squared_error += _tally(probability, bins, decisions, counts, self._histograms, self.confusion)

    def update(self, other: "Scores") -> None:
        self.confusion += other.confusion
        self._histograms += other._histograms
        self._squared_error += other._squared_error

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates, from (0, 0) to (1, 1)."""
        used = self._histograms[:, self._histograms.any(axis=0)][:, ::-1]
        rates = np.pad(used.cumsum(axis=1), ((0, 0), (1, 0))) / np.maximum(used.sum(axis=1, keepdims=True), 1)
        return rates[0], rates[1]

    def values(self) -> dict[str, float]:
        """By COLUMNS. A score with nothing to measure, such as TPR with no skin, is NaN."""
        (tn, fp), (fn, tp) = self.confusion.tolist()
        auc = at_90 = math.nan
        if tn + fp and tp + fn:
            fpr, tpr = self.roc()
            after = int(tpr.searchsorted(0.9))
            auc, at_90 = np.trapezoid(tpr, fpr), np.interp(0.9, tpr[after - 1 : after + 1], fpr[after - 1 : after + 1])
        pixels = tn + fp + fn + tp
        rates = (
            ratio(tp, tp + fn),
            ratio(fp, fp + tn),
            ratio(tp, tp + fp),
            ratio(2 * tp, 2 * tp + fp + fn),
            ratio(tp, tp + fp + fn),
        )
        errors = ratio(self._squared_error, pixels), fp + fn, ratio(fp + fn, pixels)
        return dict(zip(COLUMNS, (*rates, float(auc), float(at_90), *errors), strict=True))


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def known_mean(values: list[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return ratio(sum(known), len(known))


@kernel
def _tally(
    probability: np.ndarray,
    bins: np.ndarray,
    decisions: np.ndarray,
    counts: np.ndarray,
    histograms: np.ndarray,
    confusion: np.ndarray,
) -> float:
    squared_error = 0.0
    for truth in range(2):
        total, taken = 0, 0
        for color in range(len(probability)):
            times = counts[truth, color]
            histograms[truth, bins[color] % BINS] += times
            total, taken = total + times, taken + times * decisions[color]
            squared_error += times * (np.float64(probability[color]) - truth) ** 2
        confusion[truth, 0] += total - taken
        confusion[truth, 1] += taken
    return squared_error

"""Telling signs apart: kernel ridge regression on tilted and stretched copies of each example."""

import numpy as np
from scipy import linalg

from engine.signs.features import UNMOVED, describe, layers, mirror_order

TILT, STRETCH, SHIFT = np.radians(22), 0.07, 1.5  # of the copies; the shift is in patch pixels
MOST_COPIES, MOST_ROWS = 13, 3600  # of one example, and of all
DIMENSIONS = 160
SHARPNESS, RIDGE = 3.0, 0.5
OTHER_HAND = 0.9  # a mirror image counts a little less, which parts signs that only point opposite ways
LIKENESS = 0.74, 0.96  # cosines of descriptions that score 0 and 1


class Matcher:
    def __init__(self, patches: np.ndarray, signs: np.ndarray) -> None:
        """`signs` numbers the sign of each (SIDE, SIDE) patch, from 0."""
        rng = np.random.default_rng(0)
        chosen = _evenly(signs, MOST_ROWS)
        copies = min(MOST_ROWS // len(chosen), MOST_COPIES)
        pictures = map(layers, patches[chosen])
        rows = np.array([describe(picture, motion) for picture in pictures for motion in _motions(copies, rng)])
        self._signs, self._rows, order = signs[chosen].repeat(copies), rows, mirror_order()
        mean = rows.mean(axis=0)
        self._mean = (mean + mean[order]) / 2
        self._axes = _principal_axes(rows - self._mean, rng)
        self._places = self._placed(rows)
        kernel = self._kernel(self._places, self._placed(rows[:, order]))
        kernel[np.diag_indices(len(rows))] += RIDGE
        targets = (self._signs[:, None] == np.arange(signs.max() + 1)).astype(np.float32)
        self._weights = linalg.cho_solve(linalg.cho_factor(kernel, overwrite_a=True, check_finite=False), targets)

    def _placed(self, rows: np.ndarray) -> np.ndarray:
        places = (rows - self._mean) @ self._axes
        return np.asarray(places / (np.linalg.norm(places, axis=1, keepdims=True) + np.float32(1e-9)))

    def _kernel(self, places: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        kernel = np.exp(SHARPNESS * (places @ self._places.T) - SHARPNESS)
        kernel += OTHER_HAND * np.exp(SHARPNESS * (mirrored @ self._places.T) - SHARPNESS)
        return np.asarray(kernel)

    def scores(self, patch: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each sign. The best is the hand's likeness to its examples; the rest are shares of that."""
        row = describe(layers(patch))
        both = np.stack([row, row[mirror_order()]])
        places = self._placed(both)
        kernel = self._kernel(places[:1], places[1:])[0]
        votes = kernel @ self._weights
        best = votes.argmax()
        nearest = np.argsort(np.where(self._signs == best, -kernel, 1))[: min(8, np.count_nonzero(self._signs == best))]
        likeness = np.interp((self._rows[nearest] @ both.T).max(), LIKENESS, (1e-6, 1))
        shares = np.clip(votes / votes[best], 0, 1) if votes[best] > 0 else votes == votes[best]
        return np.asarray(likeness * shares)


def _evenly(signs: np.ndarray, most: int) -> np.ndarray:
    """Up to so many examples, taken from each sign in turn."""
    order = np.argsort(signs, kind="stable")
    ranks = np.arange(len(signs)) - np.searchsorted(signs[order], signs[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[: max(most, signs.max() + 1)]])


def _motions(count: int, rng: np.random.Generator) -> list[np.ndarray]:
    motions = [UNMOVED]
    for angle in TILT * (2 * (np.arange(count - 1) + rng.random()) / max(count - 1, 1) - 1):
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        motions.append(np.column_stack([turn @ (np.eye(2) + rng.normal(0, STRETCH, (2, 2))), rng.normal(0, SHIFT, 2)]))
    return motions


def _principal_axes(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of them even under mirroring and half odd, so that both hands are seen alike. Found by power iteration."""
    axes, order = [], mirror_order()
    for sign in (1, -1):
        part = rows + sign * rows[:, order]
        basis = rng.standard_normal((rows.shape[1], min(DIMENSIONS // 2, len(rows))), np.float32)
        for _ in range(3):
            basis = linalg.qr(part.T @ (part @ basis), mode="economic", check_finite=False)[0]
        axes.append((basis + sign * basis[order]) / 2)
    return np.hstack(axes)

"""Telling signs apart, by two kernel ridge regressions: on pictures of the examples, and on their joints."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from engine.signs.features import UNMOVED, describe, layers, mirror_order, outline_length
from engine.signs.hand import HandPatch
from engine.signs.joints import describe_joints, joint_distances

TILT, STRETCH, SHIFT = np.radians(22), 0.07, 1.5  # of the copies; the shift is in patch pixels
MOST_COPIES, MOST_ROWS = 13, 3600  # of one example, and of all
DIMENSIONS = 160
SHARPNESS, RIDGE = 3.0, 0.5
OTHER_HAND = 0.9  # a mirror image counts a little less, which parts signs that only point opposite ways
JOINT_SHARPNESS, JOINT_RIDGE, JOINT_SHARE = 0.3, 0.03, 0.6  # the last is of the vote
USUAL_UNLIKENESS = 0.134  # 1 minus the cosine of the descriptions of two people's pictures of one sign
LENGTH_WEIGHT = 25  # of the squared difference in the outlines' lengths
SAME, UNLIKE = 0.3, 2.1  # distances, in such units, that score 1 and 0


class Matcher:
    def __init__(self, hands: Sequence[HandPatch], signs: np.ndarray) -> None:
        """`signs` numbers the sign of each example, in order from 0."""
        chosen = _evenly(signs, MOST_ROWS)
        hands, self._signs = [hands[at] for at in chosen], signs[chosen]
        targets = (self._signs[:, None] == np.arange(signs.max() + 1)).astype(np.float32)
        self._pictures = _PictureVotes(hands, targets)
        self._lengths = np.array([outline_length(hand.grey) for hand in hands])
        self._has_joints, self._joints = _described_joints(hands)
        self._knows_joints = targets[self._has_joints].any(axis=0)
        if self._has_joints.any():
            kernel = _joint_kernel(joint_distances(self._joints, self._joints)) + JOINT_RIDGE * np.eye(
                len(self._joints)
            )
            self._joint_weights = np.linalg.solve(kernel, targets[self._has_joints])

    def scores(self, hand: HandPatch) -> np.ndarray:
        """From 0 to 1 for each sign. The best is the hand's likeness to its examples; the rest are shares of that.

        So whether a hand is known depends on that sign's own examples alone, however many others the book holds.
        """
        row = describe(layers(hand.grey))
        both, by_joints = np.stack([row, row[mirror_order()]]), np.full(len(self._signs), np.nan)
        votes = self._pictures.votes(both)
        if hand.joints is not None and self._has_joints.any():
            near = joint_distances(describe_joints(hand.joints)[None], self._joints)[:, 0]
            by_joints[self._has_joints] = near.min(axis=0)
            votes = votes + JOINT_SHARE * self._knows_joints * (_joint_kernel(near) @ self._joint_weights - votes)
        best = votes.argmax()
        own = slice(*np.searchsorted(self._signs, (best, best + 1)))
        cosines = (self._pictures.rows[own] @ both.T).max(axis=(1, 2))
        distance = _joined(cosines, self._lengths[own] - outline_length(hand.grey), by_joints[own]).min()
        shares = np.clip(votes / votes[best], 0, 1) if votes[best] > 0 else votes == votes[best]
        return np.asarray(np.interp(distance, (SAME, UNLIKE), (1, 1e-6)) * shares)


def distances_among(hands: Sequence[HandPatch]) -> np.ndarray:
    """(N, N), in the units of SAME and UNLIKE."""
    rows = np.array([describe(layers(hand.grey)) for hand in hands])
    has_joints, joints = _described_joints(hands)
    by_joints = np.full((len(hands),) * 2, np.nan)
    if has_joints.any():
        by_joints[np.ix_(has_joints, has_joints)] = joint_distances(joints, joints).min(axis=0)
    lengths = np.array([outline_length(hand.grey) for hand in hands])
    return _joined(np.maximum(rows @ rows.T, rows[:, mirror_order()] @ rows.T), lengths[:, None] - lengths, by_joints)


def _joined(cosines: np.ndarray, longer: np.ndarray, by_joints: np.ndarray) -> np.ndarray:
    """The mean of the two distances; where joints are missing, the picture's."""
    by_picture = (1 - cosines) / USUAL_UNLIKENESS + LENGTH_WEIGHT * longer**2
    return np.where(np.isnan(by_joints), by_picture, (by_picture + by_joints) / 2)


def _described_joints(hands: Sequence[HandPatch]) -> tuple[np.ndarray, np.ndarray]:
    rows = [describe_joints(hand.joints) for hand in hands if hand.joints is not None]
    return np.array([hand.joints is not None for hand in hands]), np.array(rows, float)


def _joint_kernel(distances: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-JOINT_SHARPNESS * np.sqrt(distances)).sum(axis=0))


class _PictureVotes:
    """Learnt from tilted and stretched copies of each example."""

    def __init__(self, hands: Sequence[HandPatch], targets: np.ndarray) -> None:
        rng, copies = np.random.default_rng(0), min(max(MOST_ROWS // len(hands), 1), MOST_COPIES)
        pictures = (layers(hand.grey) for hand in hands)
        self.rows = np.array([[describe(picture, motion) for motion in _motions(copies, rng)] for picture in pictures])
        rows, order = self.rows.reshape(len(hands) * copies, -1), mirror_order()
        mean = rows.mean(axis=0)
        self._mean = (mean + mean[order]) / 2
        self._axes = _principal_axes(rows - self._mean, rng)
        self._places = self._placed(rows)
        kernel = self._kernel(self._places, self._placed(rows[:, order]))
        kernel[np.diag_indices(len(rows))] += RIDGE
        factor = linalg.cho_factor(kernel, overwrite_a=True, check_finite=False)
        self._weights = linalg.cho_solve(factor, targets.repeat(copies, axis=0))

    def _placed(self, rows: np.ndarray) -> np.ndarray:
        places = (rows - self._mean) @ self._axes
        return np.asarray(places / (np.linalg.norm(places, axis=1, keepdims=True) + np.float32(1e-9)))

    def _kernel(self, places: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        kernel = np.exp(SHARPNESS * (places @ self._places.T) - SHARPNESS)
        kernel += OTHER_HAND * np.exp(SHARPNESS * (mirrored @ self._places.T) - SHARPNESS)
        return np.asarray(kernel)

    def votes(self, both: np.ndarray) -> np.ndarray:
        """For each sign, from a hand's description and its mirror image's."""
        places = self._placed(both)
        return np.asarray(self._kernel(places[:1], places[1:])[0] @ self._weights)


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

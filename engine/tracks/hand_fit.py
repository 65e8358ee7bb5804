"""A hand's joints in metres: a few Gauss-Newton steps on the objective in hand_objective.py, for each frame."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from engine.core.camera import Camera
from engine.core.depth import has_reading
from engine.people.parts import Hand
from engine.tracks.hand_model import BALL_RADII, BALLS, LENGTHS, LINKS
from engine.tracks.hand_objective import ACROSS_RAY, Evidence, linearise

SIZE_SPREAD, PROPORTION_SPREAD = 0.05, 0.06  # between people: of the whole hand, and of one bone beside the rest
REMEMBERED = 60  # well measured frames over which the bones' lengths are learnt
RECENT = 0.2  # seconds for which the last fit has a say
ANEW = 0.25  # change of shape, in hand sizes, from which the last fit is ignored
SHORTEST_STEP = 1 / 60  # seconds; a faster camera is no noisier, so its frames need not hold each other back more
TOLERANCES = 0.04, 0.03, 0.02, 0.015, 0.015  # of `linearise`, step by step
REACH = 0.2  # metres from the palm's depth beyond which a reading is not the hand's
FEWEST = 3  # balls with a reading
AGREEING = 0.025  # metres within which two readings put the hand at one distance
BY_SIZE, BY_LAST = 0.3, 0.1  # relative error of the distance predicted from apparent size, and from the last fit
LEAP = 0.15  # largest relative jump in distance without a matching change in size
SWERVE = 0.3  # hand sizes off the line between two sightings, beyond which a joint has really moved
TRUSTED = 0.25

_PATCH = 0.5 * np.array([(0, 0), (1, 0), (0.5, 0.87), (-0.5, 0.87), (-1, 0), (-0.5, -0.87), (0.5, -0.87)])  # radii
_HUMAN = np.linalg.inv(SIZE_SPREAD**2 * np.outer(LENGTHS, LENGTHS) + np.diag(PROPORTION_SPREAD * LENGTHS) ** 2)
_EACH_FRAME = np.eye(len(LINKS)) / (3 * ACROSS_RAY**2)  # what one frame tells of the lengths


class Surface(NamedTuple):
    """A frame's depth, and which of its readings are skin."""

    depth: np.ndarray
    mask: np.ndarray
    lens: Camera


class _Last(NamedTuple):
    time: float
    joints: np.ndarray
    relief: np.ndarray  # the network's depths
    by_size: float  # distance estimated from apparent size
    hand: Hand


class HandFit:
    """Fits one hand through a take, and learns its bone lengths."""

    def __init__(self) -> None:
        self._lengths, self._frames = LENGTHS, 0.0
        self._last: _Last | None = None

    def joints(
        self, hand: Hand, palm_depth: float, surface: Surface, time: float
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """(21, 3) joints in metres, and which of them rest on a depth reading. None if too few readings fit."""
        last, is_left = self._last, bool(hand.looks_left)
        last = last if last and time - last.time < RECENT and _is_like(hand, last.hand) else None
        pixels, shape = _smoothed(hand, time, last)
        rays, pixel = surface.lens.unproject(pixels[:, 0], pixels[:, 1], np.ones(21)), palm_depth / surface.lens.fx
        wanted = _readings(BALLS @ pixels, 1 / pixel, palm_depth, surface) + BALL_RADII
        by_size = math.sqrt(_spread(shape) / _spread(rays))
        relief = shape[:, 2] + (last.joints[:, 2] - last.relief if last else 0)  # keep the last fit's correction
        relief = relief - relief.mean()
        if not (distance := _distance(wanted - BALLS @ relief, by_size, last)):
            return None
        stiffness = _HUMAN + self._frames * _EACH_FRAME
        pull = _HUMAN @ LENGTHS + self._frames * _EACH_FRAME @ self._lengths
        joints = rays * (distance + relief)[:, None]
        earlier = (last.joints, max(time - last.time, SHORTEST_STEP)) if last else (joints, math.inf)
        given = Evidence(rays, pixel, shape, wanted, stiffness, pull, is_left, *earlier)
        normal, goal, trust = np.empty((63, 63)), np.empty(63), np.empty(len(BALLS))
        for tolerance in TOLERANCES:
            linearise(joints, given, tolerance, normal, goal, trust)
            _, solution, failed = dposv(normal.T, goal, overwrite_a=True)
            if failed or trust.sum() < 0.5:
                return None
            joints = solution.reshape(21, 3)
        # A hand that is half hidden, or cut by the picture's edge, teaches little.
        self._lengths = np.linalg.norm(joints[LINKS[:, 1]] - joints[LINKS[:, 0]], axis=1)
        self._frames = min(self._frames + trust.mean() ** 2, REMEMBERED)
        self._last = _Last(time, joints.copy(), shape[:, 2], by_size, hand)
        return joints, trust[:21] > TRUSTED


def _is_like(hand: Hand, earlier: Hand) -> bool:
    """Whether side and shape barely changed. Time cannot tell: untimed frames may be stills, seconds apart."""
    change = math.sqrt(_spread(hand.joints - earlier.joints) / len(hand.joints))
    return hand.looks_left == earlier.looks_left and change < ANEW * hand.size


def _smoothed(hand: Hand, time: float, last: _Last | None) -> tuple[np.ndarray, np.ndarray]:
    """The network's pixels and shape, averaged with the line between its sightings before and after."""
    assert hand.shape is not None
    own = np.hstack([hand.joints, hand.shape])
    if last and hand.ahead and hand.ahead[0] - last.time < RECENT:
        later, pose = hand.ahead
        before, after = np.c_[last.hand.joints, last.hand.shape], np.c_[pose.joints, pose.shape]
        off = before + (after - before) * (time - last.time) / (later - last.time) - own
        own += off / (2 + np.square(off[:, :2]).sum(axis=1, keepdims=True) / (SWERVE * hand.size) ** 2)
    return own[:, :2], own[:, 2:].copy()


def _spread(points: np.ndarray) -> float:
    """The sum of squared distances from the centroid, in x and y only."""
    return float(np.square(points[:, :2] - points[:, :2].sum(axis=0) / len(points)).sum()) + 1e-12


def _distance(votes: np.ndarray, by_size: float, last: _Last | None) -> float:
    """The hand's distance, by the balls' `votes` weighted by apparent size and the last fit. 0 if none fits."""
    if len(votes := votes[votes > 0]) < FEWEST:
        return 0.0
    agreeing, before = abs(votes[:, None] - votes) < AGREEING, float(last.joints[:, 2].mean()) if last else 0.0
    support = agreeing.sum(axis=1) / (1 + (np.log(votes / by_size) / BY_SIZE) ** 2)
    if last:
        support /= 1 + (np.log(votes / before) / BY_LAST) ** 2
    distance = float(votes[agreeing[support.argmax()]].mean())
    if last and min(abs(math.log(distance / before / grown)) for grown in (1, by_size / last.by_size)) > LEAP:
        return 0.0
    return distance


def _readings(places: np.ndarray, scale: float, palm_depth: float, surface: Surface) -> np.ndarray:
    """The median depth of the skin around each place, or NaN. `scale` is pixels to the metre."""
    points = np.rint(places[:, None] + scale * BALL_RADII[:, None, None] * _PATCH).astype(int)
    inside = points.clip(0, np.subtract(surface.depth.shape[::-1], 1))
    where = inside[..., 1], inside[..., 0]
    values = surface.depth[where]
    counts = (inside == points).all(axis=2) & surface.mask[where] & has_reading(values)
    counts &= abs(values - palm_depth) < REACH
    ranked = np.sort(np.where(counts, values, np.nan))
    return ranked[np.arange(len(places)), (counts.sum(axis=1) - 1) // 2]

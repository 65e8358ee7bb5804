"""What a hand's joints in metres should satisfy, as one sum of squares.

Rays      Each joint lies near the ray through its pixel.
Bones     Each link keeps its length.
Surface   The flesh that the camera sees lies on the measured surface, and hidden flesh lies behind it.
Tilt      Each link's tilt toward the camera is near the network's. This decides where nothing is measured.
Limits    No joint bends farther than a hand's can.
Flesh     No finger passes through another, or through the palm.
Time      The hand's shape is near its last. Its place is free, so a hand that moves as a whole does not lag.

Surface and Time count for less the more they are missed, so that a table or a sudden movement is not averaged in.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.core.jit import kernel, subroutine
from engine.core.vectors import Vector, dot, plus, put, row, unit
from engine.tracks.hand_angles import within_limits
from engine.tracks.hand_model import BALL_ENDS, BALL_FINGERS, BALL_RADII, BALL_SHARES, CLEARANCES, LINKS, PAIRS

# Standard deviations in metres.
ACROSS_RAY, ON_SURFACE, BEHIND_SURFACE, TILT, IMPOSSIBLE = 0.004, 0.005, 0.008, 0.03, 0.003
RESHAPING = 0.2  # metres a second
SUDDEN, FAR_AHEAD = 0.04, 0.03  # metres at which a change of shape, and a hidden ball before the surface, count half
COVER = 1.5  # radii within which a ball hides another finger's, since the balls leave gaps
AWAY = 0.0, 0.0, 1.0


class Evidence(NamedTuple):
    rays: np.ndarray  # (21, 3) with z = 1
    pixel: float  # a pixel's width at the hand, in metres
    shape: np.ndarray  # (21, 3) the network's
    wanted: np.ndarray  # the depth of each ball's middle by its reading, or NaN
    stiffness: np.ndarray  # the inverse covariance of the links' lengths
    pull: np.ndarray  # `stiffness` times the expected lengths
    is_left: bool
    last: np.ndarray  # (21, 3) joints of the last fit
    seconds: float  # since the last fit; infinite if there is none


@kernel
def linearise(
    joints: np.ndarray, given: Evidence, tolerance: float, normal: np.ndarray, goal: np.ndarray, trust: np.ndarray
) -> None:
    """Fills the normal equations about these joints, and how far each ball's reading is trusted.

    `tolerance` is the distance from the surface at which a reading counts a quarter.
    """
    normal[:], goal[:] = 0, 0
    balls = np.empty((len(BALL_RADII), 3))
    for ball in range(len(balls)):
        start, end = row(joints, BALL_ENDS[ball, 0]), row(joints, BALL_ENDS[ball, 1])
        put(balls, ball, plus(start, plus(end, start, -1.0), BALL_SHARES[ball]))
    weight = 1 / (ACROSS_RAY**2 + given.pixel**2)
    for at in range(21):
        _ask(normal, goal, at, -1, (1.0, 0.0, -given.rays[at, 0]), 0.0, weight)
        _ask(normal, goal, at, -1, (0.0, 1.0, -given.rays[at, 1]), 0.0, weight)
    _bones(joints, given, normal, goal)
    _surface(balls, given, tolerance, normal, goal, trust)
    _anatomy(joints, balls, given.is_left, normal, goal)
    if math.isfinite(given.seconds):
        _time(joints, given, normal, goal)


@subroutine
def _ask(normal: np.ndarray, goal: np.ndarray, one: int, other: int, way: Vector, value: float, weight: float) -> None:
    """Add the residual `way · (one - other) - value` between two balls. `other` is -1 for the camera's origin."""
    for first in range(4 if other >= 0 else 2):
        at, share = _joint_of(one, other, first)
        for axis in range(3):
            goal[3 * at + axis] += weight * share * way[axis] * value
        for second in range(4 if other >= 0 else 2):
            to, part = _joint_of(one, other, second)
            _couple(normal, at, to, way, way, weight * share * part)


@subroutine
def _joint_of(one: int, other: int, index: int) -> tuple[int, float]:
    """One of the four joints that the difference of two balls is made of, and its factor."""
    ball, sign = (one, 1.0) if index < 2 else (other, -1.0)
    return BALL_ENDS[ball, index % 2], sign * (BALL_SHARES[ball] if index % 2 else 1 - BALL_SHARES[ball])


@subroutine
def _couple(normal: np.ndarray, at: int, to: int, way: Vector, other_way: Vector, weight: float) -> None:
    if weight:
        for axis in range(3):
            for other in range(3):
                normal[3 * at + axis, 3 * to + other] += weight * way[axis] * other_way[other]


@subroutine
def _bones(joints: np.ndarray, given: Evidence, normal: np.ndarray, goal: np.ndarray) -> None:
    """The lengths are coupled, since a hand that is large has all its bones long."""
    ways = np.empty((len(LINKS), 3))
    for link in range(len(LINKS)):
        start, end = LINKS[link, 0], LINKS[link, 1]
        put(ways, link, unit(plus(row(joints, end), row(joints, start), -1.0)))
        _ask(normal, goal, end, start, AWAY, given.shape[end, 2] - given.shape[start, 2], 1 / TILT**2)
    for link in range(len(LINKS)):
        for end in range(2):
            for axis in range(3):
                goal[3 * LINKS[link, end] + axis] += (2 * end - 1) * ways[link, axis] * given.pull[link]
            for other in range(2 * len(LINKS)):
                weight = given.stiffness[link, other // 2] * (1 if end == other % 2 else -1)
                to = LINKS[other // 2, other % 2]
                _couple(normal, LINKS[link, end], to, row(ways, link), row(ways, other // 2), weight)


@subroutine
def _surface(
    balls: np.ndarray, given: Evidence, tolerance: float, normal: np.ndarray, goal: np.ndarray, trust: np.ndarray
) -> None:
    for ball in range(len(balls)):
        trust[ball], ahead = 0, given.wanted[ball] - balls[ball, 2]
        if math.isnan(ahead):
            continue
        if not _is_hidden(balls, ball):
            trust[ball] = 1 / (1 + (ahead / tolerance) ** 2) ** 2
            weight = trust[ball] / ON_SURFACE**2
        else:
            weight = (ahead > 0) / (1 + (ahead / FAR_AHEAD) ** 2) / BEHIND_SURFACE**2
        _ask(normal, goal, ball, -1, AWAY, given.wanted[ball], weight)


@subroutine
def _is_hidden(balls: np.ndarray, ball: int) -> bool:
    x, y, z = row(balls, ball)
    for other in range(len(balls)):
        if balls[other, 2] < z - BALL_RADII[ball] / 2:
            reach = BALL_RADII[other] * (1 if BALL_FINGERS[other] == BALL_FINGERS[ball] else COVER)
            nearer = balls[other, 2] / z
            if (balls[other, 0] - nearer * x) ** 2 + (balls[other, 1] - nearer * y) ** 2 < reach**2:
                return True
    return False


@subroutine
def _anatomy(joints: np.ndarray, balls: np.ndarray, is_left: bool, normal: np.ndarray, goal: np.ndarray) -> None:
    excess = np.empty((21, 3))
    within_limits(joints, is_left, np.empty((5, 3, 2)), excess)
    for end in range(1, 21):
        if dot(row(excess, end), row(excess, end)):
            allowed, way = plus(row(excess, end), row(joints, end), 1.0), unit(row(excess, end))
            _ask(normal, goal, end, end - 1, way, dot(way, plus(allowed, row(joints, end - 1), -1.0)), IMPOSSIBLE**-2)
    for pair in range(len(PAIRS)):
        gap = plus(row(balls, PAIRS[pair, 0]), row(balls, PAIRS[pair, 1]), -1.0)
        if dot(gap, gap) < CLEARANCES[pair] ** 2:
            _ask(normal, goal, PAIRS[pair, 0], PAIRS[pair, 1], unit(gap), CLEARANCES[pair], IMPOSSIBLE**-2)


@subroutine
def _time(joints: np.ndarray, given: Evidence, normal: np.ndarray, goal: np.ndarray) -> None:
    """Penalise change of shape. The hand's translation is eliminated, which leaves a term for each pair of joints."""
    shift, weights, total = (0.0, 0.0, 0.0), np.empty(21), 0.0
    for at in range(21):
        shift = plus(shift, plus(row(joints, at), row(given.last, at), -1.0), 1 / 21)
    for at in range(21):
        change = plus(plus(row(joints, at), row(given.last, at), -1.0), shift, -1.0)
        weights[at] = 1 / (1 + dot(change, change) / SUDDEN**2) / (RESHAPING * given.seconds) ** 2
        total += weights[at]
    for at in range(21):
        for to in range(21):
            weight = weights[at] * ((at == to) - weights[to] / total)
            for axis in range(3):
                normal[3 * at + axis, 3 * to + axis] += weight
                goal[3 * at + axis] += weight * given.last[to, axis]

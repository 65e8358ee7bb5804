"""A hand's joint angles and their limits.

Each bone is described in the frame of the bone before it: it flexes about the hinge, and then swings toward the hinge.
"""

import math

import numpy as np

from engine.core.jit import kernel, subroutine
from engine.core.vectors import Vector, cross, dot, plus, put, row, scaled, unit

FLEXION, SWING = 0, 1
# Degrees, for each of a finger's three bones: the least and most flexion, and then swing. They are wider than a real
# hand's, since MediaPipe's joints are not quite on its hinges.
_THUMB = ((-35, 50), (-25, 75)), ((-30, 70), (-30, 30)), ((-35, 90), (-30, 30))
_FINGER = ((-35, 100), (-30, 30)), ((-10, 115), (-12, 12)), ((-15, 90), (-15, 15))
LIMITS = np.radians([_THUMB, *[_FINGER] * 4])
THUMB_OUT, THUMB_TWIST = math.radians(40), math.radians(30)  # at rest: from the middle finger, and about its first bone
DOUBLED_OVER = -2.2  # radians; a bone that points back has got there by flexing, and not the other way round


def angles_of(joints: np.ndarray, is_left: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each finger's three flexions and its spread, in radians within the limits, and the wrist's rotation."""
    angles, axes = np.empty((5, 3, 2)), np.empty((3, 3))
    _angles(joints, is_left, angles, axes)
    return np.column_stack([angles[..., FLEXION], angles[:, 0, SWING]]), axes.T.copy()


@kernel
def _angles(joints: np.ndarray, is_left: bool, angles: np.ndarray, axes: np.ndarray) -> None:
    along, _, outward = _palm(joints, is_left)
    put(axes, 0, along)
    put(axes, 1, cross(outward, along))
    put(axes, 2, outward)
    within_limits(joints, is_left, angles, np.empty((21, 3)))


@subroutine
def within_limits(joints: np.ndarray, is_left: bool, angles: np.ndarray, excess: np.ndarray) -> None:
    """Fill `angles` with the nearest allowed angles, and `excess` with the correction to each bone's end."""
    forward, thumbward, outward = _palm(joints, is_left)
    excess[:] = 0
    for finger in range(5):
        along, inward, hinge = forward, outward, thumbward
        if finger == 0:  # it flexes across the palm, and swings out of it
            along, inward = _turned(forward, scaled(thumbward, -1.0), -THUMB_OUT)
            hinge = outward
        for bone in range(3):
            end = 4 * finger + bone + 2
            vector = plus(row(joints, end), row(joints, end - 1), -1.0)
            flexion = math.atan2(dot(vector, inward), dot(vector, along))
            flexion += 2 * math.pi * (flexion < DOUBLED_OVER)
            swing = math.asin(min(max(dot(unit(vector), hinge), -1.0), 1.0))
            limits, own = LIMITS[finger, bone], angles[finger, bone]
            own[FLEXION] = min(max(flexion, limits[FLEXION, 0]), limits[FLEXION, 1])
            own[SWING] = min(max(swing, limits[SWING, 0]), limits[SWING, 1])
            if own[FLEXION] != flexion or own[SWING] != swing:
                allowed = _turned(_turned(along, inward, own[FLEXION])[0], hinge, own[SWING])[0]
                put(excess, end, plus(scaled(allowed, math.sqrt(dot(vector, vector))), vector, -1.0))
            along, inward = _turned(along, inward, flexion)
            along, hinge = _turned(along, hinge, swing)
            if finger == 0 and bone == 0:
                inward, hinge = _turned(inward, hinge, THUMB_TWIST)


@subroutine
def _palm(joints: np.ndarray, is_left: bool) -> tuple[Vector, Vector, Vector]:
    """Unit vectors toward the middle knuckle, toward the thumb's side, and out of the palm."""
    wrist, way = row(joints, 0), -1.0 if is_left else 1.0
    outward = scaled(unit(cross(plus(row(joints, 5), wrist, -1.0), plus(row(joints, 17), wrist, -1.0))), way)
    middle = plus(row(joints, 9), wrist, -1.0)
    forward = unit(plus(middle, outward, -dot(middle, outward)))
    return forward, scaled(cross(forward, outward), way), outward


@subroutine
def _turned(one: Vector, other: Vector, angle: float) -> tuple[Vector, Vector]:
    """Rotate two axes in their plane, from the first toward the second."""
    cos, sin = math.cos(angle), math.sin(angle)
    return plus(scaled(one, cos), other, sin), plus(scaled(other, cos), one, -sin)

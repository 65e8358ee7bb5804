"""A person built of capsules, in the camera's metres."""

from enum import IntEnum

import numpy as np

# A capsule is a row of: start (3), end (3), radius, part.
START, END, RADIUS, PART = slice(0, 3), slice(3, 6), 6, 7
PALM_RADIUS = 0.016  # from the middle of a palm to its surface


class Part(IntEnum):
    """Sides are the person's own: the right hand is on the picture's left."""

    BACKGROUND = 0
    FACE = 1
    LEFT_HAND = 2
    RIGHT_HAND = 3
    HAIR = 4
    SHIRT = 5


SKIN_PARTS = (Part.FACE, Part.LEFT_HAND, Part.RIGHT_HAND)

_HEAD = np.array(
    [
        (0, -0.025, 0, 0, 0.020, 0, 0.076, Part.FACE),
        (0, 0.030, -0.012, 0, 0.066, -0.028, 0.047, Part.FACE),  # jaw
        (0, -0.012, -0.070, 0, 0.022, -0.086, 0.012, Part.FACE),  # nose
        (-0.034, -0.030, -0.060, 0.034, -0.030, -0.060, 0.016, Part.FACE),  # brow
        (-0.015, 0.056, -0.069, 0.015, 0.056, -0.069, 0.009, Part.FACE),  # lips
        (-0.078, -0.008, 0.005, -0.076, 0.018, 0.003, 0.011, Part.FACE),  # ears
        (0.078, -0.008, 0.005, 0.076, 0.018, 0.003, 0.011, Part.FACE),
        (0, 0.070, 0.022, 0, 0.160, 0.030, 0.046, Part.FACE),  # neck
        (0, -0.044, 0.020, 0, -0.040, 0.030, 0.085, Part.HAIR),
    ]
)
_TORSO = np.array(
    [
        (-0.150, 0.205, 0.040, 0.150, 0.205, 0.040, 0.062, Part.SHIRT),
        *((x, 0.270, 0.055, x, 0.800, 0.055, 0.110, Part.SHIRT) for x in (-0.075, 0, 0.075)),
    ]
)
# Thumb to little finger, for a left palm that faces the camera: knuckle x and y, length, radius, angle.
_FINGERS = (
    (-0.034, 0.018, 0.070, 0.0110, -1.00),
    (-0.031, -0.040, 0.074, 0.0090, -0.30),
    (-0.010, -0.045, 0.082, 0.0092, -0.06),
    (0.011, -0.042, 0.076, 0.0088, 0.18),
    (0.031, -0.033, 0.060, 0.0080, 0.48),
)


def _turn(angle: float, first: int, second: int) -> np.ndarray:
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[second, first], matrix[first, second] = np.sin(angle), -np.sin(angle)
    return matrix


def _placed(capsules: np.ndarray, matrix: np.ndarray, position: np.ndarray) -> np.ndarray:
    placed = capsules.copy()
    for end in (START, END):
        placed[:, end] = capsules[:, end] @ matrix.T + position
    return placed


def head_and_torso(position: np.ndarray, yaw: float, pitch: float, roll: float) -> np.ndarray:
    """The angles are radians, as in a track's `head`."""
    axes = _turn(yaw, 0, 2) @ _turn(-pitch, 1, 2) @ _turn(roll, 0, 1)
    return np.vstack([_placed(_HEAD, axes, position), _placed(_TORSO, np.eye(3), position)])


def hand(part: Part, palm: np.ndarray, roll: float, curl: float) -> np.ndarray:
    """A hand with spread fingers, bent toward the camera by `curl` radians, with its wrist and sleeve."""
    capsules: list[tuple[float, ...]] = [(x, 0.055, 0.004, x, 0.110, 0.012, 0.018, part) for x in (-0.009, 0.009)]
    capsules.append((0, 0.125, 0.016, 0.020, 0.330, 0.110, 0.036, Part.SHIRT))
    capsules += [(x * 0.85, -0.028, 0, x * 0.6, 0.036, 0, PALM_RADIUS, part) for x in np.linspace(-0.032, 0.032, 6)]
    for (x, y, _, radius, _), (knuckle, middle, tip) in zip(_FINGERS, _finger_joints(curl), strict=True):
        capsules.append((x * 0.7, y * 0.4, 0, *knuckle, radius + 0.002, part))
        capsules += [(*knuckle, *middle, radius, part), (*middle, *tip, radius * 0.92, part)]
    return _placed(np.array(capsules), _hand_axes(part, roll), palm)


def knuckles_and_tips(part: Part, palm: np.ndarray, roll: float, curl: float) -> np.ndarray:
    """(2, 5, 3) knuckles and fingertips of `hand` with these arguments, thumb first, on the fingers' axes."""
    return _finger_joints(curl).swapaxes(0, 1)[::2] @ _hand_axes(part, roll).T + palm


def _finger_joints(curl: float) -> np.ndarray:
    fingers = []
    for x, y, length, _, angle in _FINGERS:
        joints = [np.array([x, y, 0])]
        for bend in (curl, 2 * curl):
            direction = np.array([np.sin(angle) * np.cos(bend), -np.cos(angle) * np.cos(bend), -np.sin(bend)])
            joints.append(joints[-1] + direction * length / 2)
        fingers.append(joints)
    return np.array(fingers)


def _hand_axes(part: Part, roll: float) -> np.ndarray:
    return _turn(roll, 0, 1) @ np.diag([1 if part == Part.LEFT_HAND else -1, 1, 1])


def distance_to(capsules: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(P,) distances of (P, 3) points from the capsules' joint surface; negative inside."""
    nearest = np.full(len(points), np.inf)
    for capsule in capsules:
        axis, offsets = capsule[END] - capsule[START], points - capsule[START]
        along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(offsets - along[:, None] * axis, axis=1) - capsule[RADIUS])
    return nearest

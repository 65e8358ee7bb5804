"""The head's turn and the face's expression, from its landmarks.

A mean face is turned and scaled onto the landmarks that expressions hardly move, by Procrustes analysis.
Expressions are distances along that face's axes and on its scale.
"""

import math

import numpy as np

from engine.people.landmarks import EYE_CORNERS
from engine.people.layout import FACE_OPPOSITES, RIGID, RIGID_CM
from engine.tracks.track import Expression, Head

_MEAN_FACE = (RIGID_CM - RIGID_CM.mean(axis=0)) / np.ptp(RIGID_CM[np.isin(RIGID, EYE_CORNERS), 0])  # in eye spans
ACROSS, DOWN = 0, 1

# Each measure runs along an axis, from the middle of some landmarks to the middle of others.
_RIGHT_BROW = [63, 105, 66, 107, 53, 52, 65, 55], [33, 133]
_RIGHT_EYE = [160, 159, 158], [144, 145, 153]
_SPANS: tuple[tuple, ...] = (
    (DOWN, *(FACE_OPPOSITES[end] for end in _RIGHT_BROW)),
    (DOWN, *_RIGHT_BROW),
    (DOWN, *(FACE_OPPOSITES[end] for end in _RIGHT_EYE)),
    (DOWN, *_RIGHT_EYE),
    (DOWN, [82, 13, 312], [87, 14, 317]),
    (ACROSS, [61], [291]),
)
_AXES = [axis for axis, _, _ in _SPANS]
_ENDS = np.array(
    [np.bincount(end, None, 468) / len(end) - np.bincount(start, None, 468) / len(start) for _, start, end in _SPANS]
)


def axes_of(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The (3, 3) rotation from the mean face to these (468, 3) landmarks, and their eye span."""
    left, strengths, right = np.linalg.svd(points[RIGID].T @ _MEAN_FACE)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return left @ right, float(strengths.sum() / np.square(_MEAN_FACE).sum())


def seen_along(ray: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Rotate axes from the network's frame, whose z is the line of sight `ray`, into the camera's."""
    x, y, z = ray / np.linalg.norm(ray)
    turn = np.array([(0, 0, x), (0, 0, y), (-x, -y, 0)])
    return (np.eye(3) + turn + turn @ turn / (1 + z)) @ axes


def head_of(axes: np.ndarray) -> Head:
    (_, _, xz), (yx, yy, yz), (_, _, zz) = axes.tolist()
    return Head(math.atan2(-xz, zz), math.atan2(yz, math.hypot(yx, yy)), math.atan2(yx, yy))


def expression_of(points: np.ndarray, axes: np.ndarray, eye_span: float) -> Expression:
    """Brow, eye and mouth measures, in eye spans. Lids or lips that cross count as shut."""
    spans = (_ENDS @ points @ axes)[range(len(_AXES)), _AXES] / eye_span
    return Expression(*spans.clip(0).tolist())

"""A body's joints in metres. Each lies under a measured surface that its bone can reach from the joint before it."""

from typing import NamedTuple

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people import landmarks as joint
from engine.people.outlines import surface_depth

FACE = -1


class _Link(NamedTuple):
    """Limits on a joint's position relative to its parent, `before`, in metres."""

    before: int
    radius: float  # from the joint to the skin
    reach: float  # greatest distance from the parent
    ahead: float  # a surface farther in front of the parent is an occluder


_LEFT = {
    11: _Link(FACE, 0.05, 0.45, 0.12),
    13: _Link(11, 0.04, 0.42, 0.42),
    15: _Link(13, 0.025, 0.38, 0.38),
    **dict.fromkeys((17, 19, 21), _Link(15, 0.01, 0.18, 0.18)),
    23: _Link(11, 0.09, 0.7, 0.3),
    25: _Link(23, 0.05, 0.58, 0.58),
    27: _Link(25, 0.04, 0.55, 0.55),
    29: _Link(27, 0.02, 0.15, 0.15),
    31: _Link(27, 0.02, 0.28, 0.28),
}
LINKS = {
    at + side: link if link.before == FACE else link._replace(before=link.before + side)
    for at, link in _LEFT.items()
    for side in (0, 1)
}


def measure_joint(
    thumbnail: Thumbnail,
    at: int,
    pixel: np.ndarray,
    before: np.ndarray,
    radius: float,
    is_arm: np.ndarray | None = None,
) -> np.ndarray:
    """The joint in metres, or NaN if no surface within `radius` pixels fits its bone. Legs ignore `is_arm` cells."""
    link, ahead = LINKS[at], before[2] - thumbnail.depth
    within = (ahead < link.ahead) & (ahead > -link.reach)
    if is_arm is not None and at >= joint.HIPS[0]:
        within &= ~is_arm
    if depth := surface_depth(thumbnail, pixel, radius, within):
        point = np.array(thumbnail.place(pixel, depth + link.radius)[1])
        if np.linalg.norm(point - before) < link.reach:
            return point
    return np.full(3, np.nan)


def at_nearest(thumbnail: Thumbnail, pixels: np.ndarray, known_px: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Unproject (P, 2) pixels on a face or hand to (P, 3), each at the depth of the nearest known landmark."""
    assert thumbnail.frame.camera is not None
    nearest = abs((pixels @ (1, 1j))[:, None] - known_px @ (1, 1j)).argmin(axis=1)
    return thumbnail.frame.camera.unproject(pixels[:, 0], pixels[:, 1], known[nearest, 2])

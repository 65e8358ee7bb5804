"""What tracks say of fingers and arms."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people.landmarks import ARMS, WRIST
from engine.people.outlines import surface_depth
from engine.people.parts import VISIBLE, Hand, Person, is_inside
from engine.tracks.hand_fit import HandFit
from engine.tracks.track import Track

# For the shoulder, elbow and wrist, in metres: from the joint to the surface, and at most from the joint before it.
ARM_RADII, ARM_REACH = (0.05, 0.04, 0.025), (0.45, 0.42, 0.38)
BEFORE_THE_FACE = 0.12  # metres beyond which it is a hand or a forearm, and not a shoulder


class Limbs:
    """Without `has_joints`, only the shoulders' width is measured."""

    def __init__(self, mirrored: bool, has_joints: bool) -> None:
        self._order, self._has_joints = [1, 0, 3, 2, 5, 4] if mirrored else list(range(6)), has_joints
        self._fits: defaultdict[int, HandFit] = defaultdict(HandFit)

    def keep_only(self, ids: set[int]) -> None:
        for gone in self._fits.keys() - ids:
            del self._fits[gone]

    def add_to(
        self, tracks: list[Track], parts: Sequence[Person | Hand], thumbnail: Thumbnail, mask: np.ndarray
    ) -> list[Track]:
        """Each track is that of the part in the same place."""
        tracks, wrists = tracks.copy(), {}
        for at, hand in enumerate(parts):
            if self._has_joints and isinstance(hand, Hand) and tracks[at].pixel:
                tracks[at] = wrists[hand.person, hand.side] = self._with_fingers(tracks[at], hand, thumbnail, mask)
        for at, person in enumerate(parts):
            if isinstance(person, Person) and person.body:
                hands = [wrists.get((person.number, side)) for side in range(2)]
                tracks[at] = self._with_arms(tracks[at], person, hands, thumbnail)
        return tracks

    def _with_fingers(self, track: Track, hand: Hand, thumbnail: Thumbnail, mask: np.ndarray) -> Track:
        if hand.shape is None:  # the network has not seen it in this picture
            return track
        frame, joints = thumbnail.frame, None
        if track.position and frame.depth is not None and frame.camera:
            fit, depth = self._fits[track.id], thumbnail.full_depth
            joints = fit.joints(hand.joints, hand.shape, track.position[2], depth, mask, frame.camera)
        shape = hand.shape if joints is None else joints
        scale = math.sqrt(hand.joints.var(axis=0).sum() / shape[:, :2].var(axis=0).sum())
        return track._replace(
            joints_px=hand.joints.copy(),
            joints=joints,
            relief_px=scale * (shape[:, 2] - shape[WRIST, 2]),
            normal=_palm_normal(shape, hand.looks_left),
        )

    def _with_arms(self, track: Track, person: Person, hands: list[Track | None], thumbnail: Thumbnail) -> Track:
        assert person.body is not None
        pixels = np.where(person.body.visibility[ARMS, None] > VISIBLE, person.body.joints[ARMS], np.nan)
        points = np.full((6, 3), np.nan)
        for at in range(6 if self._has_joints else 2):
            if not is_inside(pixels[at], thumbnail.frame.color):
                pixels[at] = np.nan
            elif track.position:
                before = points[at - 2] if at > 1 else np.array(track.position)
                points[at] = _arm_joint(thumbnail, pixels[at], before, at // 2, 0.15 * person.face.width)
        track = track._replace(shoulder_width_px=_width(pixels), shoulder_width=_width(points))
        if not self._has_joints:
            return track
        for at, hand in enumerate(hands, 4):  # the hand network places a wrist better, and in every frame
            if hand and hand.joints_px is not None:
                pixels[at] = hand.joints_px[WRIST]
                points[at] = np.nan if hand.joints is None else hand.joints[WRIST]
        has_depth = thumbnail.frame.depth is not None
        return track._replace(arms_px=pixels[self._order], arms=points[self._order] if has_depth else None)


def _palm_normal(joints: np.ndarray, is_left: bool) -> tuple[float, float, float]:
    (a, b, c), (d, e, f) = (joints[[17, 5] if is_left else [5, 17]] - joints[WRIST]).tolist()
    x, y, z = b * f - c * e, c * d - a * f, a * e - b * d
    size = math.hypot(x, y, z) or 1
    return x / size, y / size, z / size


def _arm_joint(thumbnail: Thumbnail, pixel: np.ndarray, before: np.ndarray, kind: int, radius: float) -> np.ndarray:
    """Under a surface that an arm could reach from the joint or face before it; otherwise NaN."""
    ahead = before[2] - thumbnail.depth
    within = (ahead < (ARM_REACH[kind] if kind else BEFORE_THE_FACE)) & (ahead > -ARM_REACH[kind])
    if depth := surface_depth(thumbnail, pixel, radius, within):
        point = np.array(thumbnail.place(pixel, depth + ARM_RADII[kind])[1])
        if np.linalg.norm(point - before) < ARM_REACH[kind]:
            return point
    return np.full(3, np.nan)


def _width(places: np.ndarray) -> float | None:
    width = math.dist(places[0], places[1])
    return None if math.isnan(width) else width

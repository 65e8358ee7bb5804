"""What tracks say of fingers, and of whole persons."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people.landmarks import WRIST
from engine.people.parts import Hand, Person
from engine.tracks.hand_fit import HandFit
from engine.tracks.persons import arm_cells, as_mirror_image, with_body, with_face, with_shoulders
from engine.tracks.track import Track

HAND_Z = 0.4  # what MediaPipe divides the network's z by


class Limbs:
    """Without `has_joints`, only the shoulders' width is measured."""

    def __init__(self, mirrored: bool, has_joints: bool) -> None:
        self._mirrored, self._has_joints = mirrored, has_joints
        self._fits: defaultdict[int, HandFit] = defaultdict(HandFit)

    def keep_only(self, ids: set[int]) -> None:
        for gone in self._fits.keys() - ids:
            del self._fits[gone]

    def add_to(
        self, tracks: list[Track], parts: Sequence[Person | Hand], thumbnail: Thumbnail, mask: np.ndarray | None
    ) -> list[Track]:
        """Each track is that of the part in the same place."""
        if not self._has_joints:
            return [
                with_shoulders(track, part, thumbnail) if isinstance(part, Person) else track
                for track, part in zip(tracks, parts, strict=True)
            ]
        tracks, wrists, is_arm = tracks.copy(), {}, arm_cells(thumbnail, parts)
        for at, hand in enumerate(parts):
            if isinstance(hand, Hand) and tracks[at].pixel:
                tracks[at] = wrists[hand.person, hand.side] = self._with_fingers(tracks[at], hand, thumbnail, mask)
        for at, person in enumerate(parts):
            if isinstance(person, Person):
                hands = [wrists.get((person.number, side)) for side in range(2)]
                tracks[at] = self._with_person(tracks[at], person, hands, thumbnail, is_arm)
        return tracks

    def _with_fingers(self, track: Track, hand: Hand, thumbnail: Thumbnail, mask: np.ndarray | None) -> Track:
        if hand.shape is None:  # the network has not seen it in this picture
            return track
        frame, joints = thumbnail.frame, None
        if track.position and mask is not None and frame.camera:
            fit, depth = self._fits[track.id], thumbnail.full_depth
            joints = fit.joints(hand.joints, hand.shape, track.position[2], depth, mask, frame.camera)
        shape = hand.shape if joints is None else joints
        scale = math.sqrt(hand.joints.var(axis=0).sum() / shape[:, :2].var(axis=0).sum())
        return track._replace(
            joints_px=hand.joints.copy(),
            joints=joints,
            relief_px=scale * (shape[:, 2] - shape[WRIST, 2]),
            joints_z_px=None if hand.relief is None else hand.relief.astype(float) / HAND_Z,
            normal=_palm_normal(shape, hand.looks_left),
        )

    def _with_person(
        self, track: Track, person: Person, hands: list[Track | None], thumbnail: Thumbnail, is_arm: np.ndarray
    ) -> Track:
        if person.landmarks:
            track = with_face(track, person.landmarks, thumbnail, is_arm)
        if person.posture:
            track = with_body(track, person.posture, person.face.width, hands, thumbnail, is_arm)
        return as_mirror_image(track) if self._mirrored else track


def _palm_normal(joints: np.ndarray, is_left: bool) -> tuple[float, float, float]:
    (a, b, c), (d, e, f) = (joints[[17, 5] if is_left else [5, 17]] - joints[WRIST]).tolist()
    x, y, z = b * f - c * e, c * d - a * f, a * e - b * d
    size = math.hypot(x, y, z) or 1
    return x / size, y / size, z / size

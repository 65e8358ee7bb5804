"""Adding finger, face and body joints to tracks."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people.landmarks import WRIST
from engine.people.parts import Hand, Person
from engine.tracks.hand_angles import angles_of
from engine.tracks.hand_fit import HandFit, Surface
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
        self,
        tracks: list[Track],
        parts: Sequence[Person | Hand],
        thumbnail: Thumbnail,
        mask: np.ndarray | None,
        time: float,
    ) -> list[Track]:
        """The tracks with their joints added. `tracks[i]` belongs to `parts[i]`."""
        if not self._has_joints:
            return [
                with_shoulders(track, part, thumbnail) if isinstance(part, Person) else track
                for track, part in zip(tracks, parts, strict=True)
            ]
        tracks, wrists, is_arm = tracks.copy(), {}, arm_cells(thumbnail, parts)
        lens = thumbnail.frame.camera if thumbnail.cell_side else None
        surface = Surface(thumbnail.full_depth, mask, lens) if lens and mask is not None and parts else None
        for at, hand in enumerate(parts):
            if isinstance(hand, Hand) and tracks[at].pixel:
                tracks[at] = wrists[hand.person, hand.side] = self._with_fingers(tracks[at], hand, surface, time)
        for at, person in enumerate(parts):
            if isinstance(person, Person):
                hands = [wrists.get((person.number, side)) for side in range(2)]
                tracks[at] = self._with_person(tracks[at], person, hands, thumbnail, is_arm)
        return tracks

    def _with_fingers(self, track: Track, hand: Hand, surface: Surface | None, time: float) -> Track:
        if hand.shape is None:  # the network has not seen it in this picture
            return track
        fitted = surface and track.position and self._fits[track.id].joints(hand, track.position[2], surface, time)
        joints, measured = fitted or (None, np.zeros(21, bool))
        shape = hand.shape.astype(float) if joints is None else joints
        angles, rotation = angles_of(shape, bool(hand.looks_left))
        scale = math.sqrt(hand.joints.var(axis=0).sum() / shape[:, :2].var(axis=0).sum())
        return track._replace(
            joints_px=hand.joints.copy(),
            joints=joints,
            relief_px=scale * (shape[:, 2] - shape[WRIST, 2]),
            joints_z_px=None if hand.relief is None else hand.relief.astype(float) / HAND_Z,
            normal=tuple(rotation[:, 2].tolist()),
            measured=measured,
            angles=angles,
            rotation=rotation,
        )

    def _with_person(
        self, track: Track, person: Person, hands: list[Track | None], thumbnail: Thumbnail, is_arm: np.ndarray
    ) -> Track:
        if person.landmarks:
            track = with_face(track, person.landmarks, thumbnail, is_arm)
        if person.posture:
            track = with_body(track, person.posture, person.face.width, hands, thumbnail, is_arm)
        return as_mirror_image(track) if self._mirrored else track

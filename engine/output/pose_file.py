"""A run's joints in version 0.2 of pose-format's file, under the names that it gives MediaPipe Holistic's."""

import struct
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from engine.core.files import write_whole
from engine.output.drawn_tracks import COLORS
from engine.output.joints_file import Limb, read_joints
from engine.tracks.skeleton import ARM_BONES, ARM_JOINTS, HAND_BONES, HAND_JOINTS
from engine.tracks.smoothing import NOMINAL_RATE
from engine.tracks.track import FACE, LEFT_HAND, RIGHT_HAND

COMPONENTS = {
    FACE: ("POSE_LANDMARKS", ARM_JOINTS, ARM_BONES),
    LEFT_HAND: ("LEFT_HAND_LANDMARKS", HAND_JOINTS, HAND_BONES),
    RIGHT_HAND: ("RIGHT_HAND_LANDMARKS", HAND_JOINTS, HAND_BONES),
}
STARTS = {FACE: 0, LEFT_HAND: len(ARM_JOINTS), RIGHT_HAND: len(ARM_JOINTS) + len(HAND_JOINTS)}
POINTS = len(ARM_JOINTS) + 2 * len(HAND_JOINTS)


def write_pose(joints: Path, path: Path, frames: int, rate: float | None, size: tuple[int, ...]) -> None:
    """From joints.csv, which is read once for each part of the file so that memory stays flat."""

    def owned() -> Iterator[list[tuple[int, Limb]]]:
        return map(_with_owners, islice(read_joints(joints), frames))

    def each_frame() -> Iterator[np.ndarray]:
        for limbs in owned():
            points = np.full((people, POINTS, 3), np.nan, "<f4")
            for owner, limb in limbs:
                points[slots[owner], STARTS[limb.label] :][: len(limb.places)] = limb.places
            yield points

    def chunks() -> Iterator[bytes]:
        yield struct.pack("<f4H", 0.2, *size, 0, len(COMPONENTS))
        yield from map(_component, COMPONENTS)
        yield struct.pack("<fIH", rate or NOMINAL_RATE, frames, people)
        yield from (np.where(np.isnan(points), 0, points).tobytes() for points in each_frame())
        yield from (np.isfinite(points[..., 0]).astype("<f4").tobytes() for points in each_frame())

    slots = _slots(owned())
    people = max(slots.values(), default=0) + 1
    write_whole(path, chunks())


def _with_owners(limbs: list[Limb]) -> list[tuple[int, Limb]]:
    """Hands with no body are paired off under negative numbers. One with no side has no place in the format."""
    owned, strays = [], Counter[str]()
    for limb in limbs:
        if limb.label in COMPONENTS:
            strays[limb.label] += limb.person is None
            owned.append((-strays[limb.label] if limb.person is None else limb.person, limb))
    return owned


def _slots(frames: Iterator[list[tuple[int, Limb]]]) -> dict[int, int]:
    """Programs read the first person, so that is whoever shows most. Those who are never there together share."""
    shown, meetings = Counter[int](), set()
    for limbs in frames:
        shown.update(owners := [owner for owner, _ in limbs])
        meetings.add(frozenset(owners))
    slots: dict[int, int] = {}
    for owner, _ in shown.most_common():
        taken = {slots.get(other) for together in meetings if owner in together for other in together}
        slots[owner] = min(set(range(len(taken) + 1)) - taken)
    return slots


def _component(label: str) -> bytes:
    name, points, bones = COMPONENTS[label]
    parts = [_text(name), _text("XYZC"), struct.pack("<3H", len(points), len(bones), 1)]
    parts += [_text(point.upper()) for point in points]
    return b"".join([*parts, bones.astype("<u2").tobytes(), struct.pack("<3H", *COLORS[label])])


def _text(text: str) -> bytes:
    return struct.pack("<H", len(text)) + text.encode()

"""Version 0.2 of pose-format's file, with the points and units that its `video_to_pose` takes from Holistic."""

import struct
from itertools import accumulate

import numpy as np

from engine.errors import InputError
from engine.people.layout import COMPONENTS
from engine.tracks.skeleton import BODY_JOINTS, HAND_JOINTS
from engine.tracks.track import LEFT_HAND, RIGHT_HAND, Track

NAMES = {
    "POSE_LANDMARKS": BODY_JOINTS,
    "FACE_LANDMARKS": tuple(map(str, range(468))),
    "LEFT_HAND_LANDMARKS": HAND_JOINTS,
    "RIGHT_HAND_LANDMARKS": HAND_JOINTS,
    "POSE_WORLD_LANDMARKS": BODY_JOINTS,
}
_ENDS = [0, *accumulate(map(len, NAMES.values()))]
BODY, FACE, LEFT, RIGHT, WORLD = map(slice, _ENDS, _ENDS[1:])
POINTS, HANDS = _ENDS[-1], {LEFT_HAND: LEFT, RIGHT_HAND: RIGHT}
LARGEST_SIDE = 65535


def check_size(size: tuple[int, ...]) -> None:
    if max(size) > LARGEST_SIDE:
        raise InputError(
            f"A .pose file holds pictures of up to {LARGEST_SIDE} pixels a side, and these are {size[0]}x{size[1]}. "
            "Scale them down, or give --joints in place of --export pose."
        )


def header(size: tuple[int, ...], rate: float, frames: int, people: int) -> bytes:
    start = struct.pack("<f4H", 0.2, *size, 0, len(NAMES))
    return b"".join([start, *map(_component, NAMES), struct.pack("<fIH", rate, frames, people)])


def points_of(tracks: list[Track], own_size: tuple[int, ...], size: tuple[int, ...]) -> np.ndarray:
    """(576, 4) x, y, z and confidence of one person, on a picture of `size`. What is missing is 0."""
    points, scale = np.zeros((POINTS, 4), "<f4"), np.divide(size, own_size)

    def place(part: slice, pixels: np.ndarray | None, z: np.ndarray | None, confidence: object = 1) -> None:
        if pixels is not None and z is not None:
            points[part, :2], points[part, 2], points[part, 3] = pixels * scale, z / own_size[0], confidence

    for track in tracks:
        place(BODY, track.body_px, track.body_z_px, track.visibility)
        place(FACE, track.landmarks_px, track.landmarks_z_px)
        if track.label in HANDS:
            place(HANDS[track.label], track.joints_px, track.joints_z_px)
        if track.body_world is not None:  # pose-format scales these as if they were shares of the picture
            points[WORLD, :3], points[WORLD, 3] = track.body_world * (*size, 1), track.visibility
    return points


def _component(name: str) -> bytes:
    limbs, colors = (np.array(COMPONENTS[name][kind], "<u2") for kind in ("limbs", "colors"))
    parts = [_text(name), _text("XYZC"), struct.pack("<3H", len(NAMES[name]), len(limbs), len(colors))]
    return b"".join([*parts, *(_text(point.upper()) for point in NAMES[name]), limbs.tobytes(), colors.tobytes()])


def _text(text: str) -> bytes:
    return struct.pack("<H", len(text)) + text.encode()

"""Tracks drawn over a picture, so that they can be checked by eye."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from engine.people.landmarks import HEAD, HIPS, WRISTS
from engine.people.layout import FACE_CONTOURS
from engine.tracks.persons import visible_joints
from engine.tracks.skeleton import BODY_BONES, HAND_BONES
from engine.tracks.track import FACE, HAND, LEFT_HAND, OTHER, RIGHT_HAND, Track

COLORS = {
    FACE: (255, 225, 60),
    LEFT_HAND: (90, 170, 255),
    RIGHT_HAND: (255, 110, 70),
    HAND: (235, 130, 255),
    OTHER: (200, 200, 200),
}
FONT, FRACTION_BITS = cv2.FONT_HERSHEY_SIMPLEX, 4


def caption(track: Track) -> str:
    return f"{track.label} {track.id}" + ("" if track.person is None else f", person {track.person}")


def draw_tracks(
    picture: np.ndarray, tracks: Sequence[Track], shape: tuple[int, ...], flipped: bool = False
) -> np.ndarray:
    """Draw on an RGB picture of any size; `shape` is the source frame's. Captions stay readable if `flipped`."""
    size, unit = np.array(picture.shape[1::-1]), max(min(picture.shape[:2]) / 480, 0.75)

    def placed(pixels: object) -> np.ndarray:
        places = (np.asarray(pixels) + 0.5) * size / shape[::-1] - 0.5
        return places * (-1, 1) + (size[0] - 1, 0) if flipped else places

    for track in tracks:
        color = COLORS[track.label]
        if track.body_px is not None:
            _draw_skeleton(picture, placed(_uncluttered(visible_joints(track), track)), BODY_BONES, color, unit)
        if track.landmarks_px is not None:
            lines: Any = np.rint(placed(track.landmarks_px) * 2**FRACTION_BITS).astype(np.int32)[FACE_CONTOURS]
            cv2.polylines(picture, lines, False, color, max(round(unit / 2), 1), cv2.LINE_AA, FRACTION_BITS)
        if track.joints_px is not None:
            _draw_skeleton(picture, placed(track.joints_px), HAND_BONES, color, unit)
    taken: list[np.ndarray] = []
    for track in tracks:
        if track.pixel:
            centre, color = placed(track.pixel), COLORS[track.label]
            cv2.circle(
                picture, _fixed(centre), _fixed(np.array(5 * unit)), color, round(unit), cv2.LINE_AA, FRACTION_BITS
            )
            own = track.landmarks_px if track.joints_px is None else track.joints_px
            lowest = centre[1] + 16 * unit if own is None else placed(own)[:, 1].max()
            _draw_caption(picture, caption(track), (centre[0], lowest + 6 * unit), color, unit, taken)
    return picture


def lines_in_space(tracks: Sequence[Track]) -> tuple[np.ndarray, np.ndarray]:
    """(L, 2, 3) metres and (L, 3) colours: the bones and the faces' contours."""
    ends, colors = [np.empty((0, 2, 3))], [np.empty((0, 3))]
    for track in tracks:
        for points, bones in (
            (track.joints, HAND_BONES),
            (None if track.body is None else _uncluttered(track.body, track), BODY_BONES),
            (track.landmarks, FACE_CONTOURS),
        ):
            if points is not None:
                ends.append(points[bones][np.isfinite(points[bones]).all(axis=(1, 2))])
                colors.append(np.tile(COLORS[track.label], (len(ends[-1]), 1)))
    return np.concatenate(ends), np.concatenate(colors)


def _uncluttered(body: np.ndarray, track: Track) -> np.ndarray:
    """Blank the body's rough hand and head joints, which would hide the fingers and the expression."""
    body = body.copy()
    body[WRISTS[1] + 1 : HIPS[0]] = np.nan
    if track.landmarks_px is not None:
        body[HEAD] = np.nan
    return body


def _fixed(places: np.ndarray) -> Any:
    return np.rint(places * 2**FRACTION_BITS).astype(int).tolist()


def _draw_skeleton(picture: np.ndarray, joints: np.ndarray, bones: np.ndarray, color: tuple, unit: float) -> None:
    is_known = np.isfinite(joints).all(axis=1)
    lines = np.array(_fixed(joints[bones[is_known[bones].all(axis=1)]]), np.int32)
    for shade, width in (((0, 0, 0), round(unit) + 1), (color, round(unit))):  # a dark rim sets it off any skin
        cv2.polylines(picture, list(lines), False, shade, width, cv2.LINE_AA, FRACTION_BITS)
    radius = _fixed(np.array(2 * unit))
    for joint in _fixed(joints[is_known]):
        cv2.circle(picture, joint, radius, color, cv2.FILLED, cv2.LINE_AA, FRACTION_BITS)


def _draw_caption(
    picture: np.ndarray, text: str, top_middle: tuple[float, float], color: tuple, unit: float, taken: list[np.ndarray]
) -> None:
    """Draw text on a dark box, inside the picture, and clear of the `taken` boxes if there is room."""
    (width, height), below = cv2.getTextSize(text, FONT, 0.45 * unit, round(unit))
    box = np.array([width + 4, height + below + 2])
    room = (picture.shape[1::-1] - box).clip(0)
    for rows in (0, 1, -1, 2, -2):
        corner = np.add(top_middle, (-box[0] / 2, rows * box[1])).clip(0, room).astype(int)
        if not any(((corner < other[1]) & (corner + box > other[0])).all() for other in taken):
            break
    taken.append(np.array([corner, corner + box]))
    (left, top), (right, bottom) = taken[-1].tolist()
    picture[top:bottom, left:right] //= 4
    cv2.putText(picture, text, (left + 2, top + height + 1), FONT, 0.45 * unit, color, round(unit), cv2.LINE_AA)

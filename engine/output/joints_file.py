"""joints.csv: a row for each joint of each hand and body in each frame."""

import csv
import math
from collections.abc import Iterator
from itertools import groupby, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np

from engine.core.files import reading, understood_as
from engine.core.rotations import quaternion_of
from engine.output.tables import whole
from engine.people.landmarks import ARMS
from engine.result import Result
from engine.tracks.persons import visible_joints
from engine.tracks.skeleton import BODY_JOINTS, HAND_JOINTS
from engine.tracks.track import FACE, Track

NAME = "joints.csv"
TRACK = "frame", "time_s", "track", "label", "person"
PLACE, NORMAL = ("u_px", "v_px", "relief_px", "x_m", "y_m", "z_m"), ("normal_x", "normal_y", "normal_z")
FIRST_COLUMNS = *TRACK, "joint", *PLACE, *NORMAL  # earlier releases have only these, and only arm joints
BODY = "visibility", "world_x_m", "world_y_m", "world_z_m"
HAND = "measured", "flexion_rad", "spread_rad", "rotation_x", "rotation_y", "rotation_z", "rotation_w"
COLUMNS = *FIRST_COLUMNS, *BODY, *HAND, "stamp_ns"
HAND_ROW = "%.2f,%.2f,%.2f,%.5f,%.5f,%.5f,%.3f,%.3f,%.3f,,,,,%d,%.4f,%.4f,%.4f,%.4f,%.4f,%.4f"
BODY_ROW = "%.2f,%.2f,,%.5f,%.5f,%.5f,,,,%.3f,%.4f,%.4f,%.4f,,,,,,,"


def joint_rows(number: int, result: Result) -> str:
    moment, rows = f"{number},{math.nan if result.time is None else result.time:.6f}", []
    for track in result.tracks:
        if track.joints_px is not None or track.body_px is not None:
            names, cells, values = _of_body(track) if track.label == FACE else _of_hand(track)
            row = f"{moment},{track.id},{track.label},{whole(track.person)},%s,{cells},{whole(result.stamp_ns)}\n"
            rows += [row % (name, *own) for name, own in zip(names, values.tolist(), strict=True)]
    return "".join(rows).replace("nan", "")


def _of_hand(track: Track) -> tuple[tuple[str, ...], str, np.ndarray]:
    """An angle is in the row of the joint that bends by it, and the rotation in the wrist's."""
    assert track.angles is not None and track.rotation is not None
    values = np.full((len(HAND_JOINTS), 16), np.nan)
    values[:, :2], values[:, 2], values[:, 3:6] = track.joints_px, track.relief_px, track.joints  # None becomes NaN
    values[:, 6:9], values[:, 9], values[0, 12:] = track.normal, track.measured, quaternion_of(track.rotation)
    fingers = values[1:].reshape(5, 4, -1)
    fingers[:, :3, 10], fingers[:, 0, 11] = track.angles[:, :3], track.angles[:, 3]
    return HAND_JOINTS, HAND_ROW, values


def _of_body(track: Track) -> tuple[tuple[str, ...], str, np.ndarray]:
    values = np.empty((len(BODY_JOINTS), 9))
    values[:, :2], values[:, 2:5] = visible_joints(track), track.body
    values[:, 5], values[:, 6:] = track.visibility, track.body_world
    return BODY_JOINTS, BODY_ROW, values


def read_joints(path: Path) -> Iterator[dict[int, dict[str, np.ndarray]]]:
    """Yield each frame's joint fields by track id, for drawing. After the last row, yields empty frames forever."""
    with reading(path), path.open(encoding="utf-8", newline="") as file, understood_as(path, "as the engine wrote it"):
        rows, number = csv.reader(file), 0
        if (header := tuple(next(rows, ()))) not in (COLUMNS, FIRST_COLUMNS):
            raise ValueError("its first line has changed. Run the source again")
        bodies = BODY_JOINTS if header == COLUMNS else tuple(BODY_JOINTS[at] for at in ARMS)
        complete = (row for row in rows if len(row) == len(header))
        for frame, own in groupby(complete, lambda row: int(row[0])):
            yield from repeat({}, frame - number)
            yield {int(track): _fields(list(joints), bodies) for track, joints in groupby(own, itemgetter(2))}
            number = frame + 1
    yield from repeat({})


def _fields(rows: list[list[str]], body_names: tuple[str, ...]) -> dict[str, np.ndarray]:
    frame, _, track, label, _ = rows[0][: len(TRACK)]
    if tuple(row[len(TRACK)] for row in rows) != (body_names if label == FACE else HAND_JOINTS):
        raise ValueError(f"track {track} lacks joints in frame {frame}. Run the source again")
    pixels = np.array([[float(text or "nan") for text in row[len(TRACK) + 1 :][:2]] for row in rows])
    if label != FACE:
        return {"joints_px": pixels}
    body = np.full((len(BODY_JOINTS), 2), np.nan)
    body[[BODY_JOINTS.index(name) for name in body_names]] = pixels
    return {"arms_px": body[ARMS], "body_px": body, "visibility": np.isfinite(body[:, 0]).astype(float)}

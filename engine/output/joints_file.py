"""joints.csv: a row for each joint of each hand and body in each frame."""

import csv
import math
from collections.abc import Iterator
from itertools import groupby, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np

from engine.core.files import reading, understood_as
from engine.people.landmarks import ARMS
from engine.tracks.persons import visible_joints
from engine.tracks.skeleton import BODY_JOINTS, HAND_JOINTS
from engine.tracks.track import FACE, Track

NAME = "joints.csv"
TRACK = "frame", "time_s", "track", "label", "person"
PLACE, NORMAL = ("u_px", "v_px", "relief_px", "x_m", "y_m", "z_m"), ("normal_x", "normal_y", "normal_z")
BODY = "visibility", "world_x_m", "world_y_m", "world_z_m"  # earlier releases lack these, and have only the arms
COLUMNS = *TRACK, "joint", *PLACE, *NORMAL, *BODY


def joint_rows(number: int, time: float | None, tracks: list[Track]) -> str:
    moment, rows = f"{number},{math.nan if time is None else time:.6f}", []
    for track in tracks:
        start = f"{moment},{track.id},{track.label},{'' if track.person is None else track.person},%s,%.2f,%.2f,"
        if track.joints_px is not None:
            row = start + "%.2f,%.5f,%.5f,%.5f" + ",{:.3f},{:.3f},{:.3f},,,,\n".format(*track.normal or [math.nan] * 3)
            values = np.empty((len(HAND_JOINTS), 6))
            values[:, :2], values[:, 2], values[:, 3:] = track.joints_px, track.relief_px, track.joints  # None is NaN
            rows += [row % (name, *own) for name, own in zip(HAND_JOINTS, values.tolist(), strict=True)]
        if track.body_px is not None:
            row, values = start + ",%.5f,%.5f,%.5f,,,,%.3f,%.4f,%.4f,%.4f\n", np.empty((len(BODY_JOINTS), 9))
            values[:, :2], values[:, 2:5] = visible_joints(track), track.body
            values[:, 5], values[:, 6:] = track.visibility, track.body_world
            rows += [row % (name, *own) for name, own in zip(BODY_JOINTS, values.tolist(), strict=True)]
    return "".join(rows).replace("nan", "")


def read_joints(path: Path) -> Iterator[dict[int, dict[str, np.ndarray]]]:
    """The fields that draw each track's joints, by its id, for every frame. It goes on with empty frames at the end."""
    with reading(path), path.open(encoding="utf-8", newline="") as file, understood_as(path, "as the engine wrote it"):
        rows, number = csv.reader(file), 0
        if (header := tuple(next(rows, ()))) not in (COLUMNS, COLUMNS[: -len(BODY)]):
            raise ValueError("its first line has changed. Run the source again")
        bodies = BODY_JOINTS if header == COLUMNS else tuple(BODY_JOINTS[at] for at in ARMS)
        whole = (row for row in rows if len(row) == len(header))
        for frame, own in groupby(whole, lambda row: int(row[0])):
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

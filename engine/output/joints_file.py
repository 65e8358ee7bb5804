"""joints.csv: a row for each joint of each hand and arm in each frame."""

import csv
import math
from collections.abc import Callable, Iterator
from itertools import groupby, repeat
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.core.files import append_whole, reading, understood_as, write_whole
from engine.tracks.skeleton import ARM_JOINTS, HAND_JOINTS
from engine.tracks.track import FACE, Track

NAME = "joints.csv"
TRACK = "frame", "time_s", "track", "label", "person"
PLACE, NORMAL = ("u_px", "v_px", "relief_px", "x_m", "y_m", "z_m"), ("normal_x", "normal_y", "normal_z")
COLUMNS = [*TRACK, "joint", *PLACE, *NORMAL]


class Limb(NamedTuple):
    """One track's joints in one frame: a hand's, or for a face its person's arms."""

    track: int
    label: str
    person: int | None
    places: np.ndarray  # (21 or 6, 3) column, row and relief in pixels; NaN where unknown


class JointsFile:
    def __init__(self, path: Path) -> None:
        write_whole(path, [",".join(COLUMNS).encode() + b"\n"])
        self._path = path

    def add(self, number: int, time: float | None, tracks: list[Track]) -> Callable[[], None]:
        """Returns what takes the rows back."""
        moment = f"{number},{math.nan if time is None else time:.6f}"
        return append_whole(self._path, "".join(_rows(moment, track) for track in tracks).replace("nan", "").encode())


def _rows(moment: str, track: Track) -> str:
    is_face = track.label == FACE
    names, pixels, metres = (
        (ARM_JOINTS, track.arms_px, track.arms) if is_face else (HAND_JOINTS, track.joints_px, track.joints)
    )
    if pixels is None:
        return ""
    places = np.full((len(names), len(PLACE)), np.nan)
    places[:, :2], places[:, 2], places[:, 3:] = pixels, track.relief_px, metres  # None becomes NaN
    start = f"{moment},{track.id},{track.label},{'' if track.person is None else track.person},"
    row = start + "%s,%.2f,%.2f,%.2f,%.5f,%.5f,%.5f" + ",{:.3f},{:.3f},{:.3f}\n".format(*track.normal or [math.nan] * 3)
    return "".join(row % (name, *place) for name, place in zip(names, places.tolist(), strict=True))


def read_joints(path: Path) -> Iterator[list[Limb]]:
    """Each frame's from 0 on, without end."""
    with reading(path), path.open(encoding="utf-8", newline="") as file, understood_as(path, "as the engine wrote it"):
        rows, number = csv.reader(file), 0
        if next(rows, None) != COLUMNS:
            raise ValueError("its first line has changed. Run the source again")
        whole = (row for row in rows if len(row) == len(COLUMNS))
        for frame, own in groupby(whole, lambda row: int(row[0])):
            yield from repeat([], frame - number)
            yield [_limb(list(joints)) for _, joints in groupby(own, itemgetter(2))]
            number = frame + 1
    yield from repeat([])


def _limb(rows: list[list[str]]) -> Limb:
    frame, _, track, label, person = rows[0][: len(TRACK)]
    if tuple(row[len(TRACK)] for row in rows) != (ARM_JOINTS if label == FACE else HAND_JOINTS):
        raise ValueError(f"track {track} lacks joints in frame {frame}. Run the source again")
    places = [[float(text or "nan") for text in row[len(TRACK) + 1 :][:3]] for row in rows]
    return Limb(int(track), label, int(person) if person else None, np.array(places))

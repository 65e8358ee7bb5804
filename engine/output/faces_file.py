"""faces.csv: the head's turn and the expression of each face that has landmarks, in each frame."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.output.tables import named_rows, number_in, whole
from engine.result import Result
from engine.tracks.track import Expression, Head

NAME = "faces.csv"
MEASURES = *(f"{angle}_rad" for angle in Head._fields), *Expression._fields
COLUMNS = "frame", "time_s", "track", "person", *MEASURES, "stamp_ns"
ROW = "%d,%.6f,%d,%d" + ",%.4f" * len(MEASURES) + ",%s\n"


class FaceSeries(NamedTuple):
    person: int
    frames: np.ndarray  # (N,)
    measures: np.ndarray  # (N, 9); NaN where a cell was emptied


def face_rows(number: int, result: Result) -> str:
    time, stamp = math.nan if result.time is None else result.time, whole(result.stamp_ns)
    rows = (
        ROW % (number, time, track.id, track.person, *track.head, *track.expression, stamp)
        for track in result.tracks
        if track.head and track.expression
    )
    return "".join(rows).replace("nan", "")


def read_faces(path: Path) -> list[FaceSeries]:
    """Read faces.csv, even after a spreadsheet has saved it again."""
    persons: dict[int, dict[int, list[float]]] = {}
    with named_rows(path, ("frame", "person", *MEASURES)) as rows:
        for frame, person, *measures in rows:
            if int(frame) in (own := persons.setdefault(int(person), {})):
                raise ValueError("it repeats a frame of its person")
            own[int(frame)] = list(map(number_in, measures))
    return [
        FaceSeries(person, np.array(sorted(own)), np.array([own[frame] for frame in sorted(own)]))
        for person, own in sorted(persons.items())
    ]

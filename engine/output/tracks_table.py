"""tracks.csv: a row for each track in each frame."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.output.tables import named_rows, number_in, whole
from engine.tracks.smoothing import NOMINAL_RATE, WINDOW, fit_all, pauses
from engine.tracks.track import LABELS, STATES, Track

NAME = "tracks.csv"
MEASURED = "frame", "time_s", "track", "label", "u_px", "v_px", "x_m", "y_m", "z_m", "state"
SMOOTHED = "u_smooth_px", "v_smooth_px", "x_smooth_m", "y_smooth_m", "z_smooth_m", "speed_px_s", "speed_m_s"
OPTIONAL = "person", "confidence", "shoulder_width_px", "shoulder_width_m", "repeat"  # earlier releases lack some
HEADER = ",".join((*MEASURED, *SMOOTHED, *OPTIONAL, "stamp_ns")) + "\n"
MEASURED_ROW = "%d,%.6f,%d,%s,%.2f,%.2f,%.5f,%.5f,%.5f,%s"
ROW = MEASURED_ROW + ",%.2f,%.2f,%.5f,%.5f,%.5f,%.2f,%.4f"
BATCH = 16  # frames that are smoothed together
FEWEST_AHEAD, MOST_AHEAD = 12, 2000  # pictures that a row waits for, however slow or fast the camera


def measured_rows(number: int, time: float | None, tracks: list[Track], is_repeat: bool, stamp_ns: int | None) -> str:
    """One frame's rows, with the smoothed columns empty."""
    time = math.nan if time is None else time
    row = MEASURED_ROW + "," * len(SMOOTHED)
    rows = (
        row % (number, time, track.id, track.label, *_place(track), track.state) + _ending(track, is_repeat, stamp_ns)
        for track in tracks
    )
    return "".join(rows).replace("nan", "")


def _ending(track: Track, is_repeat: bool, stamp_ns: int | None) -> str:
    widths = f"{track.shoulder_width_px or math.nan:.1f},{track.shoulder_width or math.nan:.4f}"
    return f",{whole(track.person)},{track.confidence:.2f},{widths},{is_repeat:d},{whole(stamp_ns)}\n"


def _place(track: Track) -> tuple[float, ...]:
    return *(track.pixel or [math.nan] * 2), *(track.position or [math.nan] * 3)


class _Entry(NamedTuple):
    number: int
    time: float
    tracks: list[Track]
    is_repeat: bool
    stamp_ns: int | None


class TrackRows:
    """Makes the rows as frames come. They lag a little, since smoothing also looks ahead."""

    def __init__(self) -> None:
        self._pictures: list[list[_Entry]] = []  # each one's frame, and those that repeat it
        self._done = 0  # leading pictures already written, kept only for smoothing

    def add(
        self, number: int, time: float | None, tracks: list[Track], is_repeat: bool = False, stamp_ns: int | None = None
    ) -> str:
        entry = _Entry(number, math.nan if time is None else time, tracks, is_repeat, stamp_ns)
        if is_repeat and self._pictures and tracks == self._pictures[-1][0].tracks:
            self._pictures[-1].append(entry)
            return ""
        self._pictures.append([entry])
        if len(self._pictures) % BATCH:
            return ""
        stop = self._window_before(len(self._pictures) - 1)
        return self._rows(stop) if stop > self._done else ""

    def _window_before(self, at: int) -> int:
        """The index of the latest picture whose smoothing window does not reach picture `at`."""
        first, time = at - FEWEST_AHEAD, self._pictures[at][0].time
        while first > max(at - MOST_AHEAD, 0) and 0 < time - self._pictures[first][0].time < 1.01 * WINDOW:
            first -= 1
        return max(first, 0)

    def finish(self) -> str:
        return self._rows(len(self._pictures)) if self._pictures else ""

    def _rows(self, stop: int) -> str:
        pictures, start = self._pictures, self._done
        times, slots, has_clock = _samples(pictures)
        places: dict[int, np.ndarray] = {}
        for slot, picture in zip(slots, pictures, strict=True):
            for track in picture[0].tracks:
                if track.id not in places:
                    places[track.id] = np.full((len(times), 5), np.nan)
                places[track.id][slot] = _place(track)
        numbers, first, end = {}, slots[start], slots[stop - 1] + 1
        for track_id, own in places.items():
            fits = [fit_all(times, part, start=first, stop=end) for part in (own[:, :2], own[:, 2:])]
            speeds = [np.linalg.norm(fit[1], axis=1) * (1 if has_clock else np.nan) for fit in fits]
            numbers[track_id] = np.column_stack([own[first:end], fits[0][0], fits[1][0], *speeds]).tolist()
        rows = []
        for slot, picture in zip(slots[start:stop], pictures[start:stop], strict=True):
            for number, time, tracks, is_repeat, stamp_ns in picture:
                for track in tracks:
                    values = numbers[track.id][slot - first]
                    row = ROW % (number, time, track.id, track.label, *values[:5], track.state, *values[5:])
                    rows.append(row + _ending(track, is_repeat, stamp_ns))
        dropped = self._window_before(stop) if stop < len(pictures) else stop
        self._done = stop - dropped
        del pictures[:dropped]
        return "".join(rows).replace("nan", "")


def _samples(pictures: list[list[_Entry]]) -> tuple[np.ndarray, list[int], bool]:
    """Sample times with a NaN in each pause, each picture's index among them, and whether the times are real."""
    frames = [entry for picture in pictures for entry in picture]
    times = np.array([entry.time for entry in frames])
    has_clock = not np.isnan(times).any()
    times = times if has_clock else np.arange(len(frames)) / NOMINAL_RATE
    firsts = np.cumsum([0, *map(len, pictures[:-1])])
    slots = np.arange(len(pictures)) + np.cumsum(np.r_[False, pauses(np.diff(times))])[firsts]
    sampled = np.full(slots[-1] + 1, np.nan)
    sampled[slots] = times[firsts]
    return sampled, slots.tolist(), has_clock


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One track's rows. What is not known is NaN."""

    id: int
    label: str  # its latest label
    frames: np.ndarray  # (N,)
    times: np.ndarray  # (N,) seconds
    pixels: np.ndarray  # (N, 2)
    positions: np.ndarray  # (N, 3) metres
    states: list[str]
    person: int | None = None  # its latest person
    confidences: np.ndarray | None = None  # (N,)
    shoulder_widths: np.ndarray | None = None  # (N, 2) pixels and metres
    repeats: np.ndarray | None = None  # (N,) bool: the row's frame only shows the last picture again


def read_trajectories(path: Path) -> list[Trajectory]:
    """Read tracks.csv, even as a spreadsheet saves it, with semicolons and decimal commas."""
    tracks: dict[int, dict[int, tuple[str, str, list[float]]]] = {}
    with named_rows(path, MEASURED, OPTIONAL) as rows:
        for row in rows:
            frame, time, track, label, *place, state = row[: len(MEASURED)]
            if label.lower() not in LABELS or state.lower() not in STATES:
                raise ValueError(f"{label!r} and {state!r} are not a label and a state")
            if int(frame) in (own := tracks.setdefault(int(track), {})):
                raise ValueError("it repeats a frame of its track")
            own[int(frame)] = label.lower(), state.lower(), list(map(number_in, (time, *place, *row[len(MEASURED) :])))
    trajectories = []
    for track_id, own in sorted(tracks.items()):
        frames = sorted(own)
        labels, states, values = zip(*(own[frame] for frame in frames), strict=True)
        table = np.array(values)
        persons = table[np.isfinite(table[:, 6]), 6]
        measured = np.array(frames), table[:, 0], table[:, 1:3], table[:, 3:6], list(states)
        person = int(persons[-1]) if len(persons) else None
        rest_of = table[:, 7], table[:, 8:10], table[:, 10] > 0
        trajectories.append(Trajectory(track_id, labels[-1], *measured, person, *rest_of))
    return trajectories

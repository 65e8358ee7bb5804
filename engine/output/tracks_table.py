"""tracks.csv: a row for each track in each frame."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.core.files import read_text
from engine.errors import InputError
from engine.tracks.smoothing import NOMINAL_RATE, WINDOW, fit_all
from engine.tracks.track import HAND, LABELS, OTHER, STATES, Track

NAME = "tracks.csv"
MEASURED = "frame", "time_s", "track", "label", "u_px", "v_px", "x_m", "y_m", "z_m", "state"
SMOOTHED = "u_smooth_px", "v_smooth_px", "x_smooth_m", "y_smooth_m", "z_smooth_m", "speed_px_s", "speed_m_s"
OPTIONAL = "person", "confidence", "shoulder_width_px", "shoulder_width_m"  # the first release has none of them
HEADER = ",".join((*MEASURED, *SMOOTHED, *OPTIONAL)) + "\n"
MEASURED_ROW = "%d,%.6f,%d,%s,%.2f,%.2f,%.5f,%.5f,%.5f,%s"
ROW = MEASURED_ROW + ",%.2f,%.2f,%.5f,%.5f,%.5f,%.2f,%.4f"
BATCH = 16  # frames that are smoothed together
FEWEST_AHEAD, MOST_AHEAD = 12, 2000  # frames that a row waits for: for its label, and however fast the camera


def measured_rows(number: int, time: float | None, tracks: list[Track]) -> str:
    """One frame's rows, with the smoothed columns empty."""
    time = math.nan if time is None else time
    row = MEASURED_ROW + "," * len(SMOOTHED)
    rows = (
        row % (number, time, track.id, track.label, *_place(track), track.state) + _ending(track) for track in tracks
    )
    return "".join(rows).replace("nan", "")


def _ending(track: Track) -> str:
    widths = f"{track.shoulder_width_px or math.nan:.1f},{track.shoulder_width or math.nan:.4f}"
    return f",{'' if track.person is None else track.person},{track.confidence:.2f},{widths}\n"


def _place(track: Track) -> tuple[float, ...]:
    return *(track.pixel or [math.nan] * 2), *(track.position or [math.nan] * 3)


class TrackRows:
    """Makes the rows as frames come. They lag a little, since smoothing also looks ahead."""

    def __init__(self) -> None:
        self._frames: list[tuple[int, float, list[Track]]] = []
        self._done = 0  # of those frames, kept only to look back on

    def add(self, number: int, time: float | None, tracks: list[Track]) -> str:
        self._frames.append((number, math.nan if time is None else time, tracks))
        if len(self._frames) % BATCH:
            return ""
        stop = self._window_before(len(self._frames) - 1)
        return self._rows(stop) if stop > self._done else ""

    def _window_before(self, at: int) -> int:
        """The latest frame that is too early for that one to have a say in its smoothing."""
        first, time = at - FEWEST_AHEAD, self._frames[at][1]
        while first > max(at - MOST_AHEAD, 0) and 0 < time - self._frames[first][1] < 1.01 * WINDOW:
            first -= 1
        return max(first, 0)

    def finish(self) -> str:
        return self._rows(len(self._frames))

    def _rows(self, stop: int) -> str:
        frames, start = self._frames, self._done
        times = np.array([time for _, time, _ in frames])
        has_clock = not np.isnan(times).any()
        times = times if has_clock else np.arange(len(frames)) / NOMINAL_RATE
        places: dict[int, np.ndarray] = {}
        labels = {}
        for at, (_, _, tracks) in enumerate(frames):
            for track in tracks:
                if track.id not in places:
                    places[track.id] = np.full((len(frames), 5), np.nan)
                places[track.id][at] = _place(track)
                labels[track.id] = track.label
        numbers = {}
        for track_id, own in places.items():
            fits = [fit_all(times, part, start=start, stop=stop) for part in (own[:, :2], own[:, 2:])]
            speeds = [np.linalg.norm(fit[1], axis=1) * (1 if has_clock else np.nan) for fit in fits]
            numbers[track_id] = np.column_stack([own[start:stop], fits[0][0], fits[1][0], *speeds]).tolist()
        rows = []
        for at, (number, time, tracks) in enumerate(frames[start:stop]):
            for track in tracks:
                # What a track turns out to be a moment later, it already was.
                label = labels[track.id] if track.label in (HAND, OTHER) and labels[track.id] != OTHER else track.label
                values = numbers[track.id][at]
                rows.append(
                    ROW % (number, time, track.id, label, *values[:5], track.state, *values[5:]) + _ending(track)
                )
        dropped = self._window_before(stop) if stop < len(frames) else stop
        self._done = stop - dropped
        del frames[:dropped]
        return "".join(rows).replace("nan", "")


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One track's rows. What is not known is NaN."""

    id: int
    label: str  # the last that it had
    frames: np.ndarray  # (N,)
    times: np.ndarray  # (N,) seconds
    pixels: np.ndarray  # (N, 2)
    positions: np.ndarray  # (N, 3) metres
    states: list[str]
    person: int | None = None  # the last that it had
    confidences: np.ndarray | None = None  # (N,)
    shoulder_widths: np.ndarray | None = None  # (N, 2) pixels and metres


def read_trajectories(path: Path) -> list[Trajectory]:
    """Also as a spreadsheet saves the file, with semicolons and decimal commas."""
    lines = read_text(path).splitlines()
    separator = next((mark for mark in ";\t" if mark in "".join(lines[:1])), ",")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    tracks: dict[int, dict[int, tuple[str, str, list[float]]]] = {}
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        if missing := [name for name in MEASURED if header.count(name) != 1]:
            raise ValueError(f"the first line must name each column once, such as {missing[0]}")
        columns = [header.index(name) for name in MEASURED]
        optional = [header.index(name) if name in header else len(header) for name in OPTIONAL]
        for row in rows:
            if not "".join(row).strip():
                continue
            if len(row) <= max(columns) or any(row[len(header) :]):
                raise ValueError(f"it has {len(row)} values, not {len(header)}")
            frame, time, track, label, *place, state = (row[column].strip() for column in columns)
            if label.lower() not in LABELS or state.lower() not in STATES:
                raise ValueError(f"{label!r} and {state!r} are not a label and a state")
            rest = [row[column].strip() if column < len(row) else "" for column in optional]
            numbers = [float(text.replace(",", ".") or "nan") for text in (time, *place, *rest)]
            if any(abs(value) > 1e12 for value in numbers) or int(frame) in tracks.setdefault(int(track), {}):
                raise ValueError("it repeats a frame of its track, or has an endless number")
            tracks[int(track)][int(frame)] = label.lower(), state.lower(), numbers
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Mend that line, or run the source again.") from error
    trajectories = []
    for track_id, own in sorted(tracks.items()):
        frames = sorted(own)
        labels, states, values = zip(*(own[frame] for frame in frames), strict=True)
        table = np.array(values)
        persons = table[np.isfinite(table[:, 6]), 6]
        measured = np.array(frames), table[:, 0], table[:, 1:3], table[:, 3:6], list(states)
        person = int(persons[-1]) if len(persons) else None
        trajectories.append(Trajectory(track_id, labels[-1], *measured, person, table[:, 7], table[:, 8:]))
    return trajectories

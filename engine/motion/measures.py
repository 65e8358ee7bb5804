"""How one hand moves: its path, speed, holds and movements, and the space that it uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from engine.output.tracks_table import Trajectory
from engine.tracks.smoothing import NOMINAL_RATE, fit_all, pauses
from engine.tracks.track import STATES

HOLD, MOVEMENT = "hold", "movement"
SHORTEST_HOLD, SHORTEST_MOVEMENT = 0.095, 0.065  # seconds: three frames and two, at 30 a second
JERK_WINDOW = 0.17  # seconds to each side; each derivative magnifies noise
LEAP, FIERCEST = 0.03, 50.0  # metres and m/s²: how far a real hand's step can differ from its neighbours


class Units(NamedTuple):
    length: str  # m or px
    time: str  # s, or frame where there is no clock
    hold_speed: float  # length units a second
    metre: float = 1.0  # length units to a metre; only roughly for pixels

    @property
    def tick(self) -> float:
        """Seconds to the unit of time."""
        return 1 if self.time == "s" else 1 / NOMINAL_RATE


class Phase(NamedTuple):
    kind: str
    start: float  # seconds
    end: float


def samples(track: Trajectory, units: Units) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N,) seconds and (N, D) places, one for each picture; and the times of the leaps.

    There is a gap at each leap, and wherever rows are missing or the recording pauses.
    """
    times, places = times_of(track, units), _places_of(track, units)
    stretches = np.cumsum(np.r_[False, (np.diff(track.frames) != 1) | pauses(np.diff(times))])
    kept = is_sample(track)
    times, places, is_next = times[kept], places[kept], np.diff(stretches[kept]) == 0
    leaps = _leaps(times, places / units.metre, is_next)
    cuts = np.flatnonzero(leaps | ~is_next) + 1
    with_cuts = np.insert(times, cuts, (times[cuts - 1] + times[cuts]) / 2)
    return with_cuts, np.insert(places, cuts, np.nan, axis=0), times[1:][leaps]


def times_of(track: Trajectory, units: Units) -> np.ndarray:
    """The track's times in seconds, at the nominal frame rate if there is no clock."""
    return track.times if units.time == "s" else track.frames * units.tick


def is_sample(track: Trajectory) -> np.ndarray:
    """Which rows are measurements. A repeated picture says nothing of where a hand was at its own time."""
    is_first = np.r_[True, np.diff(track.frames) != 1]
    return np.ones_like(is_first) if track.repeats is None else is_first | ~track.repeats


def _places_of(track: Trajectory, units: Units) -> np.ndarray:
    places = track.positions if units.length == "m" else track.pixels
    return np.where(np.isnan(places).any(axis=1, keepdims=True), np.nan, places)


def _leaps(times: np.ndarray, metres: np.ndarray, is_next: np.ndarray) -> np.ndarray:
    """Which steps jump to another hand, or back. They would pass for peaks of speed."""
    intervals = np.diff(times)[:, None]
    velocities = np.diff(metres, axis=0) / np.where((intervals > 0) & is_next[:, None], intervals, np.nan)
    padded = np.pad(velocities, [(2, 2), (0, 0)], constant_values=np.nan)
    around = np.sort([padded[at : at + len(velocities)] for at in range(5)], axis=0)
    known = np.isfinite(around).sum(axis=0, keepdims=True)
    usual = np.take_along_axis(around, np.concatenate([(known - 1) // 2, known // 2]), axis=0).mean(axis=0)
    surplus = np.linalg.norm((velocities - usual) * intervals, axis=1)
    return np.asarray(surplus > LEAP + FIERCEST * intervals[:, 0] ** 2)


@dataclass(eq=False)
class Motion:
    name: str
    track: Trajectory
    units: Units
    face: Trajectory | None
    person: int | None = None

    def __post_init__(self) -> None:
        self.times, measured, self.leaps = samples(self.track, self.units)
        self.is_measured = np.isfinite(_places_of(self.track, self.units)[:, 0])  # of each row
        self.places, velocities, accelerations, _ = fit_all(self.times, measured)
        jerks = fit_all(self.times, measured, JERK_WINDOW)[3]
        self.speeds, self._accelerations, self._jerks = np.linalg.norm([velocities, accelerations, jerks], axis=2)

    @cached_property
    def durations(self) -> np.ndarray:
        """(N,) the seconds that each sample stands for. One beside a gap has only its other side."""
        is_known = np.isfinite(self.places[:, 0])
        halves = np.diff(self.times).clip(0) * (is_known[1:] & is_known[:-1]) / 2
        return np.r_[0, halves] + np.r_[halves, 0]

    @cached_property
    def offsets(self) -> np.ndarray:
        """(N, D) positions relative to the face, which is interpolated over its gaps. Absolute if there is no face."""
        if self.face is None:
            return self.places
        times, places, _ = samples(self.face, self.units)
        places = fit_all(times, places)[0]
        known = ~np.isnan(places[:, 0])
        return self.places - np.column_stack([np.interp(self.times, times[known], axis) for axis in places[known].T])

    @cached_property
    def phases(self) -> list[Phase]:
        """Holds and movements, none spanning a gap. A brief pause or twitch is merged into the phase around it."""
        edges = np.r_[self.times[:1], (self.times[1:] + self.times[:-1]) / 2, self.times[-1:]]
        phases: list[Phase] = []
        for first, stop in _runs(~np.isnan(self.speeds)):
            spans, moving = edges[first : stop + 1], self.speeds[first:stop] >= self.units.hold_speed
            for value, shortest in ((False, SHORTEST_HOLD), (True, SHORTEST_MOVEMENT)):
                for start, end in _runs(moving == value):
                    if spans[end] - spans[start] < shortest and end - start < len(moving):
                        moving[start:end] = not value
            for kind, frames in ((MOVEMENT, moving), (HOLD, ~moving)):
                phases += [Phase(kind, float(spans[start]), float(spans[end])) for start, end in _runs(frames)]
        return sorted(phases, key=lambda phase: phase.start)

    def summary(self) -> dict[str, Any]:
        tick, states = self.units.tick, self.track.states
        fields: dict[str, Any] = {"name": self.name, "track": self.track.id, "label": self.track.label}
        fields |= {
            "person": self.person,
            "frames_measured": int(self.is_measured.sum()),
            "leaps": len(self.leaps),
        }
        fields |= {f"frames_{state}": states.count(state) for state in STATES}
        fields["path_length"] = float(np.nansum(np.linalg.norm(np.diff(self.places, axis=0), axis=1)))
        rates = {"speed": self.speeds, "acceleration": self._accelerations, "jerk": self._jerks}
        for order, (name, values) in enumerate(rates.items(), 1):
            known, weights = values[~np.isnan(values)] * tick**order, self.durations[~np.isnan(values)]
            fields[f"peak_{name}"] = float(known.max()) if len(known) else None
            fields[f"mean_{name}"] = float(np.average(known, weights=weights)) if len(known) else None
        for kind in (HOLD, MOVEMENT):
            lengths = [(phase.end - phase.start) / tick for phase in self.phases if phase.kind == kind]
            fields |= {f"{kind}s": len(lengths), f"{kind}_time": float(sum(lengths))}
        return fields | envelope(self.offsets)


def _runs(flags: np.ndarray) -> list[list[int]]:
    """The start and end of each stretch of true values."""
    return list(np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist())


def hull_of(offsets: np.ndarray) -> Any:
    """The convex hull of the known rows; None if they are too few, or flat."""
    known = offsets[~np.isnan(offsets[:, 0])]
    try:
        return ConvexHull(known) if len(known) > offsets.shape[1] else None
    except QhullError:
        return None


def envelope(offsets: np.ndarray) -> dict[str, float | None]:
    known, hull = offsets[~np.isnan(offsets[:, 0])], hull_of(offsets)
    fields: dict[str, float | None] = {}
    for axis, values in zip("xyz", known.T, strict=False):
        for name, measure in (("min", np.min), ("max", np.max), ("extent", np.ptp)):
            fields[f"{axis}_{name}"] = float(measure(values)) if len(values) else None
    return fields | {"hull_volume" if offsets.shape[1] == 3 else "hull_area": float(hull.volume) if hull else 0.0}

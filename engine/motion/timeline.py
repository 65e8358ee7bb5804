"""When a recording's frames were taken, and how long each one counts."""

from collections.abc import Sequence

import numpy as np

from engine.tracks.smoothing import NOMINAL_RATE, pauses

MOST_NAMED = 3  # stretches or moments in one warning


class Timeline:
    """Rising `frames`, perhaps with gaps, and their `times` in seconds, which are nominal without `has_clock`."""

    def __init__(self, frames: np.ndarray, times: np.ndarray, has_clock: bool = True) -> None:
        self.frames, self.times, self._has_clock = frames, times, has_clock
        counts = np.diff(frames)
        steps = np.diff(times) / counts
        self.usual = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1 / NOMINAL_RATE
        self.pauses = pauses(steps) & (counts == 1)  # after each frame but the last
        self._durations = np.r_[np.where((steps > 0) & ~self.pauses, steps, self.usual), self.usual]
        self.seconds = float(np.where(steps > 0, np.diff(times), counts * self.usual).sum() + self.usual)

    @classmethod
    def of_take(cls, known: dict[int, float], count: int, has_clock: bool) -> "Timeline":
        """Frames at either end whose times are not known are taken to come at the usual rate."""
        known = known or {0: 0.0}
        first, last = min(known), max(known)
        usual = cls._of(known, has_clock).usual
        ends = {0: known[first] - first * usual, max(count - 1, last): known[last] + max(count - 1 - last, 0) * usual}
        return cls._of(ends | known, has_clock)

    @classmethod
    def _of(cls, known: dict[int, float], has_clock: bool) -> "Timeline":
        frames = sorted(known)
        return cls(np.array(frames), np.array([known[frame] for frame in frames], float), has_clock)

    def seconds_of(self, frames: np.ndarray) -> float:
        """A frame lasts until the next, unless the recording pauses there."""
        return float(self._durations[np.searchsorted(self.frames, frames)].sum())

    def paused(self) -> str:
        """The recording's pauses, as text; empty if there are none."""
        return self._spans(np.column_stack([self.times[:-1], self.times[1:]])[self.pauses])

    def during(self, frames: np.ndarray) -> str:
        """The time spans that these frames cover, as text."""
        at = np.searchsorted(self.frames, frames)
        ends = np.flatnonzero((np.diff(frames) != 1) | self.pauses[at[:-1]])
        firsts, lasts = at[np.r_[0, ends + 1]], at[np.r_[ends, -1]]
        return self._spans(np.column_stack([self.times[firsts], self.times[lasts] + self._durations[lasts]]))

    def at(self, times: Sequence[float] | np.ndarray) -> str:
        return "at " + self._listed([self._moment(time) for time in times[:MOST_NAMED]], len(times))

    def length(self, seconds: float) -> str:
        return f"{seconds:.1f} s" if self._has_clock else f"{round(seconds * NOMINAL_RATE)} frames"

    def _spans(self, spans: np.ndarray) -> str:
        longest = spans[np.sort(np.argsort(spans[:, 0] - spans[:, 1], kind="stable")[:MOST_NAMED])]
        return self._listed(
            [f"from {self._moment(start)} to {self._moment(end)}" for start, end in longest], len(spans)
        )

    def _moment(self, time: float) -> str:
        return f"{time:.2f} s" if self._has_clock else f"frame {round(time * NOMINAL_RATE)}"

    @staticmethod
    def _listed(named: list[str], count: int) -> str:
        rest = count - len(named)
        named = named + [f"{rest} more time{'s' * (rest > 1)}"] * (rest > 0)
        return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))

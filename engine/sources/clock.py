"""Frame times from stamps that cannot be trusted to rise."""


def as_stamp(seconds: float | None) -> int | None:
    """Seconds as nanoseconds, rounded to the microsecond, which is all that a float holds of Unix time."""
    return None if seconds is None or seconds < 0 else 1000 * round(1e6 * seconds)


class RisingClock:
    """Counts seconds from the first frame. `step` is the usual time between frames."""

    def __init__(self, step: float) -> None:
        self._step, self._start = step, 0.0
        self._last: float | None = None

    def time(self, stamp: float | None) -> float:
        """A stamp that is missing or repeated gives one step more. After a jump back, times go on from there."""
        if self._last is None:
            self._start, self._last = stamp or 0, 0.0
        elif stamp is not None and stamp - self._start > self._last + 1e-6:
            self._last = float(stamp - self._start)
        else:
            self._last += self._step
            if stamp is not None and stamp - self._start < self._last - 1.5 * self._step:
                self._start = stamp - self._last
        return self._last

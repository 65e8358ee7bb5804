"""How long frames are held back, so that later ones can have a say in their results."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from engine.core.checks import check_number
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.core.frame import Frame

LOOKAHEAD = 1.0  # seconds
MOST_BYTES, BESIDE_A_FRAME = 512 << 20, 1 << 20  # limit for all held frames, and the overhead of each
UNTIMED_STEP, SHORTEST_STEP, ROUNDING = 1 / 30, 1e-4, 1e-6  # seconds


class Clock:
    """Seconds that always run forward. Frames without times, or out of order, count as 30 a second."""

    def __init__(self) -> None:
        self._now = 0.0
        self._last: float | None = None

    def tick(self, time: float | None) -> float:
        last, self._last = self._last, time
        self._now += UNTIMED_STEP if time is None or last is None or time <= last else max(time - last, SHORTEST_STEP)
        return self._now


class Held[Item](deque[tuple[Item, float, int]]):
    """Items with their frames' times and bytes, oldest first."""

    def count_due(self, time: float, frame: Frame, lookahead: float, or_with_it: bool) -> int:
        """How many of the oldest items are too old to wait for this frame, or must make room for it."""
        excess = bytes_of(frame) + sum(size for _, _, size in self) - MOST_BYTES
        for count, (_, then, size) in enumerate(self):
            if excess <= 0 and time - then < lookahead + (-ROUNDING if or_with_it else ROUNDING):
                return count
            excess -= size
        return len(self)

    def is_due(self, lookahead: float) -> bool:
        return bool(self) and self[-1][1] - self[0][1] >= lookahead - ROUNDING


def check_lookahead(seconds: float) -> None:
    check_number("lookahead", seconds)
    if seconds < 0:
        raise InputError(f"lookahead must be 0 or more seconds, not {seconds!r}.")


def until_failure[Item](items: Iterable[Item]) -> Iterator[Item | BaseException]:
    """Yield the items, and then the exception that ended them early, if any."""
    try:
        for item in items:  # noqa: UP028, since `yield from` would close the caller's own generator
            yield item
    except (Exception, KeyboardInterrupt) as error:
        yield error


def bytes_of(frame: Frame) -> int:
    """The memory that a held frame takes. A frame on a GPU counts twice, since it is also copied to the host."""
    arrays = sum(array.nbytes for array in (frame.color, frame.depth, frame.mask) if array is not None)
    return (1 + frame.is_on_device) * arrays + BESIDE_A_FRAME

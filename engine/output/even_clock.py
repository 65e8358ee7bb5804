"""Resampling frames to a constant rate, for formats without timestamps."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from engine.tracks.smoothing import NOMINAL_RATE

IN_STEP = 0.1  # seconds by which a picture may play early or late
NEAR = 0.75  # steps within which a picture fills a frame, so that jitter leaves no holes
MOST_FRAMES, MOST_STRETCH = 100_000, 10  # beyond both, a gap is taken for a jump of the clock


class EvenClock(NamedTuple):
    rate: float
    frames: int
    start: float | None = None  # only if the pictures are resampled
    is_in_step: bool = True

    @classmethod
    def of(cls, times: Callable[[], Iterable[float]]) -> "EvenClock":
        """Fit a clock to timestamps (NaN if unknown). `times` is called once a pass, so none is kept in memory."""
        count, first, last, is_ordered = 0, math.nan, -math.inf, True
        for count, time in enumerate(times(), 1):
            first, last, is_ordered = time if count == 1 else first, time, is_ordered and time >= last
        if count < 2 or not (rate := _usual_rate(times())):
            return cls(NOMINAL_RATE, count)
        step = (last - first) / (count - 1)
        if step > 0 and all(abs(first + at * step - time) <= IN_STEP for at, time in enumerate(times())):
            return cls(1 / step, count)
        if not is_ordered or (last - first) * rate > max(MOST_FRAMES, MOST_STRETCH * count):
            return cls(rate, count, is_in_step=False)
        return cls(rate, round((last - first) * rate) + 1, first)

    def sampled[Item](self, pictures: Iterator[tuple[float, Item]], gap: Item) -> Iterator[Item]:
        """For each output frame, the picture nearest in time, or `gap` if none is near."""
        if self.start is None:
            yield from (item for _, item in pictures)
            return
        current, coming = next(pictures), next(pictures, None)
        for at in range(self.frames):
            time = self.start + at / self.rate
            while coming and abs(coming[0] - time) <= abs(current[0] - time):
                current, coming = coming, next(pictures, None)
            yield current[1] if abs(current[0] - time) <= min(NEAR / self.rate, IN_STEP) else gap


def _usual_rate(times: Iterable[float]) -> float:
    """The rate from the mean of the steps near the median, since stamps are often rounded. 0 if time stands still."""
    counts, seconds = Counter[int](), dict[int, float]()
    for step in (later - earlier for earlier, later in pairwise(times) if later > earlier):
        counts[size := round(20 * math.log(step))] += 1
        seconds[size] = seconds.get(size, 0.0) + step
    passed = 0
    for median in sorted(counts):
        if 2 * (passed := passed + counts[median]) >= counts.total():
            near = [size for size in counts if abs(size - median) <= 8]
            return sum(counts[size] for size in near) / sum(seconds[size] for size in near)
    return 0.0

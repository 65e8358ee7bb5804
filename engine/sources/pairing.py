"""Which depth picture belongs to which colour picture: by number or by time, never by position."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError

SAME_MOMENT = 0.02  # seconds; streams that run free at 30 Hz are up to half a frame apart
# Words that name a picture's stream and not its moment.
STREAM_WORDS = re.compile(r"[-_.]c\d$|depth|colou?r|rgb|(^|[-_.])d($|[-_.])", re.IGNORECASE)
# Seconds with a fraction, or milli-, micro- or nanoseconds since 1970.
TIMESTAMP = re.compile(r"\D*?(?:(\d+\.\d{2,})|(1\d{9})(\d{3}|\d{6}|\d{9}))\D*")
MOST_WAITING = 90  # pictures of one stream, while those of the other are late
RESTART = 0.5  # seconds; stamps that go back by more belong to a clock that has started again

Label = Callable[[Path], str]  # the part of a picture's path that tells its moment
STEM: Label = attrgetter("stem")
Timed = tuple[float, Path]
Key = tuple[tuple[int, ...], str]


class Shot(NamedTuple):
    """The files of one frame."""

    color: Path
    depth: Path | None
    time: float | None = None
    stamp_ns: int | None = None


class Arrival[Item](NamedTuple):
    is_depth: bool
    stamp: float  # seconds
    picture: Item


class StreamPairing[Item]:
    """Pairs the pictures of a file that is read once, each with the nearest in time of the other stream."""

    def __init__(self, tolerance: float) -> None:
        self.unpaired, self._tolerance = 0, tolerance
        self._queues: tuple[list[Arrival[Item]], ...] = [], []

    def pairs(self, arrivals: Iterable[Arrival[Item]]) -> Iterator[tuple[float, Item, Item]]:
        """Yield (colour stamp, colour, depth) for each pair."""
        latest = [-float("inf")] * 2
        try:
            for arrival in arrivals:
                if arrival.stamp < latest[arrival.is_depth] - RESTART:
                    yield from self._finish()
                    latest = [-float("inf")] * 2
                latest[arrival.is_depth] = arrival.stamp
                insort(queue := self._queues[arrival.is_depth], arrival, key=attrgetter("stamp"))
                yield from self._settled(False)
                if len(queue) > MOST_WAITING:
                    yield from self._settled(True)
                    self._drop(queue, len(queue) - MOST_WAITING)
        except InputError:  # the pictures before the fault still count
            yield from self._finish()
            raise
        yield from self._finish()

    def _settled(self, is_final: bool) -> Iterator[tuple[float, Item, Item]]:
        colors, depths = self._queues
        while colors and depths:
            earlier, later = sorted(self._queues, key=lambda queue: queue[0].stamp)
            gap = later[0].stamp - earlier[0].stamp
            if gap > self._tolerance or (len(earlier) > 1 and abs(earlier[1].stamp - later[0].stamp) < gap):
                self._drop(earlier, 1)
            elif len(earlier) > 1 or not gap or is_final:
                yield colors[0].stamp, colors.pop(0).picture, depths.pop(0).picture
            else:  # a nearer partner may still come
                return

    def _finish(self) -> Iterator[tuple[float, Item, Item]]:
        yield from self._settled(True)
        for queue in self._queues:
            self._drop(queue, len(queue))

    def _drop(self, queue: list[Arrival[Item]], count: int) -> None:
        self.unpaired += max(count, 0)
        del queue[: max(count, 0)]


def time_in(name: str) -> float | None:
    match = TIMESTAMP.fullmatch(STREAM_WORDS.sub(" ", name))
    return match and float(match[1] or f"{match[2]}.{match[3]}")


def timed(paths: Sequence[Path], label: Label = STEM) -> list[Timed] | None:
    """The pictures with the times in their names, if all have one."""
    found = [(time, path) for path in paths if (time := time_in(label(path))) is not None]
    return found if len(found) == len(paths) else None


def pair_by_time(colors: Sequence[Timed], depths: Sequence[Timed]) -> list[Shot]:
    """The closest pairs choose first, and no picture is used twice."""
    colors, depths = sorted(colors), sorted(depths)
    times = [time for time, _ in depths]
    near = [
        (abs(times[depth] - time), color, depth)
        for color, (time, _) in enumerate(colors)
        for depth in range(bisect_left(times, time - SAME_MOMENT), bisect_right(times, time + SAME_MOMENT))
    ]
    partners: dict[int, int] = {}
    taken = set()
    for _, color, depth in sorted(near):
        if color not in partners and depth not in taken:
            partners[color] = depth
            taken.add(depth)
    return [Shot(colors[color][1], depths[depth][1], colors[color][0]) for color, depth in sorted(partners.items())]


def pair_by_number(colors: Sequence[Path], depths: Sequence[Path], label: Label = STEM) -> list[Shot]:
    color_of, depth_of = _by_moment(colors, "colour", label), _by_moment(depths, "depth", label)
    return [Shot(color_of[key], depth_of[key]) for key in sorted(color_of.keys() & depth_of.keys())]


def frame_numbers(paths: Sequence[Path]) -> list[int]:
    """The one number that rises through these names, so that a missing frame leaves a gap; else their ranks."""
    numbers = [_moment(path.stem)[0] for path in paths]
    if len(set(map(len, numbers))) == 1:
        varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
        if len(varying) == 1 and sorted(set(varying[0])) == list(varying[0]):
            return list(varying[0])
    return list(range(len(paths)))


def _by_moment(paths: Sequence[Path], stream: str, label: Label) -> dict[Key, Path]:
    found: dict[Key, Path] = {}
    for path in paths:
        if (other := found.setdefault(_moment(label(path)), path)) != path:
            raise InputError(
                f"{other} and {path} both look like the {stream} picture of one "
                "frame. Say which pictures are which, as with --color '*.jpg' --depth '*.png'."
            )
    return found


def _moment(stem: str) -> Key:
    """A name's numbers, or what is left of a name that has none."""
    stem = re.sub(r"[-_. ]", " ", STREAM_WORDS.sub(" ", stem))
    numbers = tuple(int(digits) for digits in re.findall(r"\d+", stem))
    return numbers, "" if numbers else stem.strip().lower()

"""A bag as a stream of frames."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from engine.core.files import blaming
from engine.core.frame import Frame
from engine.errors import InputError
from engine.sources.clock import RisingClock
from engine.sources.images import list_pictures
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.pairing import SAME_MOMENT, Arrival, StreamPairing
from engine.sources.ros.bag import PART_SUFFIXES, Bag, opened_bag
from engine.sources.ros.geometry import bag_geometry
from engine.sources.ros.pictures import color_of, depth_of
from engine.sources.ros.topics import choose_topics
from engine.sources.source import PacketFile

LONGEST_LAG = 0.05  # seconds between partners, however slow the streams are


class RosBag(PacketFile):
    def __init__(self, bag: Bag, given: Overrides) -> None:
        self.name, self._path = str(bag.path), bag.path
        color, depth = choose_topics(bag, given.color_topic, given.depth_topic)
        self._topics = [topic.name for topic in (color, depth) if topic]
        self._lens = bag_geometry(bag, color, depth, given)
        self.calibration = self._lens.origin if self._lens else None
        self.depth_scale = self._lens.exact_scale if self._lens and depth else None
        self._is_unstamped = any(_has_no_stamps(bag, topic) for topic in self._topics)
        counts = [bag.count(topic) for topic in self._topics]
        self.length, self._step = min(counts), max(bag.seconds / max(max(counts) - 1, 1), 1e-3)

    def own_files(self) -> list[Path]:
        return list_pictures(self._path, True, PART_SUFFIXES) if self._path.is_dir() else [self._path]

    def _jobs(self) -> Generator[Callable[[], Frame], None, None]:
        # Streams that run free are up to half a frame apart.
        pairing, clock = (
            StreamPairing[Any](min(max(0.55 * self._step, SAME_MOMENT), LONGEST_LAG)),
            RisingClock(self._step),
        )
        firsts: dict[bool, float] = {}
        is_empty = True
        with opened_bag(self._path) as bag:
            arrivals = self._arrivals(bag, firsts)
            alone = ((arrival.stamp, arrival.picture, None) for arrival in arrivals)
            for stamp, color, depth in pairing.pairs(arrivals) if len(self._topics) == 2 else alone:
                self.dropped, is_empty = pairing.unpaired, False
                yield partial(self._frame, color, depth, clock.time(stamp))
        self.dropped = pairing.unpaired
        if is_empty:
            raise InputError(
                f"In {self.name} no pictures of {' and '.join(self._topics)} share a moment: their header stamps "
                f"start {max(firsts.values(), default=0) - min(firsts.values(), default=0):.3f} s apart. Record both "
                f"on one clock, or add --depth-topic {NO_DEPTH} to read colour alone."
            )

    def _arrivals(self, bag: Bag, firsts: dict[bool, float]) -> Iterator[Arrival[Any]]:
        """Stamps count from the first one, since a float cannot hold nanoseconds since 1970."""
        epoch = None
        for topic, recorded, message in bag.messages(self._topics):
            stamp = recorded if self._is_unstamped else _stamp(message)
            epoch = stamp if epoch is None else epoch
            arrival = Arrival(topic != self._topics[0], (stamp - epoch) / 1e9, message)
            firsts.setdefault(arrival.is_depth, arrival.stamp)
            yield arrival

    def _frame(self, color: Any, depth: Any, time: float) -> Frame:
        with blaming(f"{self.name}, at {time:.2f} s"):
            if self._lens is None:
                return Frame(color_of(color), time=time)
            return self._lens.frame(color_of(color), depth and depth_of(depth), time)


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def _has_no_stamps(bag: Bag, topic: str) -> bool:
    """Some publishers leave them empty. A simulator's clock starts at 0, so the first does not tell."""
    return not any(_stamp(message) for _, _, message in islice(bag.messages([topic]), 2))

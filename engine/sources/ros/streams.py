"""From a bag's or a live graph's messages to frames."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from engine.core.files import blaming
from engine.core.frame import Frame
from engine.errors import InputError
from engine.sources.clock import RisingClock
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.pairing import SAME_MOMENT, Arrival, StreamPairing
from engine.sources.ros.bag import Message, Topics
from engine.sources.ros.geometry import bag_geometry
from engine.sources.ros.pictures import color_of, depth_of
from engine.sources.ros.topics import choose_topics

LONGEST_LAG = 0.05  # seconds between partners, however slow the streams are


class Streams:
    """The colour topic, and the depth topic if there is one."""

    def __init__(self, graph: Topics, given: Overrides) -> None:
        color, depth = choose_topics(graph, given.color_topic, given.depth_topic)
        self._name, self.frame_id = graph.name, color.frame
        self.topics = [topic.name for topic in (color, depth) if topic]
        self._lens = lens = bag_geometry(graph, color, depth, given)
        self.calibration, self.depth_scale = lens.origin if lens else None, lens.exact_scale if lens and depth else None
        self._is_unstamped = any(_has_no_stamps(graph, topic) for topic in self.topics)
        self._pairing, self._firsts = StreamPairing[Any](0), dict[bool, float]()

    @property
    def unpaired(self) -> int:
        return self._pairing.unpaired

    def shots(self, messages: Iterable[Message], step: float) -> Iterator[tuple[float, Callable[[float], Frame]]]:
        """Yield each frame's time and a function that builds the frame. `step` is the usual time between frames."""
        # Streams that run free are up to half a frame apart.
        self._pairing, clock = StreamPairing(min(max(0.55 * step, SAME_MOMENT), LONGEST_LAG)), RisingClock(step)
        arrivals = self._arrivals(messages)
        alone = ((arrival.stamp, arrival.picture, None) for arrival in arrivals)
        for stamp, color, depth in self._pairing.pairs(arrivals) if len(self.topics) == 2 else alone:
            yield clock.time(stamp), partial(self._frame, color[0], color[1], depth and depth[0])

    def unmatched(self) -> InputError:
        gap = max(self._firsts.values(), default=0) - min(self._firsts.values(), default=0)
        return InputError(
            f"In {self._name} no pictures of {' and '.join(self.topics)} share a moment: their header stamps "
            f"start {gap:.3f} s apart. Record both on one clock, or add --depth-topic {NO_DEPTH} to read colour alone."
        )

    def _arrivals(self, messages: Iterable[Message]) -> Iterator[Arrival[Any]]:
        """Stamps count from the first one, since a float cannot hold nanoseconds since 1970."""
        epoch = None
        for topic, received, message in messages:
            stamp = received if self._is_unstamped else _stamp(message)
            epoch = stamp if epoch is None else epoch
            arrival = Arrival(topic != self.topics[0], (stamp - epoch) / 1e9, (message, stamp))
            self._firsts.setdefault(arrival.is_depth, arrival.stamp)
            yield arrival

    def _frame(self, color: Any, stamp: int, depth: Any, time: float) -> Frame:
        with blaming(f"{self._name}, at {time:.2f} s"):
            if self._lens is None:
                return Frame(color_of(color), time=time, stamp_ns=stamp)
            return self._lens.frame(color_of(color), depth and depth_of(depth), time).stamped(stamp)


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def _has_no_stamps(graph: Topics, topic: str) -> bool:
    """Whether a topic's header stamps are empty. Two are checked, since a simulator's clock starts at 0."""
    return not any(_stamp(message) for _, _, message in islice(graph.messages([topic]), 2))

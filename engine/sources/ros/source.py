"""A bag as a stream of frames."""

from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

from engine.core.frame import Frame
from engine.sources.images import list_pictures
from engine.sources.overrides import Overrides
from engine.sources.ros.bag import PART_SUFFIXES, Bag, opened_bag
from engine.sources.ros.streams import Streams
from engine.sources.source import PacketFile


class RosBag(PacketFile):
    def __init__(self, bag: Bag, given: Overrides) -> None:
        self.name, self._path = bag.name, bag.path
        self._streams = streams = Streams(bag, given)
        self.calibration, self.depth_scale, self.frame_id = streams.calibration, streams.depth_scale, streams.frame_id
        counts = [bag.count(topic) for topic in streams.topics]
        self.length, self._step = min(counts), max(bag.seconds / max(max(counts) - 1, 1), 1e-3)

    def own_files(self) -> list[Path]:
        return list_pictures(self._path, True, PART_SUFFIXES) if self._path.is_dir() else [self._path]

    def _jobs(self) -> Generator[Callable[[], Frame], None, None]:
        streams, is_empty = self._streams, True
        with opened_bag(self._path) as bag:
            for time, make_frame in streams.shots(bag.messages(streams.topics), self._step):
                self.dropped, is_empty = streams.unpaired, False
                yield partial(make_frame, time)
        self.dropped = streams.unpaired
        if is_empty:
            raise streams.unmatched()

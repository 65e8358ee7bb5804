"""What all sources share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from engine.core.concurrency import prefetched, read_ahead
from engine.core.frame import Frame

log = logging.getLogger(__name__)


class Source(ABC):
    """A context manager that yields frames."""

    name: str
    is_live = False
    has_pictures = True
    length: int | None = None  # frames, where that is known beforehand
    calibration: str | None = None  # where the geometry comes from
    frame_id = ""  # of its camera, as ROS names it
    warnings: tuple[str, ...] = ()  # about input that was skipped or assumed; a run records them
    dropped: int = 0  # frames that were not handed over
    depth_scale: float | None = None  # units to the metre in which 16 bits hold every depth exactly
    threads: int = 1  # with more than one, files are read ahead
    arguments: dict[str, Any] | None = None  # of `open_source`, to open the same files again

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def files(self) -> list[Path]:
        """Every file that the frames depend on."""
        given = (self.arguments or {}).get("calibration")
        return [*self.own_files(), *([Path(given)] if given else [])]

    def own_files(self) -> list[Path]:
        """The source's files, without a calibration that the user gave."""
        return [Path(self.arguments["path"])] if self.arguments and self.arguments["path"] else []

    def _warn(self, message: str) -> None:
        self.warnings += (message,)
        log.warning(message)

    @cached_property
    def _held(self) -> ExitStack:
        return ExitStack()

    def _closing[Item](self, items: Generator[Item, None, None]) -> Iterator[Item]:
        self._held.callback(items.close)
        return items

    def _results(self, jobs: Iterator[Callable[[], Frame]]) -> Iterator[Frame]:
        if self.threads == 1 or self.length == 1:
            return (job() for job in jobs)
        return self._closing(read_ahead(jobs, self.threads - 1, lambda frame: 7 * frame.color.size // 3))

    def close(self) -> None:
        """Release the device, files and threads."""
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class OwnFrames(Source):
    """A caller's own iterable of frames, as a source."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self.name, self._frames = type(frames).__name__, frames

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)


class PictureFiles(Source):
    """Frames that can be decoded in any order."""

    @abstractmethod
    def _jobs(self) -> Iterator[Callable[[], Frame]]: ...

    def __iter__(self) -> Iterator[Frame]:
        return self._results(self._jobs())


class StreamFile(Source):
    """Frames that are decoded one after the other."""

    @abstractmethod
    def _frames(self) -> Generator[Frame, None, None]: ...

    def __iter__(self) -> Iterator[Frame]:
        frames = self._closing(self._frames())
        return frames if self.threads == 1 else self._closing(prefetched(frames))


class PacketFile(Source):
    """Frames whose bytes are read one after the other, and can then be decoded in any order."""

    @abstractmethod
    def _jobs(self) -> Generator[Callable[[], Frame], None, None]: ...

    def __iter__(self) -> Iterator[Frame]:
        jobs = self._closing(self._jobs())
        return self._results(jobs if self.threads == 1 else self._closing(prefetched(jobs)))

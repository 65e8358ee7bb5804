"""A video file, as a player shows it."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from engine.core.checks import check_image_size
from engine.core.files import blaming
from engine.core.frame import Frame
from engine.errors import InputError
from engine.sources.clock import RisingClock
from engine.sources.color_tags import as_srgb
from engine.sources.containers import damaged, main_stream, opened_container, packets_of
from engine.sources.deinterlacing import deinterlaced
from engine.sources.images import is_grey
from engine.sources.intrinsics import color_frame
from engine.sources.overrides import Overrides
from engine.sources.source import StreamFile

MOST_REORDERED, REORDER_PIXELS = 16, 40_000_000  # pictures that H.264 may move, and the room that they may take
USUALLY_REORDERED = 4  # other containers have wrong stamps only if they were copied from an AVI
SAME_SHAPE = 0.02  # by which rounding changes a picture's proportions when a stream changes its resolution
USUAL_RATE = 25  # FFmpeg's, for a stream that states none


class Video(StreamFile):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, self._path = str(path), path
        given.keep_clock(self.name)
        self._lens = given.color_lens(self.name)
        self.calibration = self._lens.origin if self._lens else None
        with opened_container(path) as container:
            stream = main_stream(container, path)
            check_image_size(self.name, stream.codec_context.width, stream.codec_context.height)
            self.length = stream.frames or None

    def _frames(self) -> Generator[Frame, None, None]:
        count = 0
        with closing(self._pictures()) as pictures:
            for count, (color, time) in enumerate(pictures, 1):
                if count == 1:
                    grey_file = self.name if is_grey(color, (later for later, _ in self._pictures())) else None
                with blaming(self._path):
                    frame = color_frame(color, self._lens, time)
                frame.grey_file = grey_file
                yield frame
        if not count:
            raise damaged(self._path, "it has no frames")

    def _pictures(self) -> Generator[tuple[np.ndarray, float], None, None]:
        with opened_container(self._path) as container:
            stream = main_stream(container, self._path)
            screen, clock = (
                _Screen(stream, self.name),
                RisingClock(1 / float(stream.guessed_rate or USUAL_RATE)),
            )
            codec = stream.codec_context
            most = MOST_REORDERED if container.format.name == "avi" else USUALLY_REORDERED
            window = min(most, REORDER_PIXELS // (codec.width * codec.height)) if codec.has_b_frames else 0
            for picture, stamp in deinterlaced(_in_order(self._decoded(container, stream), window)):
                yield screen.show(picture), clock.time(stamp)

    def _decoded(self, container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", self.threads
        packets = packets_of(container, [stream], self._path)
        for packet in packets:
            # Joined or broadcast streams have flawed packets on the way, which the decoder conceals.
            if packet.is_corrupt and container.format.name != "mpegts":
                yield from stream.decode(None)
                raise damaged(
                    self._path, f"it is damaged at {float((packet.dts or 0) * (stream.time_base or 0)):.1f} s"
                )
            yield from stream.decode(packet)


def _in_order(pictures: Iterator[av.VideoFrame], window: int) -> Iterator[tuple[av.VideoFrame, float | None]]:
    """Pair pictures with sorted stamps: pictures come in display order, but AVI stamps them in decoding order."""
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[float] = []
    latest = -np.inf

    def release(keep: int) -> Iterator[tuple[av.VideoFrame, float | None]]:
        nonlocal latest
        while len(waiting) > keep:
            if (picture := waiting.popleft()).time is None:
                yield picture, None
            else:
                yield picture, (latest := heapq.heappop(stamps))

    try:
        for picture in pictures:
            if (stamp := picture.time) is not None:
                if stamp < latest or (picture.key_frame and stamps and stamp <= stamps[0]):  # the clock starts again
                    yield from release(0)
                    latest = -np.inf
                heapq.heappush(stamps, stamp)
            waiting.append(picture)
            yield from release(window)
    except (InputError, av.FFmpegError):
        yield from release(0)
        raise
    yield from release(0)


class _Screen:
    """Converts pictures to upright sRGB with square pixels. A change of resolution alone keeps the first size."""

    def __init__(self, stream: VideoStream, name: str) -> None:
        self._aspect, self._name, self._reformatter = stream.sample_aspect_ratio or 1, name, VideoReformatter()
        self._size: tuple[int, int] | None = None

    def show(self, picture: av.VideoFrame) -> np.ndarray:
        width, height = round(picture.width * self._aspect), picture.height
        if not self._size or abs(width / height * self._size[1] / self._size[0] - 1) > SAME_SHAPE:
            check_image_size(self._name, width, height)
            self._size = width, height
        color = as_srgb(picture, self._reformatter, self._size)
        if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
            return color
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x, y is shown at ax + cy, bx + dy
        if abs(b) > abs(a):
            color, a, d = color.transpose(1, 0, 2), c, b
        return color[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]

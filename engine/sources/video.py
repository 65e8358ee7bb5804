"""A video file, through PyAV."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from engine.checks import MAX_PIXELS, check_image_size
from engine.errors import InputError
from engine.files import blaming
from engine.frame import Frame
from engine.sources.calibration_files import Overrides
from engine.sources.images import greyscale, looks_grey
from engine.sources.intrinsics import color_frame
from engine.sources.source import StreamFile

# A playlist can name addresses, and the engine uses no network.
OPTIONS = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
STILL_FORMATS = ("image2", "_pipe", "tty")  # FFmpeg also plays pictures and text files
# Before version 19, PyAV refuses a file whose tags are not UTF-8.
TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
MISSING_END = 0.25  # seconds


class Video(StreamFile):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, self._path = str(path), path
        given.keep_clock(self.name)
        self._lens = given.color_lens(self.name)
        self.calibration = self._lens.origin if self._lens else None
        with self._opened() as container:
            stream = container.streams.video[0]
            if (codec := stream.codec_context) is None:
                raise self._unreadable("FFmpeg has no decoder for it")
            check_image_size(self.name, codec.width, codec.height)
            self.length = stream.frames or None

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        try:
            with av.open(f"file:{self._path}", options=OPTIONS, **TAGS) as container:
                if not container.streams.video or container.format.name.endswith(STILL_FORMATS):
                    raise self._unreadable("it has no video in it")
                yield container
        except av.FFmpegError as error:
            raise self._unreadable(str(error.strerror).lower()) from error

    def _unreadable(self, cause: str) -> InputError:
        return InputError(f"{self._path} is not a whole video, picture or cloud ({cause}). Copy or save it again.")

    def _frames(self) -> Generator[Frame, None, None]:
        first, reformatter = None, VideoReformatter()
        with self._opened() as container:
            rate = float(container.streams.video[0].guessed_rate or 0)
            for count, picture in enumerate(self._decoded(container)):
                color = _upright(picture, reformatter, container)
                first = first or (picture.pts, color.shape)
                if color.shape != first[1]:
                    raise InputError(f"{self._path} changes its size at frame {count}. Cut it in two there.")
                if count == 0 and looks_grey(color):
                    raise greyscale(self._path)
                if picture.pts is None or first[0] is None or picture.time_base is None:
                    time = count / rate if rate else None
                else:
                    time = float((picture.pts - first[0]) * picture.time_base)
                with blaming(self._path):
                    frame = color_frame(color, self._lens, time)
                yield frame
        if first is None:
            raise self._unreadable("it has no frames")

    def _decoded(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        """FFmpeg ends a file that is cut short as it ends a whole one, so its stated length is checked."""
        stream, end = container.streams.video[0], 0.0
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", self.threads
        for packet in container.demux():
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                if packet.is_corrupt:
                    yield from stream.decode(None)
                    raise self._unreadable(f"it is damaged at {end:.1f} s")
                yield from stream.decode(packet)
        stated = (container.duration or 0) / av.time_base
        if 0 < end < stated - max(MISSING_END, 2 / float(stream.guessed_rate or 1)):
            raise self._unreadable(f"it stops after {end:.1f} of its {stated:.1f} s")


def _upright(picture: av.VideoFrame, reformatter: VideoReformatter, container: InputContainer) -> np.ndarray:
    """As a player shows it: with square pixels, and turned."""
    width = round(picture.width * (container.streams.video[0].sample_aspect_ratio or 1))
    check_image_size(container.name, width, picture.height)
    rgb = reformatter.reformat(picture, width, format="rgb24", src_color_range=picture.color_range, threads=1)
    return np.rot90(rgb.to_ndarray(), round(picture.rotation / 90))

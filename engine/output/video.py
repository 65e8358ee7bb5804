"""An H.264 video of results over their pictures, with the frames' own times."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import Colorspace

from engine.core.files import writing
from engine.output.overlay import render_overlay
from engine.result import Result

TICK = Fraction(1, 90_000)  # seconds
UNTIMED_RATE = 30
LONGEST_SIDE = 1920
# The file grows by fragments of a quarter of a second, each playable, and becomes an ordinary MP4 as it closes.
MUXING = {"movflags": "hybrid_fragmented", "frag_duration": "250000", "flush_packets": "1"}
ENCODING = {"preset": "ultrafast", "crf": "24", "tune": "zerolatency"}


class _File(io.FileIO):
    """After a failure it takes nothing more, so the muxer cannot rewrite the header for an index that is not there."""

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        written = 0
        try:
            while self.failure is None and written < len(content):
                written += super().write(content[written:])
        except OSError as error:
            self.failure = error
        return len(content)


class OverlayVideo:
    """However the process ends, the file plays up to its last whole fragment."""

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self._path, self._ticks, self._start = path, -1, 0.0
        scale = min(LONGEST_SIDE / max(shape), 1)
        height, width = (max(round(side * scale) // 2, 1) * 2 for side in shape)  # the codec needs even sides
        self._size = width, height
        with writing(path):
            self._file = _File(path, "w")
        self._container = av.open(self._file, "w", format="mp4", options=MUXING)
        self._stream = self._container.add_stream("libx264", UNTIMED_RATE, ENCODING)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.colorspace = width, height, "yuv420p", Colorspace.ITU601.value
        self._stream.time_base = codec.time_base = TICK

    def add(self, number: int, result: Result) -> None:
        frame = av.VideoFrame.from_ndarray(render_overlay(result, self._size), "rgb24")
        time = number / UNTIMED_RATE if result.time is None else result.time
        if self._ticks < 0:
            self._start = time  # a caller's clock may count from 1970
        self._ticks = max(round((time - self._start) / TICK), self._ticks + 1)
        frame.pts, frame.time_base = self._ticks, TICK
        with self._whole_or_not_at_all():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._file, self._whole_or_not_at_all():
            self._container.mux(self._stream.encode(None))
            self._container.close()

    @contextmanager
    def _whole_or_not_at_all(self) -> Iterator[None]:
        with writing(self._path):
            size = os.fstat(self._file.fileno()).st_size
            yield
            if self._file.failure:
                with suppress(OSError):
                    self._file.truncate(size)
                raise self._file.failure

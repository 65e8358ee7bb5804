"""An H.264 video of results over their pictures, with the frames' own times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import Colorspace

from engine.files import PARTIAL_SUFFIX, writing
from engine.output.overlay import render_overlay
from engine.result import Result

TICK = Fraction(1, 90_000)  # seconds
UNTIMED_RATE = 30
LONGEST_SIDE = 1920


class OverlayVideo:
    """Under its own name only once it is whole."""

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self._path, self._partial = path, Path(f"{path}{PARTIAL_SUFFIX}")
        self._ticks, self._broken = -1, False
        scale = min(LONGEST_SIDE / max(shape), 1)
        height, width = (max(round(side * scale) // 2, 1) * 2 for side in shape)  # the codec needs even sides
        with writing(path):
            self._container = av.open(f"file:{self._partial}", "w", format="mp4")
        options = {"preset": "ultrafast", "crf": "24"}
        self._stream = self._container.add_stream("libx264", UNTIMED_RATE, options)
        self._stream.width, self._stream.height, self._stream.pix_fmt = width, height, "yuv420p"
        self._stream.time_base = self._stream.codec_context.time_base = TICK
        self._stream.codec_context.colorspace = Colorspace.ITU601.value

    def add(self, number: int, result: Result) -> None:
        picture = render_overlay(result, (self._stream.width, self._stream.height))
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        self._ticks = max(
            round((number / UNTIMED_RATE if result.time is None else result.time) / TICK), self._ticks + 1
        )
        frame.pts, frame.time_base = self._ticks, TICK
        with self._writing():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if not self._broken:
            with self._writing():
                self._container.mux(self._stream.encode(None))
                self._container.close()
                self._partial.replace(self._path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with writing(self._path):
            try:
                yield
            except OSError:
                self._broken = True
                with suppress(OSError):
                    self._container.close()
                self._partial.unlink(missing_ok=True)
                raise

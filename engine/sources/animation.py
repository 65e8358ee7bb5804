"""An animated picture, or a TIFF of several pages."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from engine.core.checks import check_image_size
from engine.core.files import blaming
from engine.core.frame import Frame
from engine.errors import InputError
from engine.sources.images import UNDECODABLE, as_shown, is_grey, is_series, opened
from engine.sources.intrinsics import color_frame
from engine.sources.overrides import Overrides
from engine.sources.source import StreamFile

SHORTEST_DELAY, USUAL_DELAY = 10, 100  # milliseconds; browsers play any delay up to 10 as 100
SUBFILE_TYPE, REDUCED = 254, 1  # the TIFF tag and bit that mark a thumbnail


def is_animation(path: Path) -> bool:
    """Whether a file has several pictures. A GIF that is cut short before its second counts too."""
    with opened(path) as (picture, content):
        try:
            return is_series(picture) or _lacks_end(picture, content)
        except UNDECODABLE:
            return True


class Animation(StreamFile):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, self._path, self._fps = str(path), path, given.fps
        self._lens = given.color_lens(self.name)
        self.calibration = self._lens.origin if self._lens else None
        with opened(path) as (picture, _):
            self._is_timed = picture.format != "TIFF"
            with suppress(*UNDECODABLE):  # the pictures before a fault still count
                self.length = getattr(picture, "n_frames", None) if self._is_timed else None

    def _frames(self) -> Generator[Frame, None, None]:
        elapsed = 0.0
        with closing(self._pictures()) as pictures:
            for number, (color, delay) in enumerate(pictures):
                if not number:
                    grey_file = self.name if is_grey(color, (later for later, _ in self._pictures())) else None
                time = number / self._fps if self._fps else elapsed / 1000 if self._is_timed else None
                with blaming(self._path):
                    frame = color_frame(color, self._lens, time)
                frame.grey_file = grey_file
                yield frame
                elapsed += delay if delay > SHORTEST_DELAY else USUAL_DELAY

    def _pictures(self) -> Generator[tuple[np.ndarray, float], None, None]:
        count, is_cut = 0, False
        with opened(self._path) as (whole, content):
            try:
                for picture in _shown(whole):
                    check_image_size(self.name, *picture.size)
                    is_cut = _lacks_end(picture, content)
                    yield as_shown(picture), picture.info.get("duration", 0)
                    count += 1
            except InputError:
                raise
            except UNDECODABLE:
                is_cut = True
        if is_cut:
            raise InputError(
                f"{self._path} is not a whole animation: it is cut short or damaged after {count} picture(s). "
                "Copy or save it again."
            )


def _lacks_end(picture: Image.Image, content: bytes) -> bool:
    """Whether a GIF lacks its closing byte, which Pillow does not check. Call it before the picture is decoded."""
    if picture.format != "GIF":
        return False
    at = picture.tile[0][2]  # type: ignore[attr-defined]
    while at < len(content) and content[at]:  # each block of pixels starts with its length
        at += content[at] + 1
    return content.find(b";", at) < 0


def _shown(whole: Image.Image) -> Iterator[Image.Image]:
    """The frames to play, without an animated PNG's fallback poster or a TIFF's thumbnails."""
    has_poster = whole.info.get("default_image", False)
    for number, picture in enumerate(ImageSequence.Iterator(whole)):
        if number >= has_poster and not getattr(picture, "tag_v2", {}).get(SUBFILE_TYPE, 0) & REDUCED:
            yield picture

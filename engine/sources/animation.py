"""An animated picture, or a TIFF of several pages."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from engine.core.checks import check_image_size
from engine.core.files import blaming
from engine.core.frame import Frame
from engine.sources.images import as_shown, check_not_grey, is_series, opened
from engine.sources.intrinsics import color_frame
from engine.sources.overrides import Overrides
from engine.sources.source import StreamFile

SHORTEST_DELAY, USUAL_DELAY = 10, 100  # milliseconds; browsers show a delay up to the first as the second
SUBFILE_TYPE, REDUCED = 254, 1  # the TIFF tag and bit that mark a thumbnail


def is_animation(path: Path) -> bool:
    with opened(path) as (picture, _):
        return is_series(picture)


class Animation(StreamFile):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, self._path, self._fps = str(path), path, given.fps
        self._lens = given.color_lens(self.name)
        self.calibration = self._lens.origin if self._lens else None
        with opened(path) as (picture, _):
            self._is_timed = picture.format != "TIFF"
            self.length = getattr(picture, "n_frames", None) if self._is_timed else None

    def _frames(self) -> Generator[Frame, None, None]:
        elapsed = 0.0
        with closing(self._pictures()) as pictures:
            for number, (color, delay) in enumerate(pictures):
                if not number:
                    check_not_grey(self._path, color, (later for later, _ in self._pictures()))
                time = number / self._fps if self._fps else elapsed / 1000 if self._is_timed else None
                with blaming(self._path):
                    frame = color_frame(color, self._lens, time)
                yield frame
                elapsed += delay if delay > SHORTEST_DELAY else USUAL_DELAY

    def _pictures(self) -> Generator[tuple[np.ndarray, float], None, None]:
        with opened(self._path) as (whole, _):
            for picture in _shown(whole):
                check_image_size(self.name, *picture.size)
                yield as_shown(picture), picture.info.get("duration", 0)


def _shown(whole: Image.Image) -> Iterator[Image.Image]:
    """Not the poster that an animated PNG may have for older viewers, nor a TIFF's thumbnails."""
    has_poster = whole.info.get("default_image", False)
    for number, picture in enumerate(ImageSequence.Iterator(whole)):
        if number >= has_poster and not getattr(picture, "tag_v2", {}).get(SUBFILE_TYPE, 0) & REDUCED:
            yield picture

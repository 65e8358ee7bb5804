"""From a frame, and the people in it if they are known, to its skin."""

from typing import NamedTuple

import numpy as np

from engine.backends.protocol import Backend, Pixels
from engine.core.frame import Frame
from engine.core.thumbnail import Thumbnail
from engine.people.parts import People
from engine.skin.adaptation import SkinAdapter
from engine.skin.cleanup import clean_mask
from engine.skin.model import SkinModel


class Skin(NamedTuple):
    mask: np.ndarray  # (H, W) bool, on the host
    pixels: Pixels  # the frame and that mask in the backend
    model: SkinModel  # the one that decided
    people: People | None  # whom it was fitted to


class Segmenter:
    """Of one stream. `depth_range` is in metres."""

    def __init__(self, backend: Backend, model: SkinModel, threshold: float, depth_range: tuple[float, float]) -> None:
        self._backend, self._model, self._threshold, self._range = backend, model, threshold, depth_range
        self._adapter = SkinAdapter(threshold, backend.workers)

    def start(self, frame: Frame, pixels: Pixels, by_color: bool) -> None:
        """All that needs no people. A frame's own mask is taken as it is."""
        if by_color and frame.mask is None:
            pixels.classify(self._model, self._threshold, self._range)
            clean_mask(pixels, frame.color.size // 3, frame.camera)

    def finish(self, pixels: Pixels, thumbnail: Thumbnail, people: People | None) -> Skin:
        """`people` decide a frame that has no mask yet."""
        frame, model = thumbnail.frame, self._model
        if people:
            pixels.classify_guided(self._adapter.guide(thumbnail, people), self._range)
            model = self._adapter.fit.model if self._adapter.fit else model
            clean_mask(pixels, frame.color.size // 3, frame.camera)
        return Skin(pixels.mask(), pixels, model, people)

    def segment_stack(self, pictures: np.ndarray) -> np.ndarray:
        stack = self._backend.upload_stack(pictures)
        stack.classify(self._model, self._threshold, self._range)
        clean_mask(stack, pictures.shape[1] * pictures.shape[2], None)
        return stack.mask()

    def is_skin_colored(self, color: np.ndarray) -> np.ndarray:
        return self._model.classify(color, self._threshold)

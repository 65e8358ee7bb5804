"""The background model of Jian, Lu, Xiang and Zhang (2018), and two simple baselines."""

import cv2
import numpy as np

from engine.backends import select_backend
from engine.backends.protocol import DILATE, ERODE, MAJORITY, CleanUp, Pixels
from engine.background.regions import LARGEST_HOLE, SMALLEST_REGION
from engine.background.subtractor import Subtractor
from engine.core.arrays import on_host
from engine.core.checks import check_number
from engine.core.frame import Frame
from engine.errors import InputError

BASELINE_GAP = 25  # levels, in any channel


class BackgroundModel:
    """Finds what moves before a fixed camera. docs/background.md explains the methods and settings."""

    def __init__(
        self, method: str = "mixture", rate: float = 0.001, hold_skin: bool = True, backend: str = "auto"
    ) -> None:
        if method not in ("mixture", "difference", "median"):
            raise InputError(f"method must be mixture, difference or median, not {method!r}.")
        check_number("rate", rate, 0, 1)
        self.method, self.rate, self.hold_skin = method, rate, hold_skin
        self._backend = select_backend(backend)
        self._shape: tuple[int, ...] = ()

    def apply(self, rgb: np.ndarray) -> np.ndarray:
        """(H, W) bool foreground of the next (H, W, 3) uint8 frame. A frame of another size starts anew."""
        frame = Frame(rgb)
        if self.method == "mixture":
            return self._subtract(frame).mask()
        pixels = self._backend.upload(Frame(rgb, mask=self._baseline(on_host(frame.color))))
        pixels.rank_filter(MAJORITY, DILATE, ERODE, MAJORITY)
        area = frame.color.size // 3
        pixels.clean(CleanUp(round(SMALLEST_REGION * area), round(LARGEST_HOLE * area), 0.0, 0.0))
        return pixels.mask()

    def _subtract(self, frame: Frame) -> Pixels:
        pixels = self._backend.upload(frame)
        if frame.color.shape != self._shape:
            self._subtractor = Subtractor(pixels, *frame.color.shape[:2])
            self._shape = frame.color.shape
        self._subtractor.apply(pixels, self.rate, self.hold_skin)
        return pixels

    def _baseline(self, rgb: np.ndarray) -> np.ndarray:
        if rgb.shape != self._shape:
            self._shape, self._picture = rgb.shape, rgb.copy()
        red, green, blue = cv2.split(cv2.absdiff(rgb, self._picture))
        if self.method == "difference":
            self._picture = rgb.copy()
        else:  # a step of one level toward each frame converges on the median
            self._picture = self._picture + (rgb > self._picture) - (rgb < self._picture)
        return np.maximum(np.maximum(red, green), blue) > BASELINE_GAP

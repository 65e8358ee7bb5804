"""The background model of Jian, Lu, Xiang and Zhang (2018), and two simple baselines."""

import math

import cv2
import numpy as np

from engine.arrays import on_host, thinned
from engine.backends import select_backend
from engine.backends.protocol import DILATE, ERODE, MAJORITY, CleanUp, Learning, Pixels
from engine.background.lighting import LightMeter
from engine.checks import check_number
from engine.errors import InputError
from engine.frame import Frame
from engine.skin.classifiers.base import THRESHOLD
from engine.skin.model import SkinModel

MATCH = 2.5**2  # squared sigmas; the variance is that of the distance over all three channels
LEAST_VARIANCE, NEW_VARIANCE, MOST_VARIANCE = 40.0, 100.0, 300.0
BACKGROUND_WEIGHT = 0.7
HIGH_RATE, HIGH_RATE_FRAMES = 0.3, 4
PRUNE_EVERY = 50  # frames
SAMPLES = 400
SMALLEST_REGION, LARGEST_HOLE = 0.0003, 0.01  # of the frame
BASELINE_GAP = 25  # levels, in any channel


class BackgroundModel:
    """Finds what moves before a fixed camera. docs/background.md explains the methods and settings."""

    def __init__(
        self, method: str = "mixture", rate: float = 0.002, hold_skin: bool = True, backend: str = "auto"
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
            pixels = self.subtract(frame)
        else:
            pixels = self._backend.upload(Frame(rgb, mask=self._baseline(on_host(frame.color))))
        pixels.vote(MAJORITY, DILATE, ERODE, MAJORITY)
        area = frame.color.size // 3
        pixels.clean(CleanUp(round(SMALLEST_REGION * area), round(LARGEST_HOLE * area), 0.0, 0.0))
        return pixels.mask()

    def subtract(self, frame: Frame) -> Pixels:
        """The mixture's own decisions. Foreground in the frame's mask, or else on skin, is not learnt."""
        height, width = frame.color.shape[:2]
        samples = thinned(frame.color, min(math.isqrt(height * width // SAMPLES) + 1, height, width))
        if frame.color.shape != self._shape:
            self._shape, self._seen, self._hurry = frame.color.shape, 0, 0
            self._gaussians, self.light = self._backend.background(height, width), LightMeter(samples)
        self._seen += 1
        self.scene_changed = self.light.scene_has_changed(samples, self.rate)
        if self.scene_changed:
            self._hurry = HIGH_RATE_FRAMES
        rate, hurries = max(self.rate, HIGH_RATE * (self._hurry > 0)), self._hurry > 0
        self._hurry -= hurries
        if hurries or (frame.mask is None and not self.hold_skin):
            frame = Frame(frame.color, mask=np.zeros((height, width), bool))
        pixels = self._backend.upload(frame)
        if frame.mask is None:
            pixels.classify(SkinModel.default(), THRESHOLD, (0, 0))
        rule = MATCH, LEAST_VARIANCE, MOST_VARIANCE, NEW_VARIANCE, BACKGROUND_WEIGHT, self._seen % PRUNE_EVERY == 0
        pixels.subtract(self._gaussians, Learning._make((rate, *self.light.gains, *rule, *self.light.shape)))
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

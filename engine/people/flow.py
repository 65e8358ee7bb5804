"""Carrying points from one picture to a later one, between the networks' looks."""

import math
from functools import cached_property
from statistics import median, median_high

import cv2
import numpy as np

from engine.core.arrays import on_host
from engine.core.thumbnail import Thumbnail

PIXELS = 120_000  # of the grey picture
WINDOW, LEVELS = (13, 13), 3
CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03
UNLIKE = 14  # mean difference in grey levels beyond which a window has not been found again
CHANGED = 24  # grey levels


class FlowFrame:
    """A frame's colours on the host, which nobody changes, and a small copy to follow points in."""

    def __init__(self, thumbnail: Thumbnail) -> None:
        self.thumbnail, self.color = thumbnail, on_host(thumbnail.frame.color)
        height, width = self.color.shape[:2]
        shrink = min(math.sqrt(PIXELS / (height * width)), 1)
        self._size = max(round(width * shrink), 1), max(round(height * shrink), 1)
        self.scale = np.divide(self._size, (width, height))

    @cached_property
    def small(self) -> np.ndarray:
        return cv2.resize(self.color, self._size)

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.small, cv2.COLOR_RGB2GRAY)

    def changes_since(self, earlier: "FlowFrame") -> np.ndarray:
        """A bool for each pixel of the small copy."""
        return cv2.absdiff(self.grey, earlier.grey) > CHANGED

    def share_near(self, changes: np.ndarray, centre: np.ndarray, reach: float) -> float:
        """Of those pixels, in a square around this point of the picture."""
        (left, top), (right, bottom) = (((centre + way * reach) * self.scale).clip(0).astype(int) for way in (-1, 1))
        near = changes[top : bottom + 1, left : right + 1]
        return np.count_nonzero(near) / max(near.size, 1)

    def shifts_since(self, earlier: "FlowFrame", points: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """How far (P, 2) points have moved, by pyramidal Lucas-Kanade flow. NaN for those that were not found."""
        starts = ((points + 0.5) * self.scale - 0.5).astype(np.float32, order="C")
        guesses = (starts + expected * self.scale).astype(np.float32, order="C")
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            earlier.grey, self.grey, starts, guesses, None, None, WINDOW, LEVELS, CRITERIA, cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        return np.where((found > 0) & (errors < UNLIKE), (ends - starts) / self.scale, np.nan)


def consensus(shifts: np.ndarray) -> tuple[np.ndarray | None, float]:
    """The median of (P, 2) shifts, and their median distance from it. None if most were not found."""
    found = [shift for shift in shifts.tolist() if shift[0] == shift[0]]  # so few that lists beat arrays
    if not found or 3 * len(found) < len(shifts):
        return None, math.inf
    middle = [median(axis) for axis in zip(*found, strict=True)]
    return np.array(middle), median_high(math.dist(shift, middle) for shift in found)

"""A frame at a size that the host can think about."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from engine.arrays import thinned
from engine.backends.protocol import has_reading
from engine.camera import Camera
from engine.frame import Frame
from engine.skin.lab import lab_planes

CELLS = 160 * 120
THICKNESS, THICKNESS_GROWTH = 0.008, 0.006  # metres off a plane that noise explains, and at 1 m, growing with z^2
STEEPEST = 3.0  # slope of a continuous surface


def thickness(depth: np.ndarray) -> np.ndarray:
    return THICKNESS + THICKNESS_GROWTH * np.square(depth)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """The frame's pictures may change once it is processed, so `rgb` and `readings` must be asked for before."""

    frame: Frame

    @cached_property
    def step(self) -> int:
        """Pixels along the side of a cell."""
        height, width = self.frame.color.shape[:2]
        return min(max(round(math.sqrt(height * width / CELLS)), 1), height, width)

    @cached_property
    def rgb(self) -> np.ndarray:
        return thinned(self.frame.color, self.step)

    @cached_property
    def smoothed(self) -> np.ndarray:
        """With less of the sensor's noise, which would pass for motion."""
        return cv2.blur(self.rgb, (3, 3))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @cached_property
    def lab(self) -> np.ndarray:
        """(3, h w)"""
        return lab_planes(self.rgb.reshape(-1, 3))

    @cached_property
    def readings(self) -> np.ndarray:
        """(h, w) depth as it came; without a depth picture, 0."""
        return np.zeros(self.shape, np.float32) if self.frame.depth is None else thinned(self.frame.depth, self.step)

    @cached_property
    def depth(self) -> np.ndarray:
        """(h, w) metres; 0 where unknown."""
        return np.where(has_reading(self.readings), self.readings, 0)

    @cached_property
    def areas(self) -> np.ndarray:
        """(h, w) square metres that each cell covers, seen from the front."""
        camera = self.frame.camera or Camera(1, 1, 0, 0)
        return np.square(self.depth * self.step, dtype=float) / (camera.fx * camera.fy)

    @cached_property
    def continuous(self) -> list[np.ndarray]:
        """By axis, between neighbours: is there no depth step? Cells with no depth are continuous with each other."""
        limit = thickness(self.depth) + STEEPEST * np.sqrt(self.areas)
        return [
            np.abs(np.diff(self.depth, axis=axis)) < np.minimum(np.delete(limit, 0, axis), np.delete(limit, -1, axis))
            for axis in (0, 1)
        ]

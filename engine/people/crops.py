"""The rotated square crops that the networks take as input."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import cv2
import numpy as np

type Retouch = Callable[[np.ndarray, Crop], None] | None  # changes a crop's pixels before a network sees them


class Crop(NamedTuple):
    """A rotated square, in image pixels. Pixel centres are at whole numbers."""

    x: float
    y: float
    side: float
    angle: float = 0.0  # radians clockwise from the picture's upward to the crop's

    @classmethod
    def whole(cls, picture: np.ndarray, turns: int = 0, margin: float = 1.0) -> Self:
        height, width = picture.shape[:2]
        return cls(width / 2, height / 2, margin * max(height, width), turns * math.pi / 2)

    @classmethod
    def upright(cls, centre: np.ndarray, side: float, upward: np.ndarray, lift: float = 0.0) -> Self:
        """A crop whose top points along `upward`, moved that way by `lift` pixels."""
        angle = math.atan2(upward[0], -upward[1])
        x, y = centre[0] + lift * math.sin(angle), centre[1] - lift * math.cos(angle)
        return cls(float(x), float(y), max(float(side), 1.0), angle)

    def matrix(self, size: int) -> np.ndarray:
        """The (2, 3) affine map from the crop, cut at `size` pixels, to the image."""
        scale, middle = self.side / size, size / 2
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        return np.array([[cos, -sin, self.x - middle * (cos - sin)], [sin, cos, self.y - middle * (sin + cos)]])

    def cut(
        self, picture: np.ndarray, size: int, border: int = cv2.BORDER_REPLICATE, retouch: Retouch = None
    ) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(picture, self.matrix(size), (size, size), flags=flags, borderMode=border)
        if retouch:
            retouch(pixels, self)
        return pixels

    def place(self, points: np.ndarray, size: int) -> np.ndarray:
        """Map (..., 2) points from crop pixels to image pixels."""
        matrix = self.matrix(size)
        return points @ matrix[:, :2].T + matrix[:, 2]

    def turned(self, vectors: np.ndarray) -> np.ndarray:
        """Rotate (..., 3) vectors from the crop's axes to the camera's."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return vectors @ np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])

    def moved(self, shift: np.ndarray) -> Self:
        return self._replace(x=self.x + float(shift[0]), y=self.y + float(shift[1]))


def length(vector: np.ndarray) -> float:
    return math.hypot(vector[0], vector[1])

"""The lens of a colour picture, and of depth that is registered to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from engine.camera import Camera
from engine.checks import check_number
from engine.errors import InputError
from engine.frame import Frame

MILLIMETRES = 1000
OFF_CENTRE = 0.2  # of the picture; a principal point farther off belongs to another size


@dataclass(frozen=True)
class Intrinsics:
    camera: Camera
    size: tuple[int, int] | None  # width and height
    origin: str
    depth_scale: float | None = None  # units to the metre
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    fisheye: bool = False

    def __post_init__(self) -> None:
        check_depth_scale(self.depth_scale)
        if len(self.distortion) not in ((4,) if self.fisheye else (0, 4, 5, 8, 12, 14)):
            raise InputError(f"{len(self.distortion)} distortion coefficients fit no lens model of OpenCV's.")
        for coefficient in self.distortion:
            check_number("Each distortion coefficient", coefficient)

    def frame(self, color: np.ndarray, depth: np.ndarray | None = None, time: float | None = None) -> Frame:
        """Of pictures as they are stored: depth becomes metres, and the lens's distortion is undone."""
        height, width = (color if depth is None else depth).shape[:2]
        self._check_size(width, height)
        if depth is not None:
            scale = self.depth_scale or (1 if depth.dtype.kind == "f" else MILLIMETRES)
            depth = np.divide(depth, np.float32(scale), dtype=np.float32)
        frame = Frame(color, depth, self.camera, time=time)
        if self.fisheye or any(self.distortion):
            places, fractions, nearest = _straightening(self, (width, height))
            frame.color = cv2.remap(frame.color, places, fractions, cv2.INTER_LINEAR)
            if frame.depth is not None:  # blending would put points between a hand and the wall
                frame.depth = cv2.remap(frame.depth, nearest, None, cv2.INTER_NEAREST)
        return frame

    def _check_size(self, width: int, height: int) -> None:
        if self.size is None:
            if max(abs(self.camera.cx / width - 0.5), abs(self.camera.cy / height - 0.5)) < OFF_CENTRE:
                return
            meant = f"pictures whose centre is near ({self.camera.cx:.0f}, {self.camera.cy:.0f})"
        elif self.size == (width, height):
            return
        else:
            meant = f"{self.size[0]}x{self.size[1]}"
        raise InputError(
            f"the picture is {width}x{height}, but {self.origin} is for {meant}. Give the intrinsics of these pictures."
        )

    def open3d_fields(self) -> dict[str, Any]:
        camera, (width, height) = self.camera, self.size or (None, None)
        fields = {"width": width, "height": height}
        matrix = [camera.fx, 0, 0, 0, camera.fy, 0, camera.cx, camera.cy, 1]
        return fields | {"intrinsic_matrix": matrix, "depth_scale": self.depth_scale or 1}


def check_depth_scale(scale: float | None) -> None:
    if scale is not None:
        check_number("depth_scale, the number of units in a metre,", scale, 0.999)


def color_frame(color: np.ndarray, lens: Intrinsics | None, time: float | None) -> Frame:
    return Frame(color, time=time) if lens is None else lens.frame(color, time=time)


@lru_cache(4)
def _straightening(lens: Intrinsics, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each pixel of a pinhole camera with the same matrix lies in the lens's picture."""
    camera = lens.camera
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    build: Any = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
    columns, rows = build(matrix, np.array(lens.distortion), np.eye(3), matrix, size, cv2.CV_32FC1)
    places, fractions = cv2.convertMaps(columns, rows, cv2.CV_16SC2)
    return places, fractions, cv2.convertMaps(columns, rows, cv2.CV_16SC2, nninterpolation=True)[0]

"""The lens of a colour picture, and the way onto its grid for depth."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from engine.core.camera import Camera
from engine.core.checks import check_number
from engine.core.frame import Frame
from engine.core.registration import DEPTH_SCALE, Registration, checked_pose
from engine.errors import InputError

MILLIMETRES = 1000
OFF_CENTRE = 0.2  # of the picture; a principal point farther off belongs to another size
SAME_SHAPE = 0.005  # by which the proportions of two pictures of one view may differ
RAY_STEP = 4  # depth pixels between the rays that are solved for; a lens is smooth enough to fill in the others
OVERLAP = 0.7  # colour pixels by which readings overlap, so that parallax opens no cracks in a slanted surface
BOTH_CAMERAS = "a --calibration with both cameras and the pose between them"

Size = tuple[int, int]  # width and height


@dataclass(frozen=True, eq=False)
class DepthCamera:
    """One beside the colour camera, for which its point p is at rotation @ p + translation."""

    lens: Intrinsics
    rotation: np.ndarray
    translation: np.ndarray  # metres

    def __post_init__(self) -> None:
        for name, value in zip(("rotation", "translation"), checked_pose(self.rotation, self.translation), strict=True):
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Intrinsics:
    camera: Camera
    size: Size | None
    origin: str
    depth_scale: float | None = None  # units to the metre
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    fisheye: bool = False
    depth_camera: DepthCamera | None = None  # without one, depth shows what the colour camera sees

    def __post_init__(self) -> None:
        check_depth_scale(self.depth_scale)
        if len(self.distortion) not in ((4,) if self.fisheye else (0, 4, 5, 8, 12, 14)):
            raise InputError(f"{len(self.distortion)} distortion coefficients fit no lens model of OpenCV's.")
        for coefficient in self.distortion:
            check_number("Each distortion coefficient", coefficient)

    @property
    def is_distorted(self) -> bool:
        return self.fisheye or any(self.distortion)

    @property
    def exact_scale(self) -> float:
        """Units to the metre in which the depth of its frames is whole."""
        return DEPTH_SCALE if self.depth_camera else self.depth_scale or MILLIMETRES

    def frame(self, color: np.ndarray, depth: np.ndarray | None = None, time: float | None = None) -> Frame:
        """Of pictures as they are stored: depth becomes metres on the colour grid, and distortion is undone."""
        size = size_of(color)
        lens = self._for_color(size, None if depth is None else size_of(depth))
        if depth is not None:
            scale = self.depth_scale or (1 if depth.dtype.kind == "f" else MILLIMETRES)
            depth = lens._on_grid(np.divide(depth, np.float32(scale), dtype=np.float32), size)
        if lens.is_distorted:
            color = cv2.remap(color, *_straightening(lens, size)[:2], cv2.INTER_LINEAR)
        return Frame(color, depth, lens.camera, time=time)

    def _for_color(self, size: Size, depth_size: Size | None) -> Intrinsics:
        """Where depth is the same view at another size, intrinsics may be those of either picture."""
        if depth_size and depth_size != size and not self.depth_camera:
            across, down = size[0] / depth_size[0], size[1] / depth_size[1]
            if abs(across / down - 1) > SAME_SHAPE:
                raise InputError(
                    f"colour is {size[0]}x{size[1]} and depth is {depth_size[0]}x{depth_size[1]}, so they differ in "
                    f"shape and are not on one pixel grid. Give {BOTH_CAMERAS}."
                )
            if self._misfit(depth_size) < min(self._misfit(size), OFF_CENTRE):
                return replace(self, camera=self.camera.resized(across, down), size=size)
        self._check_size("picture", size)
        return self

    def _on_grid(self, metres: np.ndarray, size: Size) -> np.ndarray:
        """Readings are never blended, which would put points between a hand and the wall."""
        if self.depth_camera:
            self.depth_camera.lens._check_size("depth picture", size_of(metres))
            return _registration(self.camera, size, self.depth_camera, size_of(metres)).draw(metres, size[::-1])
        if size_of(metres) != size:
            metres = cv2.resize(metres, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return (
            cv2.remap(metres, _straightening(self, size)[2], None, cv2.INTER_NEAREST) if self.is_distorted else metres
        )

    def _misfit(self, size: Size) -> float:
        if self.size is None:
            return max(abs(self.camera.cx / size[0] - 0.5), abs(self.camera.cy / size[1] - 0.5))
        return 0 if self.size == size else np.inf

    def _check_size(self, what: str, size: Size) -> None:
        if self._misfit(size) >= OFF_CENTRE:
            centred = f"pictures whose centre is near ({self.camera.cx:.0f}, {self.camera.cy:.0f})"
            meant = f"{self.size[0]}x{self.size[1]}" if self.size else centred
            raise InputError(
                f"the {what} is {size[0]}x{size[1]}, but {self.origin} is for {meant}. "
                "Give the intrinsics of these pictures."
            )

    def open3d_fields(self) -> dict[str, Any]:
        camera, (width, height) = self.camera, self.size or (None, None)
        fields = {"width": width, "height": height}
        matrix = [camera.fx, 0, 0, 0, camera.fy, 0, camera.cx, camera.cy, 1]
        return fields | {"intrinsic_matrix": matrix, "depth_scale": self.depth_scale or 1}


def size_of(picture: np.ndarray) -> Size:
    return picture.shape[1], picture.shape[0]


def check_depth_scale(scale: float | None) -> None:
    if scale is not None:
        check_number("depth_scale, the number of units in a metre,", scale, 0.999)


def color_frame(color: np.ndarray, lens: Intrinsics | None, time: float | None) -> Frame:
    return Frame(color, time=time) if lens is None else lens.frame(color, time=time)


@lru_cache(4)
def _straightening(lens: Intrinsics, size: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each pixel of a pinhole camera with the same matrix lies in the lens's picture."""
    matrix = lens.camera.matrix
    build: Any = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
    columns, rows = build(matrix, np.array(lens.distortion), np.eye(3), matrix, size, cv2.CV_32FC1)
    places, fractions = cv2.convertMaps(columns, rows, cv2.CV_16SC2)
    return places, fractions, cv2.convertMaps(columns, rows, cv2.CV_16SC2, nninterpolation=True)[0]


@lru_cache(2)
def _registration(color: Camera, size: Size, depth: DepthCamera, depth_size: Size) -> Registration:
    """Onto the straightened colour picture."""
    rays = _rays(depth.lens, depth_size) @ (color.matrix @ depth.rotation).T.astype(np.float32)
    places = rays[..., :2] / rays[..., 2:]
    in_view = ((places >= 0) & (places < size)).all(axis=2)[1:, 1:]
    spacing = np.abs(places[1:, 1:] - places[:-1, :-1])[in_view]
    if not np.isfinite(spacing).any():
        raise InputError(f"by {depth.lens.origin}, the two cameras share no view. Check its rotation and intrinsics.")
    return Registration.of(rays, color, depth.translation, float(np.nanquantile(spacing, 0.95)) + OVERLAP)


def _rays(lens: Intrinsics, size: Size) -> np.ndarray:
    """(h, w, 3) float32: each pixel's point at a depth of 1. NaN where the lens's model has none, as in far corners."""
    columns, rows = ((np.arange(side // RAY_STEP + 3) - 0.5) * RAY_STEP - 0.5 for side in size)
    pixels = np.dstack(np.meshgrid(columns, rows)).reshape(-1, 1, 2)
    matrix, distortion, still = lens.camera.matrix, np.array(lens.distortion or (0.0,) * 4), np.zeros(3)
    model: Any = cv2.fisheye if lens.fisheye else cv2
    if lens.fisheye:
        straight = model.undistortPoints(pixels, matrix, distortion, P=matrix)
    else:
        straight = model.undistortImagePoints(pixels, matrix, distortion, None, (cv2.TERM_CRITERIA_COUNT, 60, 0))
    rays = lens.camera.unproject(straight[..., 0], straight[..., 1], np.ones((len(pixels), 1)))
    rays[~(np.abs(model.projectPoints(rays, still, still, matrix, distortion)[0] - pixels) < 0.1).all(axis=2)] = np.nan
    fine = cv2.resize(rays.reshape(len(rows), -1, 3).astype(np.float32), None, fx=RAY_STEP, fy=RAY_STEP)
    return fine[RAY_STEP:, RAY_STEP:][: size[1], : size[0]]

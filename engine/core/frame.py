"""One colour picture, with its depth if there is any."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import as_array, beside, copies_of, on_device, on_host, plain
from engine.core.camera import Camera
from engine.core.checks import MAX_STACK_PIXELS, check_image_size, check_integer, check_number
from engine.core.kinect_calibration import KinectCalibration, as_calibration
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.core.files import StrPath

IMPLAUSIBLY_NEAR, IMPLAUSIBLY_FAR = 0.01, 100.0  # metres
STRAYS = 8  # implausible readings that a sample may hold without being refused


class Frame:
    """The engine's input. Arrays that already have the right layout are used without a copy.

    Arrays may also be on a GPU, as CuPy arrays or DLPack tensors. They stay there.

    color: (H, W, 3) uint8 RGB.
    depth: (H, W) float metres on the same grid; 0 or NaN where unknown.
    camera: that grid's intrinsics; needed with depth.
    time: seconds.
    stamp_ns: the source's own time, which the engine only hands on.
    mask: (H, W) bool; replaces segmentation and is meshed as it is.
    """

    stamp_ns: int | None = None
    grey_file: str | None = None  # the source's file, if it is greyscale and so shows no skin colour

    def __init__(
        self,
        color: np.ndarray,
        depth: np.ndarray | None = None,
        camera: Camera | None = None,
        *,
        time: float | None = None,
        mask: np.ndarray | None = None,
        stamp_ns: int | None = None,
    ) -> None:
        self.color = as_color(color)
        self.depth = None if depth is None else _as_depth(depth, self.color.shape[:2])
        self.mask = None if mask is None else _as_mask("mask", mask, self.color.shape[:2])
        if not isinstance(camera, Camera) and (depth is not None or camera is not None):
            raise InputError("A frame with depth needs its intrinsics: pass camera=Camera(fx, fy, cx, cy).")
        self.camera = camera
        if time is not None:
            check_number("time", time)
        self.time = None if time is None else float(time)
        self.stamped(stamp_ns)
        self._lent = [array for array in (color, depth, mask) if on_device(array)]

    @property
    def is_on_device(self) -> bool:
        return on_device(self.color) or on_device(self.depth)

    def stamped(self, stamp_ns: int | None) -> Frame:
        """Set `stamp_ns` in place, and return the frame."""
        if stamp_ns is not None:
            check_integer("stamp_ns", stamp_ns, 0)
        self.stamp_ns = None if stamp_ns is None else int(stamp_ns)
        return self

    def with_mask(self, name: str, mask: np.ndarray) -> Frame:
        twin = copy(self)
        twin.mask = _as_mask(name, mask, self.color.shape[:2])
        return twin

    def follow_writers(self) -> None:
        """Read the arrays after the work that their libraries have queued by now, as when a tensor is refilled."""
        for array in self._lent:
            as_array(array)  # only an export through DLPack orders the two libraries' streams

    def snapshot(self) -> Frame:
        """A frame with its own copies of the arrays."""
        twin = copy(self)
        twin.color, twin.depth, twin.mask = copies_of(self.color, self.depth, self.mask)
        twin._lent = []
        return twin

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) columns and rows of (..., 3) points of this frame's mesh."""
        return points[..., :2] if self.depth is None or self.camera is None else self.camera.project(points)

    @classmethod
    def from_disparity(
        cls,
        color: np.ndarray,
        raw: np.ndarray,
        calibration: KinectCalibration | StrPath | None = None,
        *,
        time: float | None = None,
    ) -> Frame:
        """Register a Kinect v1's (480, 640) raw 11-bit disparity to its colour picture."""
        color, calibration = as_color(color), as_calibration(calibration)
        return cls(color, calibration.register(on_host(as_array(raw)), color.shape[:2]), calibration.color, time=time)


def as_color(color: np.ndarray) -> np.ndarray:
    color = as_array(color)
    if color.ndim != 3 or color.shape[2] != 3 or color.dtype != np.uint8:
        raise InputError(f"color must be (H, W, 3) uint8 RGB, not {color.shape} {color.dtype}.")
    check_image_size("color", color.shape[1], color.shape[0])
    return plain(color, np.uint8)


def as_stack(pictures: np.ndarray) -> np.ndarray:
    try:
        pictures = as_array(pictures)
    except ValueError as error:
        raise InputError("pictures must all have one size. Pass each size on its own.") from error
    if pictures.ndim != 4 or pictures.shape[3] != 3 or pictures.dtype != np.uint8 or not pictures.size:
        raise InputError(f"pictures must be (B, H, W, 3) uint8 RGB, not {pictures.shape} {pictures.dtype}.")
    check_image_size("Each picture", pictures.shape[2], pictures.shape[1])
    if pictures.size // 3 > MAX_STACK_PIXELS:
        raise InputError("pictures hold over 1,000 megapixels together. Pass fewer at a time.")
    return plain(pictures, np.uint8)


def _on_grid(name: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    values = as_array(values)
    if values.shape != shape:
        raise InputError(f"{name} has shape {values.shape}, but color's is {shape}. Both must be on one pixel grid.")
    return values


def _as_depth(depth: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    depth = _on_grid("depth", depth, shape)
    if depth.dtype.kind != "f":
        raise InputError(
            f"depth is {depth.dtype}, whose unit is unknown. Pass float metres: depth / 1000 for millimetres, "
            "or use Frame.from_disparity for a Kinect v1's raw values."
        )
    if not on_device(depth):  # checking device memory would force a sync
        _check_metres(depth[::8, ::8])
    return plain(depth, np.float32)


def _check_metres(sample: np.ndarray) -> None:
    readings = sample[(sample > 0) & (sample < np.inf)]
    if not len(readings):
        if len(np.unique(sample[sample < 0])) > STRAYS:  # one value may only mark what is unknown
            raise InputError("depth is negative. Here z points forward: pass -depth.")
    elif readings.min() > IMPLAUSIBLY_FAR:
        raise InputError(
            f"depth starts at {readings.min():g}, too far for metres. Divide millimetres by 1000; for files, add "
            "--depth-scale 1000."
        )
    elif np.count_nonzero(readings < IMPLAUSIBLY_NEAR) > max(len(readings) / 3, STRAYS):
        raise InputError(
            f"depth is as small as {np.quantile(readings, 0.2):g}, too near for metres. Check its unit, which for "
            "files is --depth-scale, and mark what is unknown with 0."
        )


def _as_mask(name: str, mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = _on_grid(name, mask, shape)
    if mask.dtype != bool:
        with beside(mask):
            if mask.dtype.kind not in "iuf" or ((mask != 0) & (mask != mask.max())).any():
                raise InputError(f"{name} must be bool, or hold 0 and one other value. Threshold it first.")
    return plain(mask, bool)

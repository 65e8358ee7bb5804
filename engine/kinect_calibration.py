"""A Kinect v1's calibration, and the way from its raw disparity to depth on the colour grid."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cache, cached_property

import numpy as np

from engine.camera import Camera
from engine.checks import check_image_size, check_integer, check_number
from engine.errors import InputError
from engine.files import StrPath, json_fields, write_json
from engine.jit import kernel

SHAPE = (480, 640)
NO_READING = 2047
FARTHEST = 10.0  # metres; there one step of disparity is 0.3 m
DEPTH_SCALE = 5000  # registered depth is a whole number of these units to the metre, so that 16 bits store it exactly


@dataclass(frozen=True, eq=False)
class KinectCalibration:
    """The defaults are typical values. A depth camera's point p is at rotation @ p + translation."""

    color: Camera = field(default_factory=lambda: Camera(525, 525, 319.5, 239.5))
    depth: Camera = field(default_factory=lambda: Camera(580, 580, 319.5, 239.5))
    d_off: float = 1090.0
    baseline: float = 0.075  # metres from the projector to the depth camera
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    translation: np.ndarray = field(default_factory=lambda: np.array([-0.025, 0, 0]))  # metres
    color_size: tuple[int, int] = (640, 480)  # width and height that `color` holds for
    origin: str = "typical values"
    # (480, 640, 2) colour column and row of each depth pixel at infinity; replaces rotation and depth's centre
    warp: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_number("d_off", self.d_off, 0, 2 * NO_READING)
        check_number("baseline, in metres,", self.baseline, 0, 1)
        for name, size in zip(("width", "height"), self.color_size, strict=True):
            check_integer(f"The colour {name}", size, 1)
        check_image_size("The colour picture", *self.color_size)
        rotation, translation = np.array(self.rotation, float), np.array(self.translation, float).ravel()
        if rotation.shape != (3, 3) or not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
            raise InputError("rotation must be three rows of a rotation matrix.")
        if translation.shape != (3,) or not np.linalg.norm(translation) < 1:
            raise InputError("translation must be three numbers, in metres.")
        object.__setattr__(self, "rotation", rotation)
        object.__setattr__(self, "translation", translation)

    @classmethod
    def load(cls, path: StrPath) -> KinectCalibration:
        with json_fields(path, "a Kinect v1 calibration") as fields:
            d_off = fields["d_off"]
            color, depth = (
                Camera(*(fields[camera][name] for name in ("fx", "fy", "cx", "cy"))) for camera in ("color", "depth")
            )
            size = int(fields["color"].get("width", 640)), int(fields["color"].get("height", 480))
            return cls(
                color, depth, d_off, fields["baseline"], fields["rotation"], fields["translation"], size, str(path)
            )

    def save(self, path: StrPath) -> None:
        if self.warp is not None:
            raise InputError("A factory calibration holds a per-pixel table, for which the file has no place.")
        width, height = self.color_size
        cameras = {"color": {**asdict(self.color), "width": width, "height": height}, "depth": asdict(self.depth)}
        pose = {"rotation": self.rotation.tolist(), "translation": self.translation.tolist()}
        write_json(path, {**cameras, "d_off": self.d_off, "baseline": self.baseline, **pose})

    def metres(self, raw: np.ndarray) -> np.ndarray:
        """float32 depth of raw values; 0 where there is no reading."""
        disparity = (self.d_off - raw.astype(np.float64)) / 8
        at_one_metre = self.baseline * self.depth.fx
        valid = (disparity >= at_one_metre / FARTHEST) & (raw < NO_READING)
        return np.divide(at_one_metre, disparity, out=np.zeros(raw.shape), where=valid).astype(np.float32)

    def register(self, raw: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """(H, W) float32 metres on the colour grid of `shape`, from (480, 640) raw disparity."""
        raw = np.asarray(raw)
        if raw.shape != SHAPE or raw.dtype.kind not in "iu":
            raise InputError(f"Raw disparity must be {SHAPE} whole numbers, not {raw.shape} {raw.dtype}.")
        if raw.min() < 0 or raw.max() > NO_READING:
            raise InputError(
                f"Raw disparity runs from 0 to {NO_READING}, but this runs from {raw.min()} to {raw.max()}: "
                "it holds millimetres, or its bytes are swapped."
            )
        if shape != tuple(self.color_size[::-1]):
            raise InputError(
                f"The colour picture is {shape[1]}x{shape[0]}, but the calibration ({self.origin}) is for "
                f"{self.color_size[0]}x{self.color_size[1]}. Give a calibration for this size."
            )
        registered = np.zeros(shape, np.float32)
        _splat(np.require(raw, np.uint16, ["C", "A", "W"]), *self._tables, registered)
        return registered

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        color = self.color
        intrinsics = np.array([[color.fx, 0, color.cx], [0, color.fy, color.cy], [0, 0, 1]])
        if self.warp is None:
            rows, columns = np.indices(SHAPE)
            rays = self.depth.unproject(columns, rows, np.ones(SHAPE)) @ (intrinsics @ self.rotation).T
        else:
            rays = np.dstack([self.warp, np.ones(SHAPE)])
        # Where colour pixels are the smaller, each reading must cover several.
        magnification = max(color.fx / self.depth.fx, color.fy / self.depth.fy)
        return (
            self.metres(np.arange(NO_READING + 1)),
            np.ascontiguousarray(rays.transpose(0, 2, 1), np.float32),
            (intrinsics @ self.translation).astype(np.float32),
            max(1.08 * magnification, 1.0),
        )


_typical = cache(KinectCalibration)


def as_calibration(calibration: KinectCalibration | StrPath | None) -> KinectCalibration:
    if calibration is None:
        return _typical()
    return calibration if isinstance(calibration, KinectCalibration) else KinectCalibration.load(calibration)


@kernel
def _splat(
    raw: np.ndarray, metres: np.ndarray, rays: np.ndarray, shift: np.ndarray, footprint: float, out: np.ndarray
) -> None:
    """Draw each reading as a square of colour pixels; the nearest wins."""
    height, width = out.shape
    count = raw.shape[1]
    depths, boxes = np.empty(count, np.float32), np.empty((4, count), np.int32)
    before, after = np.float32(1 - footprint / 2), np.float32(1 + footprint / 2)
    zero, right, bottom = np.float32(0), np.float32(width), np.float32(height)
    shift_u, shift_v, shift_z = shift[0], shift[1], shift[2]
    for y in range(len(raw)):
        ray_u, ray_v, ray_z = rays[y, 0], rays[y, 1], rays[y, 2]
        for x in range(count):
            depths[x] = metres[raw[y, x]]
        for x in range(count):
            reading = depths[x]
            z = ray_z[x] * reading + shift_z
            seen = (reading > zero) & (z > zero)
            u = (ray_u[x] * reading + shift_u) / z if seen else -right
            v = (ray_v[x] * reading + shift_v) / z if seen else -bottom
            boxes[0, x], boxes[1, x] = min(max(u + before, zero), right), min(max(u + after, zero), right)
            boxes[2, x], boxes[3, x] = min(max(v + before, zero), bottom), min(max(v + after, zero), bottom)
            depths[x] = np.rint(z * np.float32(DEPTH_SCALE)) / np.float32(DEPTH_SCALE)
        for x in range(count):
            for row in range(np.uint32(boxes[2, x]), np.uint32(boxes[3, x])):
                column, end = np.uint32(boxes[0, x]), np.uint32(boxes[1, x])
                while column < end:
                    held = out[row, column]
                    out[row, column] = depths[x] if held == zero else min(held, depths[x])
                    column = np.uint32(column + 1)

"""A Kinect v1's calibration, and the way from its raw disparity to depth on the colour grid."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cache, cached_property

import numpy as np

from engine.core.camera import Camera
from engine.core.checks import check_image_size, check_integer, check_number
from engine.core.files import StrPath, json_fields, write_json
from engine.core.registration import Registration, checked_pose
from engine.errors import InputError

SHAPE = (480, 640)
NO_READING = 2047
FARTHEST = 10.0  # metres; there one step of disparity is 0.3 m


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
        rotation, translation = checked_pose(self.rotation, self.translation)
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
        return self._registration.draw(self._metres.take(raw), shape)

    @cached_property
    def _metres(self) -> np.ndarray:
        return self.metres(np.arange(NO_READING + 1))

    @cached_property
    def _registration(self) -> Registration:
        color = self.color
        if self.warp is None:
            rows, columns = np.indices(SHAPE)
            rays = self.depth.unproject(columns, rows, np.ones(SHAPE)) @ (color.matrix @ self.rotation).T
        else:
            rays = np.dstack([self.warp, np.ones(SHAPE)])
        # Where colour pixels are the smaller, each reading must cover several.
        magnification = max(color.fx / self.depth.fx, color.fy / self.depth.fy)
        return Registration.of(rays, color, self.translation, 1.08 * magnification)


_typical = cache(KinectCalibration)


def as_calibration(calibration: KinectCalibration | StrPath | None) -> KinectCalibration:
    if calibration is None:
        return _typical()
    return calibration if isinstance(calibration, KinectCalibration) else KinectCalibration.load(calibration)

"""Calibrations as Open3D, ROS and OpenCV save them."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from engine.camera import Camera
from engine.errors import InputError
from engine.files import StrPath, read_text, understood_as
from engine.kinect_calibration import KinectCalibration
from engine.sources.intrinsics import Intrinsics

# Field names in lower case, without _ and dots.
MATRIX = "cameramatrix", "k", "mtx"
DISTORTION = "distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "d"
WIDTH, HEIGHT = (tuple(kind + side for kind in ("image", "camera", "")) for side in ("width", "height"))
IS_FISHEYE = {"": False, "plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}


def load_calibration(given: KinectCalibration | StrPath) -> Intrinsics | KinectCalibration:
    if isinstance(given, KinectCalibration):
        return given
    text = read_text(given)
    with understood_as(given, "a calibration"):
        fields = _parse(text, Path(given).suffix.lower() == ".json")
        if "intrinsic_matrix" in fields:
            return _from_open3d(fields, str(given))
        if not ("d_off" in fields or "baseline" in fields):
            return _from_ros_or_opencv(fields, str(given))
    return KinectCalibration.load(given)


def _parse(text: str, is_json: bool) -> dict[str, Any]:
    try:
        # The base loader keeps values as text and passes over OpenCV's tags; OpenCV's first line is not YAML.
        documents = yaml.load_all(re.sub(r"^%YAML.*", "", text), yaml.BaseLoader)
        fields = json.loads(text) if is_json or text.lstrip().startswith("{") else next(documents, None)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"it is neither JSON nor YAML{f' (see line {mark.line + 1})' if mark else ''}") from error
    if not isinstance(fields, dict):
        raise ValueError("it must hold named fields, as Open3D's JSON and the YAML of ROS and OpenCV do")
    return fields


def _from_open3d(fields: dict[str, Any], origin: str) -> Intrinsics:
    matrix = np.array(fields["intrinsic_matrix"], float)
    if matrix.shape != (9,) or matrix[[1, 2, 3, 5]].any():
        raise ValueError("intrinsic_matrix must go column by column: [fx, 0, 0, 0, fy, 0, cx, cy, 1]")
    size = int(fields["width"]), int(fields["height"])
    return Intrinsics(Camera(*matrix[[0, 4, 6, 7]].tolist()), size, origin, fields.get("depth_scale"))


def _from_ros_or_opencv(named: dict[str, Any], origin: str) -> Intrinsics:
    fields = {re.sub(r"[_.]", "", name).lower(): value for name, value in named.items()}

    def numbers(*names: str) -> list[float]:
        value: Any = next((fields[name] for name in names if name in fields), [])
        return np.array(value["data"] if isinstance(value, dict) else value, float).ravel().tolist()

    matrix, distortion = numbers(*MATRIX), numbers(*DISTORTION)
    if not matrix:
        raise ValueError("it needs intrinsic_matrix (Open3D), camera_matrix or K (ROS, OpenCV), or d_off (Kinect v1)")
    if len(matrix) != 9 or any(matrix[at] for at in (3, 6, 7)):
        raise ValueError("the camera matrix must go row by row: [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    model = str(fields.get("distortionmodel", ""))
    if model not in IS_FISHEYE:
        raise ValueError(f"its distortion_model is {model!r}, not one of {', '.join(filter(None, IS_FISHEYE))}")
    size = [int(side) for side in numbers(*WIDTH) + numbers(*HEIGHT)]
    return Intrinsics(
        Camera(*(matrix[at] for at in (0, 4, 2, 5))),
        (size[0], size[1]) if len(size) == 2 else None,
        origin,
        distortion=tuple(distortion),
        fisheye=IS_FISHEYE[model] or any(numbers("fisheyemodel")),
    )


@dataclass(frozen=True)
class Overrides:
    """What the user says of a source. It wins over what the source says of itself."""

    calibration: Intrinsics | KinectCalibration | None = None
    depth_scale: float | None = None
    fps: float | None = None

    def lens(self, source: str) -> Intrinsics | None:
        """For a source whose depth, if it has any, is registered to colour."""
        if isinstance(self.calibration, KinectCalibration):
            raise InputError(
                f"{self.calibration.origin} is for a Kinect v1's raw disparity, which {source} does not hold. "
                "Leave the calibration out, or give the colour camera's intrinsics."
            )
        return self.calibration

    def applied_to(self, own: Intrinsics) -> Intrinsics:
        """The depth unit belongs to the pictures, so other intrinsics keep it unless they state one."""
        lens = self.lens(own.origin) or own
        return replace(lens, depth_scale=self.depth_scale or lens.depth_scale or own.depth_scale)

    def color_lens(self, source: str) -> Intrinsics | None:
        if self.depth_scale is not None:
            raise InputError(f"{source} has no depth, so --depth-scale has no use. Leave it out.")
        return self.lens(source)

    def kinect(self, source: str) -> KinectCalibration | None:
        if self.depth_scale is not None:
            raise InputError(f"{source} gives raw disparity, which has no scale. Leave --depth-scale out.")
        if isinstance(self.calibration, Intrinsics):
            raise InputError(
                f"{self.calibration.origin} is not a Kinect v1 calibration, which {source} needs for its raw "
                "disparity: that has both cameras, d_off and the baseline."
            )
        return self.calibration

    def keep_clock(self, source: str) -> None:
        if self.fps is not None:
            raise InputError(f"{source} has its own timestamps. Leave --fps out.")

"""Calibrations as Open3D, ROS, OpenCV, camera SDKs and people save them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from engine.core.camera import Camera
from engine.core.files import StrPath, read_text, understood_as
from engine.core.kinect_calibration import KinectCalibration
from engine.errors import InputError
from engine.sources.factory_files import check_not_factory_file
from engine.sources.fields import leaves, numbers, read_fields
from engine.sources.intrinsics import DepthCamera, Intrinsics, check_depth_scale

# Each meaning's spellings, in lower case and without punctuation.
OF_A_LENS = {
    "matrix": r"(camera?|cam)?(k|mtx|mat|matrix|intrinsics?(mat|matrix)?)|m",
    "fx": r"fx|flx|focal(length)?x",
    "fy": r"fy|fly|focal(length)?y",
    "cx": r"cx|ppx|u0|principal(point)?x",
    "cy": r"cy|ppy|v0|principal(point)?y",
    "width": r"(image|img)?(width|w)",
    "height": r"(image|img)?(height|h)",
    "size": r"resolution|(image|img)size",
    "distortion": r"(dist|distortion)(coeff?s?|coefficients|params|parameters)?|coeff?s|d|kc",
    "model": r"(dist|distortion|lens)(model|type)",
    "kind": r"model|type",
    "fisheye": r"(is|use)?fisheye(model)?",
    **{name: name for name in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "binningx", "binningy")},
    **{f"roi{name}": f"roi{name}" for name in ("xoffset", "yoffset", "width", "height")},
}
OF_THE_PAIR = {
    "depth_scale": r"(png)?depthscale|depth(map|scale)?factor|factordepth|depthshift",
    "depth_unit": r"depthunits?",
    "rotation": r"r|rot|rotation(matrix|vector)?",
    "translation": r"t|trans|translation(vector)?",
    "depth_to_color": r"(extrinsics?)?depth(to|2)(colou?r|rgb)(extrinsics?)?",
    "color_to_depth": r"(extrinsics?)?(colou?r|rgb)(to|2)depth(extrinsics?)?",
}
UNITS = "depth_scale", "depth_unit"
USABLE = "usable as it is"  # said of a file that is a calibration, but one that might be misread
TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"
PLAIN_MODELS = ["", "none", "pinhole", "opencv", "plumb_bob", "rational_polynomial", "radtan", "radial-tangential"]
PLAIN_MODELS += "brown_conrady", "modified_brown_conrady", "inverse_brown_conrady"
FISHEYES = "equidistant", "fisheye", "opencv_fisheye", "kannala_brandt4", "kannalabrandt8"
OTHER_MODELS = "omni", "mei", "ds", "eucm", "fov", "ftheta", "double_sphere"
NO_MOVE = [0] * 3, [1, 0, 0, 0, 1, 0, 0, 0, 1]
WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+")
COLOR_WORDS, DEPTH_WORDS = {"color", "colour", "rgb"}, {"depth", "ir"}
MATTERS = re.compile(r"dist(?!ance)|coef|radial|tangential|fisheye|skew|^xi$|^[kds]\d$|depth.*(scale|unit|factor)")
SPEAKS_OF_UNIT = re.compile(r"depth\w*(scale|unit|factor)\w*\W+\d", re.IGNORECASE)
ABOUT_THE_FIT = re.compile(r"board|pattern|target|grid|header|flag|fix|zero|std|deviation|err|uncertain")
MOST_SKEW = 0.002  # of the focal length: about half a pixel at the edge
TYPED = "--intrinsics"  # the origin of four numbers that the user gives

PoseField = tuple[str, str, Any]  # its meaning, name and value


class _Fields(dict[str, Any]):
    """Values by their meaning."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # as the file spells them

    def add(self, meaning: str, name: str, value: Any) -> None:
        if meaning in self and _plain(self[meaning]) != _plain(value):
            raise ValueError(f"{self.names[meaning]} and {name} differ. Keep the one that is for these pictures")
        self[meaning], self.names[meaning] = value, name

    def numbers(self, meaning: str, *counts: int) -> list[float]:
        try:
            found = numbers(self.get(meaning, []))
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{self.names[meaning]} must hold only numbers, not {self[meaning]!r:.60}") from error
        if counts and meaning in self and len(found) not in counts:
            raise ValueError(
                f"{self.names[meaning]} has {len(found)} numbers, not {' or '.join(map(str, counts))}. "
                "Decimals need a point, not a comma"
            )
        return found

    def number(self, meaning: str) -> float:
        return sum(self.numbers(meaning, 1))


def load_calibration(given: KinectCalibration | StrPath) -> Intrinsics | KinectCalibration:
    if isinstance(given, KinectCalibration):
        return given
    check_not_factory_file(Path(given))
    with understood_as(given, "a calibration"):
        fields = read_fields(Path(given))
    if "d_off" in fields or {"baseline", "color", "depth"} <= fields.keys():
        return KinectCalibration.load(given)
    with understood_as(given, USABLE):
        return intrinsics_in(fields, str(given))


def depth_scale_in(path: Path) -> float | None:
    """Read only the depth scale from a file, whose other fields may be unusable."""
    fields: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):
        fields = read_fields(path)
    unit = _Fields()
    with understood_as(path, USABLE):
        for names, value in leaves(fields):
            meaning = _of_the_pair(names)
            if meaning and meaning in UNITS and not ABOUT_THE_FIT.search(".".join(names).lower()):
                unit.add(meaning, ".".join(names), value)
        check_depth_scale(scale := _scale(unit))
    if not unit and SPEAKS_OF_UNIT.search(read_text(path)):
        raise InputError(f"{path} seems to give the depth's unit, but that cannot be read. Add --depth-scale.")
    return scale


def typed_intrinsics(given: Camera | Sequence[float] | str) -> Intrinsics:
    try:
        camera = given if isinstance(given, Camera) else Camera(*numbers(given if isinstance(given, str) else [*given]))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"--intrinsics takes FX,FY,CX,CY in pixels, such as 525,525,319.5,239.5, not {given!r}. "
            "A file goes with --calibration."
        ) from error
    return Intrinsics(camera, None, TYPED)


def intrinsics_in(named: dict[str, Any], origin: str) -> Intrinsics:
    """Intrinsics from a calibration's fields. Raises ValueError with the cause if they are unusable."""
    color, depth, unit, poses = _sorted(named)
    lens = _lens(color, origin)
    return replace(lens, depth_scale=_scale(unit), depth_camera=_depth_camera(depth, poses, lens))


def _scale(unit: _Fields) -> float | None:
    metres = unit.number("depth_unit")
    return unit.number("depth_scale") if "depth_scale" in unit else float(f"{1 / metres:.6g}") if metres else None


def _sorted(named: dict[str, Any]) -> tuple[_Fields, _Fields, _Fields, list[PoseField]]:
    """The fields of the colour camera, of the depth camera and of the depth's unit, and those that may be a pose."""
    color, depth, unit = _Fields(), _Fields(), _Fields()
    poses: list[PoseField] = []
    for path, value in leaves(named):
        name, parts = ".".join(path), _words(path)
        own, parent = parts[-1], "".join(parts[-2]) if len(parts) > 1 else ""
        if ABOUT_THE_FIT.search(name.lower()):
            continue
        plain = "".join(word for word in own if word not in COLOR_WORDS | DEPTH_WORDS)
        plain = "roi" + plain if parent == "roi" else re.sub(r"^(camera1?|cam)(?=.)", "", plain)
        if meaning := _of_the_pair(path):
            if meaning in UNITS:
                unit.add(meaning, name, value)
            else:
                poses.append((meaning, name, value))
        elif meaning := _meaning(OF_A_LENS, plain):
            if meaning == "kind" and _model(value) not in (*FISHEYES, *OTHER_MODELS):
                continue  # a field that is only called model or type may name the product
            words = {word for part in parts for word in part}
            (depth if words & DEPTH_WORDS and not words & COLOR_WORDS else color).add(meaning, name, value)
        elif (MATTERS.search("".join(own)) or MATTERS.search(parent)) and re.search(
            r"[1-9]|[tT]rue", str(_plain(value))
        ):
            raise ValueError(
                f"its field {name} looks as if it matters, but is not known. Rename it, as to "
                "distortion_coefficients (in OpenCV's order) or depth_scale, or remove it"
            )
    return color, depth, unit, poses


def _words(path: tuple[str, ...]) -> list[list[str]]:
    return [[word.lower() for word in WORD.findall(part)] for part in path]


def _of_the_pair(path: tuple[str, ...]) -> str | None:
    parent, own = ("".join(words) for words in _words(("", *path)[-2:]))
    own = own.removeprefix("rgbd")
    return _meaning(OF_THE_PAIR, own) or _meaning(OF_THE_PAIR, parent + own)


def _plain(value: Any) -> list[float] | str:
    try:
        return numbers(value)
    except (ValueError, TypeError, KeyError):
        return str(value)


def _meaning(spellings: dict[str, str], name: str) -> str | None:
    return next((meaning for meaning, pattern in spellings.items() if re.fullmatch(pattern, name)), None)


def _lens(fields: _Fields, origin: str) -> Intrinsics:
    camera, is_fisheye = _camera(fields), _is_fisheye(fields)
    distortion = fields.numbers("distortion")
    if not distortion and fields.keys() & TERMS:
        distortion = [fields.number(term) for term in (("k1", "k2", "k3", "k4") if is_fisheye else TERMS)]
    if is_fisheye and not any(distortion[4:]):  # drivers fill the message's usual five
        distortion = [*distortion, 0, 0, 0, 0][:4]
    width, height = fields.numbers("size", 2) or (fields.number("width"), fields.number("height"))
    # A ROS driver may crop the calibrated picture, and then bin it.
    camera = replace(camera, cx=camera.cx - fields.number("roixoffset"), cy=camera.cy - fields.number("roiyoffset"))
    width, height = fields.number("roiwidth") or width, fields.number("roiheight") or height
    across, down = fields.number("binningx") or 1, fields.number("binningy") or 1
    camera = camera if across == down == 1 else camera.resized(1 / across, 1 / down)
    size = (int(width // across), int(height // down)) if width and height else None
    return Intrinsics(camera, size, origin, distortion=tuple(distortion), fisheye=is_fisheye)


def _camera(fields: _Fields) -> Camera:
    values = fields.numbers("matrix", 4, 9, 12, 16)
    if not values and fields.keys() >= {"fx", "fy", "cx", "cy"}:
        values = [fields.number(name) for name in ("fx", "fy", "cx", "cy")]
    if not values:
        raise ValueError("it needs the colour camera's camera_matrix, K or intrinsic_matrix, or fx, fy, cx and cy")
    if len(values) == 4:
        return Camera(*values)
    matrix = np.reshape(values, (-1, 3 if len(values) == 9 else 4))[:3, :3]
    matrix = matrix.T if matrix[2, :2].any() else matrix  # Open3D, MATLAB and ARKit go column by column
    camera = Camera(*matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())
    if np.tril(matrix, -1).any() or matrix[2, 2] != 1:
        raise ValueError(f"{fields.names['matrix']} must be the matrix [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    if abs(matrix[0, 1]) > MOST_SKEW * camera.fx:
        raise ValueError(
            f"{fields.names['matrix']} has a skew of {matrix[0, 1]:g}. Calibrate without one, or make it 0"
        )
    return camera


def _model(value: Any) -> str:
    return str(value).lower().strip('" \n').removeprefix("distortion.")


def _is_fisheye(fields: _Fields) -> bool:
    models = {name: _model(fields[name]) for name in ("model", "kind") if name in fields}
    for name, model in models.items():
        if model not in (*PLAIN_MODELS, *FISHEYES):
            raise ValueError(
                f"its {fields.names[name]} is {model!r}, not plumb_bob, rational_polynomial or equidistant"
            )
    return _model(fields.get("fisheye")) in ("1", "1.", "1.0", "true", "yes") or any(
        map(FISHEYES.count, models.values())
    )


def _depth_camera(fields: _Fields, poses: list[PoseField], color: Intrinsics) -> DepthCamera | None:
    """The depth camera and its pose, or None. Without a depth camera, a pose is something else's: a checkerboard's."""
    if not fields.keys() & {"matrix", "fx"}:
        return None
    lens, pair = _lens(fields, color.origin), _Fields()
    for meaning, name, value in sorted(poses, key=lambda field: _plain(field[2]) in NO_MOVE):
        if meaning not in pair or _plain(value) not in NO_MOVE:  # skips the identity R of each camera_info
            pair.add(meaning, name, value)
    if whole := pair.numbers("depth_to_color", 12, 16) or pair.numbers("color_to_depth", 12, 16):
        matrix = np.reshape(whole, (-1, 4))
        matrix = matrix.T if matrix[3:, :3].any() else matrix
        rotation, translation, is_reversed = matrix[:3, :3], matrix[:3, 3], "depth_to_color" not in pair
    elif "translation" in pair and "rotation" in pair:
        turn = np.array(pair.numbers("rotation", 3, 9))
        rotation = turn.reshape(3, 3) if len(turn) == 9 else cv2.Rodrigues(turn)[0]
        translation = np.array(pair.numbers("translation", 3))
        # Under a key such as color or color_to_depth, the pose runs from colour to depth.
        is_reversed = bool(re.search(r"(^|\.)(colou?r|rgb)[^.]*\.", pair.names["translation"].lower()))
    elif lens.camera == color.camera:
        return None
    else:
        raise ValueError(
            "it has a depth camera but no pose. Add the rotation and translation from depth to colour or, if depth "
            "is already registered, remove the depth camera"
        )
    pose = (rotation.T, -rotation.T @ translation) if is_reversed else (rotation, translation)
    return DepthCamera(lens, *pose)

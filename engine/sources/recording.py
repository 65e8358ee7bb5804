"""A folder of colour and depth pictures, paired by the numbers in their names."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.files import StrPath, json_fields
from engine.frame import Frame
from engine.kinect_calibration import KinectCalibration
from engine.sources.images import list_pictures, read_color, read_depth
from engine.sources.intrinsics import Intrinsics
from engine.sources.source import Source

log = logging.getLogger(__name__)

INTRINSICS = "intrinsic.json"
COLOR_FOLDERS = {"color", "colour", "rgb", "image", "images"}
DEPTH_NAME = re.compile(r"depth|(^|[-_.])d($|[-_.\d])", re.IGNORECASE)
# Words that name a picture's stream and not its moment.
STREAM_WORDS = re.compile(r"[-_.]c\d$|depth|colou?r|rgb|(^|[-_.])d($|[-_.])|[-_. ]", re.IGNORECASE)

Key = tuple[tuple[int, ...], str]


class Recording(Source):
    def __init__(self, folder: Path, calibration: KinectCalibration | StrPath | None = None) -> None:
        self.name = str(folder)
        colors, depths = _find_pictures(folder)
        if not colors or not depths:
            raise InputError(
                f"{folder} is not a recording: it has no {'depth' if colors else 'colour'} pictures. A recording "
                "has the folders color and depth, or pictures side by side with 'depth' or '_d' in the depth names."
            )
        self._pairs = [(colors[key], depths[key]) for key in sorted(colors.keys() & depths.keys())]
        if not self._pairs:
            raise InputError(
                f"In {folder} no colour and depth picture share a number, as {min(colors.values()).name} and "
                f"{min(depths.values()).name} show. Give the two pictures of a frame the same number."
            )
        self.length = len(self._pairs)
        lone = sorted(colors.get(key) or depths[key] for key in colors.keys() ^ depths.keys())
        if lone:
            log.warning("Skipping %d picture(s) with no partner, such as %s.", len(lone), lone[0])
        self.dropped = len(lone)
        self._geometry = _geometry(folder / INTRINSICS, calibration)
        self.calibration = self._geometry.origin

    def __iter__(self) -> Iterator[Frame]:
        for color_path, depth_path in self._pairs:
            yield self._read(color_path, depth_path)

    def _read(self, color_path: Path, depth_path: Path) -> Frame:
        color, depth = read_color(color_path), read_depth(depth_path)
        try:
            if isinstance(self._geometry, KinectCalibration):
                return Frame.from_disparity(color, depth, self._geometry)
            return Frame(color, self._geometry.metres(depth), self._geometry.camera)
        except InputError as error:
            raise InputError(f"{color_path} and {depth_path.name}: {error}") from error


def _find_pictures(folder: Path) -> tuple[dict[Key, Path], dict[Key, Path]]:
    subfolders = [path for path in folder.iterdir() if path.name.lower() in {*COLOR_FOLDERS, "depth"} and path.is_dir()]
    colors: dict[Key, Path] = {}
    depths: dict[Key, Path] = {}
    for place in subfolders if len(subfolders) > 1 else [folder, *subfolders]:
        for path in list_pictures(place, may_be_empty=True):
            is_depth = DEPTH_NAME.search(path.stem) if place == folder else place.name.lower() == "depth"
            other = (depths if is_depth else colors).setdefault(_moment(path.stem), path)
            if other != path:
                raise InputError(
                    f"{other} and {path} both look like the {'depth' if is_depth else 'colour'} picture of one "
                    "frame. Move one away; if it is the depth picture, put 'depth' in its name."
                )
    return colors, depths


def _moment(stem: str) -> Key:
    """A name's numbers, or what is left of a name that has none."""
    stem = STREAM_WORDS.sub(" ", stem)
    numbers = tuple(int(digits) for digits in re.findall(r"\d+", stem))
    return numbers, "" if numbers else stem.strip().lower()


def _geometry(own: Path, given: KinectCalibration | StrPath | None) -> Intrinsics | KinectCalibration:
    if given is None:
        if not own.exists():
            raise InputError(
                f"{own} is missing, and geometry needs the camera's intrinsics. Add that file, or give a calibration."
            )
        return Intrinsics.load(own)
    if not isinstance(given, KinectCalibration):
        with json_fields(given, "a calibration") as fields:
            is_open3d = "intrinsic_matrix" in fields
        if is_open3d:
            intrinsics = Intrinsics.load(given)
            if intrinsics.depth_scale is None and own.exists():  # the unit belongs to the pictures
                return replace(intrinsics, depth_scale=Intrinsics.load(own).depth_scale)
            return intrinsics
        given = KinectCalibration.load(given)
    if own.exists():
        raise InputError(
            f"{given.origin} is for a Kinect's raw disparity, but {own} says that depth there is already "
            "registered. Leave the calibration out."
        )
    return given

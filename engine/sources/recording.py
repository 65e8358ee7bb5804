"""Pictures in files: a recording with depth, a folder of colour pictures, or one picture."""

import glob
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.core.files import blaming, read_text
from engine.core.frame import Frame
from engine.core.kinect_calibration import KinectCalibration
from engine.core.registration import DEPTH_SCALE
from engine.errors import InputError
from engine.sources.calibration_files import load_calibration
from engine.sources.images import check_not_grey, read_color, read_depth
from engine.sources.intrinsics import MILLIMETRES, Intrinsics, color_frame
from engine.sources.layouts import PATTERNS, calibrations_in, find_shots
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.pairing import Shot, frame_numbers
from engine.sources.source import PictureFiles
from engine.sources.time_lists import COLOR_LIST, DEPTH_LIST, TUM_HEADER, TUM_SCALE

log = logging.getLogger(__name__)

INTRINSICS = "intrinsic.json"


class Recording(PictureFiles):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name = str(path)
        shots, self.dropped = _shots_at(path, given)
        self._shots, self.length = _with_times(shots, given, self.name), len(shots)
        self._folder, self._own_calibration = path if path.is_dir() else path.parent, None
        self._geometry: Intrinsics | KinectCalibration | None
        if shots[0].depth is not None:
            self._own_calibration = _own_calibration(self._folder, given)
            self._geometry = geometry = _depth_geometry(self._folder, self._own_calibration, given)
            self.depth_scale = geometry.exact_scale if isinstance(geometry, Intrinsics) else DEPTH_SCALE
        elif (path / INTRINSICS).exists() and given.depth != NO_DEPTH:
            raise InputError(
                f"{path} has {INTRINSICS} but no depth pictures. Put them in a folder named depth, or name them "
                f"with {PATTERNS}. For colour alone, add --depth {NO_DEPTH}."
            )
        else:
            self._geometry = given.color_lens(self.name)
        self.calibration = self._geometry.origin if self._geometry else None
        self._only = None if path.is_dir() else self._read(self._shots[0])

    def own_files(self) -> list[Path]:
        notes = self._own_calibration, *(Path(self.name, name) for name in (COLOR_LIST, DEPTH_LIST))
        pictures = (file for shot in self._shots for file in (shot.color, shot.depth) if file)
        return [*(note for note in notes if note and note.is_file()), *dict.fromkeys(pictures)]

    def _jobs(self) -> Iterator[Callable[[], Frame]]:
        return (partial(self._read, shot) if self._only is None else self._only.snapshot for shot in self._shots)

    def _read(self, shot: Shot) -> Frame:
        color, geometry = read_color(shot.color), self._geometry
        if shot is self._shots[0]:
            check_not_grey(shot.color, color, (read_color(later.color) for later in self._shots[1:]))
        depth = read_depth(shot.depth) if shot.depth else None
        with blaming(f"{shot.color} and {shot.depth.name}" if shot.depth else shot.color):
            if isinstance(geometry, KinectCalibration):
                assert depth is not None
                return Frame.from_disparity(color, depth, geometry, time=shot.time)
            return geometry.frame(color, depth, shot.time) if geometry else color_frame(color, None, shot.time)


def _shots_at(path: Path, given: Overrides) -> tuple[list[Shot], int]:
    if path.is_dir():
        return find_shots(path, given.color, given.depth)
    if not given.depth:
        return [Shot(path, None)], 0
    return find_shots(path.parent, glob.escape(path.name), given.depth)


def _with_times(shots: list[Shot], given: Overrides, name: str) -> list[Shot]:
    """Counted from the first frame."""
    if (start := shots[0].time) is not None:
        given.keep_clock(name)
        return [shot._replace(time=(shot.time or 0) - start) for shot in shots]
    if given.fps is None:
        return shots
    numbers = frame_numbers([shot.color for shot in shots])
    return [shot._replace(time=(number - numbers[0]) / given.fps) for shot, number in zip(shots, numbers, strict=True)]


def _own_calibration(folder: Path, given: Overrides) -> Path | None:
    if (folder / INTRINSICS).exists():
        return folder / INTRINSICS
    found = [] if given.calibration else calibrations_in(folder)
    if len(found) > 1:
        raise InputError(
            f"{found[0]} and {found[1].name} may both hold the intrinsics. Name the colour camera's with --calibration."
        )
    return found[0] if found else None


def _depth_geometry(folder: Path, file: Path | None, given: Overrides) -> Intrinsics | KinectCalibration:
    try:
        own = load_calibration(file) if file else None
    except InputError as error:
        if file == folder / INTRINSICS:
            raise
        raise InputError(f"{error} Or give --intrinsics FX,FY,CX,CY or another --calibration.") from error
    if isinstance(own, Intrinsics):
        return _with_unit(given.applied_to(own), folder)
    geometry = given.calibration or own
    if geometry is None:
        raise InputError(
            f"{folder / INTRINSICS} is missing, and geometry needs the camera's intrinsics. "
            f"Give --intrinsics FX,FY,CX,CY or --calibration FILE, or --depth {NO_DEPTH} to read colour alone."
        )
    if isinstance(geometry, Intrinsics):
        return _with_unit(given.applied_to(geometry), folder)
    given.kinect(str(folder))
    return geometry


def _with_unit(lens: Intrinsics, folder: Path) -> Intrinsics:
    """TUM's own recordings have 5000 units to the metre, but many others in their layout have 1000."""
    if lens.depth_scale is not None or not (folder / DEPTH_LIST).is_file():
        return lens
    if TUM_HEADER in read_text(folder / DEPTH_LIST)[:1000]:
        return replace(lens, depth_scale=TUM_SCALE)
    choice = f"--depth-scale {TUM_SCALE} for TUM's unit, or {MILLIMETRES} for millimetres"
    if not (folder / INTRINSICS).exists():
        raise InputError(f"{folder} has TUM's layout, but nothing in it gives the depth's unit. Add {choice}.")
    log.warning("%s has no depth_scale, which means millimetres. To be sure, add %s.", folder / INTRINSICS, choice)
    return lens

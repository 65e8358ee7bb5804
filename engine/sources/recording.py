"""Pictures in files: a recording with depth, a folder of colour pictures, or one picture."""

import glob
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.files import blaming
from engine.core.frame import Frame
from engine.core.kinect_calibration import KinectCalibration
from engine.core.ownership import RECORDING, manifest_of
from engine.core.registration import DEPTH_SCALE
from engine.errors import InputError
from engine.sources.clock import as_stamp
from engine.sources.folder_geometry import INTRINSICS, Geometry, depth_geometry
from engine.sources.images import is_grey, read_depth, read_picture
from engine.sources.intrinsics import Intrinsics, color_frame
from engine.sources.layouts import PATTERNS, find_shots, unread_depth
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.pairing import Shot, frame_numbers
from engine.sources.record3d import Record3D
from engine.sources.source import PictureFiles
from engine.sources.time_lists import COLOR_LIST, DEPTH_LIST, STAMP_LIST, read_stamp_list


class Recording(PictureFiles):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, folder = str(path), path if path.is_dir() else path.parent
        shots, self.dropped = _shots_at(path, given, self._warn)
        phone = Record3D.find(path) if path.is_dir() else None
        if phone and given.fps is None:
            shots = phone.timed(shots)
        self._shots, self.length = _with_times(_with_stamps(shots, path), given, self.name), len(shots)
        self._notes = [phone.file] if phone else []
        self._geometry: Geometry | None
        if shots[0].depth is not None:
            self._geometry, calibrations = depth_geometry(folder, given, phone, self._warn)
            self.depth_scale = self._geometry.exact_scale if isinstance(self._geometry, Intrinsics) else DEPTH_SCALE
            self._notes += calibrations
        else:
            if path.is_dir() and given.depth != NO_DEPTH:
                self._check_has_no_depth(path)
            self._geometry = given.color_lens(self.name)
        self.calibration = self._geometry.origin if self._geometry else None
        self._only = None if path.is_dir() else self._read(self._shots[0])

    def _check_has_no_depth(self, folder: Path) -> None:
        if (folder / INTRINSICS).exists():
            raise InputError(
                f"{folder} has {INTRINSICS} but no depth pictures. Put them in a folder named depth, or name them "
                f"with {PATTERNS}. For colour alone, add --depth {NO_DEPTH}."
            )
        if unread := unread_depth(folder, {shot.color for shot in self._shots}):
            self._warn(
                f"{unread} looks like depth but is not read, so this is by colour alone. If depth is in 16-bit or "
                f"float pictures, EXR or .npy, name it with --depth 'PATTERN', and else convert it to one of those. "
                f"--depth {NO_DEPTH} says that colour alone is meant."
            )

    def own_files(self) -> list[Path]:
        notes = *self._notes, *(Path(self.name, name) for name in (COLOR_LIST, DEPTH_LIST, STAMP_LIST))
        pictures = (file for shot in self._shots for file in (shot.color, shot.depth) if file)
        return [*(note for note in notes if note.is_file()), *dict.fromkeys(pictures)]

    def _jobs(self) -> Iterator[Callable[[], Frame]]:
        return (partial(self._read, shot) if self._only is None else self._only.snapshot for shot in self._shots)

    def _read(self, shot: Shot) -> Frame:
        color, is_stored_grey = read_picture(shot.color)
        frame = self._frame(shot, color).stamped(shot.stamp_ns)
        if is_stored_grey or (
            shot is self._shots[0] and is_grey(color, (read_picture(later.color)[0] for later in self._shots[1:]))
        ):
            frame.grey_file = str(shot.color)
        return frame

    def _frame(self, shot: Shot, color: np.ndarray) -> Frame:
        geometry = self._geometry
        depth = read_depth(shot.depth) if shot.depth else None
        with blaming(f"{shot.color} and {shot.depth.name}" if shot.depth else shot.color):
            if isinstance(geometry, KinectCalibration):
                assert depth is not None
                return Frame.from_disparity(color, depth, geometry, time=shot.time)
            return geometry.frame(color, depth, shot.time) if geometry else color_frame(color, None, shot.time)


def _shots_at(path: Path, given: Overrides, warn: Callable[[str], None]) -> tuple[list[Shot], int]:
    if path.is_dir():
        return find_shots(path, given.color, given.depth, warn)
    if not given.depth:
        return [Shot(path, None)], 0
    return find_shots(path.parent, glob.escape(path.name), given.depth, warn)


def _with_stamps(shots: list[Shot], path: Path) -> list[Shot]:
    """Add `stamp_ns`: what `engine record` saved, or else the shots' own times, unless those start at 0."""
    if (path / STAMP_LIST).is_file() and manifest_of(path, RECORDING).is_file():  # else the file is not ours
        stamps = read_stamp_list(path / STAMP_LIST)
        return [shot._replace(stamp_ns=stamps.get(shot.color)) for shot in shots]
    return [shot._replace(stamp_ns=as_stamp(shot.time)) for shot in shots] if shots[0].time else shots


def _with_times(shots: list[Shot], given: Overrides, name: str) -> list[Shot]:
    """The shots with times counted from the first frame, or derived from --fps."""
    if (start := shots[0].time) is not None:
        given.keep_clock(name)
        return [shot._replace(time=(shot.time or 0) - start) for shot in shots]
    if given.fps is None:
        return shots
    numbers = frame_numbers([shot.color for shot in shots])
    return [shot._replace(time=(number - numbers[0]) / given.fps) for shot, number in zip(shots, numbers, strict=True)]

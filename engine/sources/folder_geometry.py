"""The intrinsics and the depth's unit of a folder of pictures: from its own files, and from what the user gives."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.core.files import read_text
from engine.core.kinect_calibration import KinectCalibration
from engine.errors import InputError
from engine.sources.calibration_files import TYPED, depth_scale_in, load_calibration
from engine.sources.intrinsics import MILLIMETRES, Intrinsics
from engine.sources.layouts import calibrations_in
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.record3d import Record3D
from engine.sources.time_lists import DEPTH_LIST, TUM_HEADER, TUM_SCALE

INTRINSICS = "intrinsic.json"

Geometry = Intrinsics | KinectCalibration


def depth_geometry(
    folder: Path, given: Overrides, phone: Record3D | None, warn: Callable[[str], None]
) -> tuple[Geometry, list[Path]]:
    """The folder's calibration with the user's overrides applied, and the calibration files found in it."""
    files = [folder / INTRINSICS] if (folder / INTRINSICS).exists() else calibrations_in(folder)
    if given.calibration is None:
        geometry = _own(folder, files, phone)
    elif isinstance(given.calibration, Intrinsics):
        geometry = _with_the_rest_of(files, given.calibration, given)
    else:
        geometry = given.calibration
        if files == [folder / INTRINSICS] and isinstance(_if_usable(files[0]), Intrinsics):
            given.lens(str(files[0]))  # raises, since that file says the depth is metric
    if isinstance(geometry, KinectCalibration):
        given.kinect(str(folder))
        return geometry, files
    return _with_unit(given.applied_to(geometry), folder, warn), files


def _own(folder: Path, files: list[Path], phone: Record3D | None) -> Geometry:
    if len(files) > 1:
        raise InputError(
            f"{files[0]} and {files[1].name} may both hold the intrinsics. Name the colour camera's with --calibration."
        )
    try:
        if files:
            return load_calibration(files[0])
        if phone:
            return phone.lens()
        Record3D.check_readable(folder)
    except InputError as error:
        raise InputError(f"{error} Or give --intrinsics FX,FY,CX,CY or another --calibration.") from error
    raise InputError(
        f"{folder / INTRINSICS} is missing, and geometry needs the camera's intrinsics. "
        f"Give --intrinsics FX,FY,CX,CY or --calibration FILE, or --depth {NO_DEPTH} to read colour alone."
    )


def _with_the_rest_of(files: list[Path], lens: Intrinsics, given: Overrides) -> Geometry:
    """The user's `lens`, completed with the depth unit and depth camera from the folder's own files."""
    has_unit = given.depth_scale or lens.depth_scale
    stated = {} if has_unit else {scale: file for file in files if (scale := depth_scale_in(file))}
    if len(stated) > 1:
        raise InputError(f"{' and '.join(map(str, stated.values()))} give different depth units. Add --depth-scale.")
    is_kept = len(files) == 1 and (lens.origin == TYPED or files[0].name == INTRINSICS)
    own = _if_usable(files[0]) if is_kept else None
    if isinstance(own, KinectCalibration) and not has_unit:
        raise InputError(
            f"By {own.origin} the depth is a Kinect v1's raw disparity, which needs more than intrinsics. Correct that "
            "file, or if the depth is a length, add --depth-scale."
        )
    depth_camera = own.depth_camera if isinstance(own, Intrinsics) else None
    return replace(lens, depth_scale=next(iter(stated), None), depth_camera=depth_camera)


def _if_usable(file: Path) -> Geometry | None:
    with suppress(InputError):
        return load_calibration(file)
    return None


def _with_unit(lens: Intrinsics, folder: Path, warn: Callable[[str], None]) -> Intrinsics:
    """TUM's own recordings have 5000 units to the metre, but many others in their layout have 1000."""
    if lens.depth_scale is not None or not (folder / DEPTH_LIST).is_file():
        return lens
    if TUM_HEADER in read_text(folder / DEPTH_LIST)[:1000]:
        return replace(lens, depth_scale=TUM_SCALE)
    choice = f"--depth-scale {TUM_SCALE} for TUM's unit, or {MILLIMETRES} for millimetres"
    if not (folder / INTRINSICS).exists():
        raise InputError(f"{folder} has TUM's layout, but nothing in it gives the depth's unit. Add {choice}.")
    warn(f"{folder / INTRINSICS} has no depth_scale, which means millimetres. To be sure, add {choice}.")
    return lens

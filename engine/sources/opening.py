"""Choosing the source for a path or a device name."""

from pathlib import Path

from engine.checks import check_integer, check_number
from engine.errors import InputError
from engine.files import StrPath, reading
from engine.kinect_calibration import KinectCalibration
from engine.overlap import thread_count
from engine.sources.calibration_files import Overrides, load_calibration
from engine.sources.fakenect import INDEX, FakenectDump
from engine.sources.images import SUFFIXES
from engine.sources.intrinsics import check_depth_scale
from engine.sources.recording import Recording
from engine.sources.source import Source

CLOUD_SUFFIXES = ".ply", ".pcd"


def open_source(
    path: StrPath | None = None,
    *,
    device: str | None = None,
    calibration: KinectCalibration | StrPath | None = None,
    depth_scale: float | None = None,
    fps: float | None = None,
    threads: int | None = None,
) -> Source:
    """Open a recording, video, picture, point cloud or camera.

    calibration, depth_scale: win over the source's own. The scale is units to the metre.
    fps: gives times to pictures that have none.
    threads: that read files ahead; with 1, a frame is read when it is asked for.
    """
    if (path is None) == (device is None):
        raise InputError("Give one source: a recording, video or picture, or a device such as kinect.")
    check_depth_scale(depth_scale)
    if fps is not None:
        check_number("fps", fps, 0)
    if threads is not None:
        check_integer("threads", threads, 1)
    given = Overrides(None if calibration is None else load_calibration(calibration), depth_scale, fps)
    if path is None:
        from engine.sources.cameras.choice import open_camera

        return open_camera(str(device), given)
    with reading(path):
        Path(path).stat()
        source = _open_path(Path(path), given)
    source.threads = thread_count(threads)
    if not isinstance(calibration, KinectCalibration):
        files = {"path": path, "calibration": calibration}
        source.arguments = {name: file and str(Path(file).absolute()) for name, file in files.items()}
        source.arguments |= {"depth_scale": depth_scale, "fps": fps}
    return source


def _open_path(path: Path, given: Overrides) -> Source:
    suffix = path.suffix.lower()
    if (path / INDEX).is_file():
        given.keep_clock(str(path))
        return FakenectDump(path, given.kinect(str(path)))
    if path.is_dir() or suffix in SUFFIXES:
        return Recording(path, given)
    if suffix in (".bag", ".db3"):
        from engine.sources.cameras.realsense import RealSenseFile

        return RealSenseFile(path, given)
    if suffix in CLOUD_SUFFIXES:
        from engine.sources.cloud_files import CloudFile

        return CloudFile(path, given)
    from engine.sources.video import Video

    return Video(path, given)

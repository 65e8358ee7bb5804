"""Choosing the source for a path or a device name."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from engine.core.camera import Camera
from engine.core.checks import check_integer, check_number
from engine.core.concurrency import thread_count
from engine.core.files import StrPath, reading
from engine.core.kinect_calibration import KinectCalibration
from engine.errors import InputError
from engine.sources.animation import Animation, is_animation
from engine.sources.calibration_files import load_calibration, typed_intrinsics
from engine.sources.fakenect import INDEX, FakenectDump
from engine.sources.images import is_picture, list_pictures
from engine.sources.intrinsics import check_depth_scale
from engine.sources.overrides import Overrides
from engine.sources.recording import Recording
from engine.sources.source import Source

CLOUD_SUFFIXES = ".ply", ".pcd"
BAG_SUFFIXES, BAG_METADATA = {".bag", ".db3", ".mcap"}, "metadata.yaml"


def open_source(
    path: StrPath | None = None,
    *,
    device: str | None = None,
    calibration: KinectCalibration | StrPath | None = None,
    intrinsics: Camera | Sequence[float] | str | None = None,
    depth_scale: float | None = None,
    fps: float | None = None,
    color: str | None = None,
    depth: str | None = None,
    color_topic: str | None = None,
    depth_topic: str | None = None,
    threads: int | None = None,
) -> Source:
    """Open a recording, bag, video, picture, point cloud or camera.

    calibration, depth_scale: win over the source's own. The scale is units to the metre.
    intrinsics: fx, fy, cx and cy in pixels, in place of a calibration.
    fps: gives times to pictures that have none.
    color, depth: patterns such as "left/*.jpg" that name the pictures in a folder.
    color_topic, depth_topic: choose among those of ROS. A depth or depth_topic of "none" reads colour alone.
    threads: that read files ahead; with 1, a frame is read when it is asked for.
    """
    if (path is None) == (device is None):
        raise InputError("Give one source: a recording, video or picture, or a device such as kinect.")
    check_depth_scale(depth_scale)
    if fps is not None:
        check_number("fps", fps, 0)
    if threads is not None:
        check_integer("threads", threads, 1)
    if calibration is not None and intrinsics is not None:
        raise InputError("--intrinsics and --calibration both give the intrinsics. Leave one out.")
    typed = None if intrinsics is None else typed_intrinsics(intrinsics)
    color, depth = color and str(color), depth and str(depth)
    choices = {"color": color, "depth": depth, "color_topic": color_topic, "depth_topic": depth_topic}
    given = Overrides(typed if calibration is None else load_calibration(calibration), depth_scale, fps, **choices)
    if path is None:
        from engine.sources.cameras.choice import open_camera

        return open_camera(str(device), given)
    with reading(path):
        Path(path).stat()
        source = _open_folder(Path(path), given) if Path(path).is_dir() else _open_file(Path(path), given)
    source.threads = thread_count(threads)
    if not isinstance(calibration, KinectCalibration):
        files = {"path": path, "calibration": calibration}
        source.arguments = {name: file and str(Path(file).absolute()) for name, file in files.items()}
        source.arguments |= {"depth_scale": depth_scale, "fps": fps}
        chosen = choices | {"intrinsics": typed and list(astuple(typed.camera))}
        source.arguments |= {name: value for name, value in chosen.items() if value}
    return source


def _open_folder(path: Path, given: Overrides) -> Source:
    if (path / INDEX).is_file():
        given.keep_clock(str(path))
        given.choose_only(str(path))
        return FakenectDump(path, given.kinect(str(path)))
    if list_pictures(path, True, BAG_SUFFIXES | {".zstd"}) and (path / BAG_METADATA).is_file():
        return _open_bag(path, given)
    given.choose_only(str(path), "color", "depth")
    return Recording(path, given)


def _open_file(path: Path, given: Overrides) -> Source:
    """Each reader is imported when it is needed: their libraries take a while to load."""
    suffix = path.suffix.lower()
    if suffix in BAG_SUFFIXES or path.name.endswith(".bag.active"):
        return _open_bag(path, given)
    if (path.name == BAG_METADATA or suffix == ".zstd") and (path.parent / BAG_METADATA).is_file():
        return _open_bag(path.parent, given)
    if is_picture(path) and not is_animation(path):
        given.choose_only(str(path), "depth")
        return Recording(path, given)
    given.choose_only(str(path))
    if is_picture(path):
        return Animation(path, given)
    if suffix in CLOUD_SUFFIXES:
        from engine.sources.cloud_files import CloudFile

        return CloudFile(path, given)
    from engine.sources.azure_kinect import AzureKinectFile, has_depth_track
    from engine.sources.video import Video

    return AzureKinectFile(path, given) if suffix == ".mkv" and has_depth_track(path) else Video(path, given)


def _open_bag(path: Path, given: Overrides) -> Source:
    from engine.sources.ros.bag import opened_bag
    from engine.sources.ros.source import RosBag

    given.keep_clock(str(path))
    with opened_bag(path) as bag:
        bag.check_not_orbbec()
        if path.is_dir() or not bag.is_realsense:
            given.choose_only(str(path), "color_topic", "depth_topic")
            return RosBag(bag, given)
    from engine.sources.cameras.realsense import RealSenseFile

    given.choose_only(str(path))
    return RealSenseFile(path, given)

"""Choosing the source for a path or a device name."""

from pathlib import Path

from engine.errors import InputError
from engine.files import StrPath, reading
from engine.kinect_calibration import KinectCalibration
from engine.sources.fakenect import INDEX, FakenectDump
from engine.sources.images import SingleImage
from engine.sources.recording import Recording
from engine.sources.source import Source


def open_source(
    path: StrPath | None = None, *, device: str | None = None, calibration: KinectCalibration | StrPath | None = None
) -> Source:
    """Open a recording folder, a fakenect dump, a picture or a camera. `calibration` wins over its own."""
    if (path is None) == (device is None):
        raise InputError("Give one source: a recording or picture, or a device such as kinect.")
    if path is None:
        if device != "kinect":
            raise InputError(f"The device {device!r} is not supported. Use kinect.")
        from engine.sources.kinect import KinectSource

        return KinectSource(calibration)
    path = Path(path)
    with reading(path):
        path.stat()
        if (path / INDEX).is_file():
            return FakenectDump(path, calibration)
        if path.is_dir():
            return Recording(path, calibration)
    if calibration is not None:
        raise InputError(f"{path} is a single picture with no depth, so a calibration has no use. Leave it out.")
    return SingleImage(path)

"""From a name such as realsense or webcam:1 to an open camera."""

from collections.abc import Callable

from engine.errors import DeviceError, InputError
from engine.sources.cameras.kinect import KinectCamera
from engine.sources.cameras.kinect2 import Kinect2Camera
from engine.sources.cameras.live import LiveCamera, driving
from engine.sources.cameras.realsense import RealSenseCamera
from engine.sources.cameras.webcam import Webcam
from engine.sources.overrides import Overrides
from engine_bindings.errors import DriverError, MissingDriverError, NoCameraError

LONGEST_INDEX = 2  # digits; a RealSense's serial is digits too


def _either_kinect(name: str, which: int | str, given: Overrides) -> LiveCamera:
    try:
        return KinectCamera(name, which, given)
    except (MissingDriverError, NoCameraError) as first:
        if which != 0:
            raise
        try:
            return Kinect2Camera(name, which, given)
        except MissingDriverError:
            raise first from None
        except DriverError as second:
            raise DeviceError(f"{second} As for a Kinect v1: {first}") from second


def _ros(name: str, which: int | str, given: Overrides) -> LiveCamera:
    from engine.sources.cameras.ros import RosCamera  # its message types are slow to load

    return RosCamera(name, which, given)


CAMERAS: dict[str, Callable[[str, int | str, Overrides], LiveCamera]] = {
    "kinect": _either_kinect,
    "kinect1": KinectCamera,
    "kinect2": Kinect2Camera,
    "realsense": RealSenseCamera,
    "ros": _ros,
    "webcam": Webcam,
}


def open_camera(name: str, given: Overrides) -> LiveCamera:
    kind, _, which = name.partition(":")
    if kind.lower() not in CAMERAS:
        raise InputError(f"The device {name!r} is not supported. Use one of {', '.join(CAMERAS)}.")
    given.keep_clock("A camera")
    given.choose_only("A camera", *("color_topic", "depth_topic") * (kind.lower() == "ros"))
    is_index = which.isdecimal() and len(which) <= LONGEST_INDEX
    with driving():
        return CAMERAS[kind.lower()](name, int(which) if is_index else which or 0, given)

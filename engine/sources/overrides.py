"""What the user says of a source."""

from dataclasses import dataclass, replace

from engine.core.kinect_calibration import KinectCalibration
from engine.errors import InputError
from engine.sources.intrinsics import Intrinsics

NO_DEPTH = "none"  # in place of a pattern or a topic
CHOICES = {
    "color": "a folder of pictures",
    "depth": "a picture or a folder of them",
    "color_topic": "a ROS bag",
    "depth_topic": "a ROS bag",
}


@dataclass(frozen=True)
class Overrides:
    """It wins over what the source says of itself."""

    calibration: Intrinsics | KinectCalibration | None = None
    depth_scale: float | None = None
    fps: float | None = None
    color: str | None = None  # patterns of file names
    depth: str | None = None
    color_topic: str | None = None
    depth_topic: str | None = None

    def lens(self, source: str) -> Intrinsics | None:
        """For a source whose depth, if it has any, is in a unit of length."""
        if isinstance(self.calibration, KinectCalibration):
            raise InputError(
                f"{self.calibration.origin} is for a Kinect v1's raw disparity, which {source} does not hold. "
                "Leave the calibration out, or give the colour camera's intrinsics."
            )
        return self.calibration

    def aligned_lens(self, source: str) -> Intrinsics | None:
        """For a source whose own SDK registers its depth."""
        if (lens := self.lens(source)) and lens.depth_camera:
            raise InputError(
                f"{lens.origin} has a depth camera, but the depth of {source} is already registered. "
                "Give one camera's intrinsics alone."
            )
        return lens

    def applied_to(self, own: Intrinsics) -> Intrinsics:
        """The depth's unit and camera belong to the pictures, so other intrinsics keep them unless they state them."""
        lens = self.lens(own.origin) or own
        scale = self.depth_scale or lens.depth_scale or own.depth_scale
        return replace(lens, depth_scale=scale, depth_camera=lens.depth_camera or own.depth_camera)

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

    def choose_only(self, source: str, *usable: str) -> None:
        for name, home in CHOICES.items():
            if getattr(self, name) and name not in usable:
                raise InputError(f"{source} is not {home}, so --{name.replace('_', '-')} has no use. Leave it out.")

    def keep_clock(self, source: str) -> None:
        if self.fps is not None:
            raise InputError(f"{source} has its own timestamps. Leave --fps out.")

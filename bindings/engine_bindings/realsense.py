"""RealSense cameras and their recordings, through pyrealsense2, with depth aligned to colour."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from engine_bindings.errors import DriverError, NoCameraError, import_driver

REMEDY = "Install it with: pip install '.[realsense]'. On Linux it also needs libusb-1.0-0 and libudev1."
WAIT = 50  # milliseconds
STALL = 10.0  # seconds for which a file may give nothing
USUAL_SIZE, USUAL_RATE = (640, 480), 30
CHANNELS = {"rgb8": np.s_[:3], "rgba8": np.s_[:3], "bgr8": np.s_[2::-1], "bgra8": np.s_[2::-1]}


class Shot(NamedTuple):
    color: np.ndarray  # (H, W, 3) uint8 RGB
    depth: np.ndarray  # (H, W) uint16
    time: float  # seconds on the colour camera's clock
    pinhole: tuple[float, float, float, float]  # fx, fy, cx, cy
    model: str  # of distortion
    coefficients: tuple[float, ...]


def load_sdk() -> Any:
    return import_driver("pyrealsense2", REMEDY)


@contextmanager
def _explained(advice: str = "{}") -> Iterator[None]:
    try:
        yield
    except DriverError:
        raise
    except RuntimeError as error:
        raise DriverError(advice.format(" ".join(str(error).split()).rstrip("."))) from error


def serials() -> list[str]:
    rs = load_sdk()
    with _explained("RealSense cameras cannot be listed ({}). On Linux, install librealsense's udev rules."):
        return [device.get_info(rs.camera_info.serial_number) for device in rs.context().query_devices()]


class Stream:
    def __init__(self, pipeline: Any, config: Any) -> None:
        self._rs, self._pipeline = load_sdk(), pipeline
        self._device = pipeline.start(config).get_device()
        self.depth_unit: float = self._device.first_depth_sensor().get_depth_scale()  # metres
        self.unpaired = 0  # depth pictures that came without their colour picture
        self._align = self._rs.align(self._rs.stream.color)
        self._paired: tuple[object, object] = None, None
        self._seen: object = None

    def poll(self) -> Shot | None:
        with _explained():
            arrived, frames = self._pipeline.try_wait_for_frames(WAIT)
            return self._shot(frames) if arrived and self._is_a_new_pair(frames) else None

    def play(self) -> Iterator[Shot]:
        """Every frame of a file. Its end looks like a timeout."""
        playback, heard = self._device.as_playback(), time.monotonic()
        while time.monotonic() < heard + STALL:
            stopped, before = playback.current_status() == self._rs.playback_status.stopped, self._seen
            if shot := self.poll():
                yield shot
            if shot or self._seen != before:
                heard = time.monotonic()
            elif stopped:
                return
        raise DriverError("it stops before its end")

    def close(self) -> None:
        with suppress(RuntimeError):  # an unplugged camera has stopped by itself
            self._pipeline.stop()

    def _is_a_new_pair(self, frames: Any) -> bool:
        """Without frame-rate metadata the SDK sends each picture twice, once with the wrong partner."""
        color, depth = frames.get_color_frame(), frames.get_depth_frame()
        if not (color and depth):
            return False
        marks = (color.frame_number, color.timestamp), (depth.frame_number, depth.timestamp)
        self.unpaired += self._seen is None or marks[1] != self._seen[1]  # type: ignore[index]
        self._seen = marks
        if marks[0] == self._paired[0] or marks[1] == self._paired[1] or not self._same_moment(color, depth):
            return False
        self._paired = marks
        self.unpaired -= 1
        return True

    def _same_moment(self, color: Any, depth: Any) -> bool:
        interval = 1000 / (max(color.profile.fps(), depth.profile.fps()) or USUAL_RATE)
        if abs(color.timestamp - depth.timestamp) <= 0.55 * interval:
            return True
        # A camera's two sensors can have unrelated clocks; then only the times of arrival compare.
        arrival, domains = self._rs.frame_metadata_value.time_of_arrival, self._rs.timestamp_domain
        if domains.hardware_clock not in (color.frame_timestamp_domain, depth.frame_timestamp_domain):
            return False
        if not (color.supports_frame_metadata(arrival) and depth.supports_frame_metadata(arrival)):
            return False
        return bool(abs(color.get_frame_metadata(arrival) - depth.get_frame_metadata(arrival)) < interval)

    def _shot(self, frames: Any) -> Shot:
        """Pictures are copied, since the SDK has only a few buffers."""
        aligned = self._align.process(frames)
        color, depth = aligned.get_color_frame(), aligned.get_depth_frame()
        pixels = color.profile.format().name
        if pixels == "yuyv":
            color, pixels = self._rs.yuy_decoder().process(color), "rgb8"
        if pixels not in CHANNELS:
            raise DriverError(f"its colour is {pixels}, not RGB, BGR or YUYV")
        lens = depth.profile.as_video_stream_profile().intrinsics
        return Shot(
            np.asarray(color.get_data())[..., CHANNELS[pixels]].copy(),
            np.array(depth.get_data()),
            color.timestamp / 1000,
            (lens.fx, lens.fy, lens.ppx, lens.ppy),
            lens.model.name,
            tuple(lens.coeffs),
        )


def open_camera(which: int | str, size: tuple[int, int] | None = None) -> Stream:
    """By index or serial. Cameras are listed first, since starting without one blocks for 15 s."""
    rs, present = load_sdk(), serials()
    serial = present[which] if isinstance(which, int) and which < len(present) else which
    if serial not in present:
        if present:
            raise NoCameraError(f"There is no RealSense {which}. The serials are: {', '.join(present)}.")
        raise NoCameraError("No RealSense camera was found. Check its cable, and that it is on a USB 3 port.")
    with _explained("The RealSense does not start ({}). Close other programs that use it, and use a USB 3 port."):
        pipeline = rs.pipeline()
        for shape, rate in ((size or USUAL_SIZE, USUAL_RATE), ((0, 0), 0)):  # 0 is whatever the camera offers
            config = rs.config()
            config.enable_device(serial)
            config.enable_stream(rs.stream.color, *shape, rs.format.rgb8, rate)
            config.enable_stream(rs.stream.depth, rs.format.z16, rate)
            if config.can_resolve(pipeline):
                break
        return Stream(pipeline, config)


def open_file(path: str) -> Stream:
    rs = load_sdk()
    with _explained():
        pipeline, config = rs.pipeline(), rs.config()
        config.enable_device_from_file(path, repeat_playback=False)
        config.enable_stream(rs.stream.color)
        config.enable_stream(rs.stream.depth)
        # Before the start, or the first frames are lost.
        config.resolve(pipeline).get_device().as_playback().set_real_time(False)
        return Stream(pipeline, config)

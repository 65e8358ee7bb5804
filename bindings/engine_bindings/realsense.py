"""RealSense cameras and their recordings, through pyrealsense2, with depth aligned to colour."""

import math
import platform
import sys
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from engine_bindings.errors import DriverError, MissingDriverError, NoCameraError, UnusableStreamsError, import_driver
from engine_bindings.realsense_playback import Player

OLDEST = 2, 58  # the first release that reads .db3
WAIT = 50  # milliseconds
BACKLOG = 16  # pictures of one stream that may wait for their partners
WRAP = 2**32 / 1000  # milliseconds after which a camera's clock starts again
USUAL_SIZE, USUAL_RATE = (640, 480), 30
CHANNELS = {"rgb8": np.s_[:3], "rgba8": np.s_[:3], "bgr8": np.s_[2::-1], "bgra8": np.s_[2::-1]}


class Shot(NamedTuple):
    color: np.ndarray  # (H, W, 3) uint8 RGB
    depth: np.ndarray  # (H, W) uint16
    time: float  # seconds on the colour camera's clock, counted on past its wrap
    pinhole: tuple[float, float, float, float]  # fx, fy, cx, cy
    model: str  # of distortion
    coefficients: tuple[float, ...]


def load_sdk() -> Any:
    rs = import_driver("pyrealsense2", _remedy())
    if tuple(map(int, getattr(rs, "__version__", "0").split(".")[:2])) < OLDEST:  # older wheels state no version
        raise MissingDriverError(f"pyrealsense2 must be {OLDEST[0]}.{OLDEST[1]} or newer. {_remedy()}")
    return rs


def _remedy() -> str:
    system = sys.platform, platform.machine().lower()
    install = "Install it with: pip install '.[realsense]'."
    if system == ("win32", "amd64"):
        return install
    if system == ("linux", "x86_64"):
        return f"{install} It also needs libusb-1.0-0 and libudev1."
    return (
        "For this Python, pip has it only for x86-64 Linux and Windows. "
        "Here, build librealsense from its source with -DBUILD_PYTHON_BINDINGS=ON, and put the module on PYTHONPATH."
    )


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


class _Clock:
    """Times that keep rising."""

    def __init__(self) -> None:
        self._last: tuple[float, Any] | None = None
        self._offset = 0.0

    def seconds(self, picture: Any) -> float:
        stamp, domain = picture.timestamp, picture.frame_timestamp_domain
        if self._last:
            step = stamp - self._last[0]
            if domain == self._last[1] and step < -WRAP / 2:
                self._offset += WRAP
            elif domain != self._last[1] or step <= 0:  # the SDK changed or reset its clock
                self._offset += _interval(picture) - step
        self._last = stamp, domain
        return float(stamp + self._offset) / 1000


def _interval(*pictures: Any) -> float:
    return float(1000 / (max(picture.profile.fps() for picture in pictures) or USUAL_RATE))


class _Pairing:
    """Makes shots of single pictures. The SDK's own matching repeats some, loses others, and ignores the wrap."""

    def __init__(self) -> None:
        self.unpaired = 0  # depth pictures that found no colour picture
        self._rs = rs = load_sdk()
        self._colors: deque[Any] = deque()
        self._depths: deque[Any] = deque()
        self._align, self._clock = rs.align(rs.stream.color), _Clock()

    def add(self, picture: Any) -> Shot | None:
        picture.keep()  # the SDK has only a few buffers
        if picture.profile.stream_type() == self._rs.stream.depth:
            self._depths.append(picture)
            shot = self._closest([(color, picture) for color in self._colors])
        else:
            self._colors.append(picture)
            shot = self._closest([(picture, depth) for depth in self._depths])
        self._forget(len(self._colors) - BACKLOG, len(self._depths) - BACKLOG)
        return shot

    def finish(self) -> Shot | None:
        shot = self._closest([(color, depth) for color in self._colors for depth in self._depths], last=True)
        self._forget(len(self._colors), len(self._depths))
        return shot

    def _closest(self, pairs: list[tuple[Any, Any]], last: bool = False) -> Shot | None:
        gaps = [self._gap(*pair, last) for pair in pairs]
        if min(gaps, default=math.inf) == math.inf:
            return None
        color, depth = pairs[gaps.index(min(gaps))]
        self._forget(self._colors.index(color), self._depths.index(depth))
        return self._shot(self._colors.popleft(), self._depths.popleft())

    def _forget(self, colors: int, depths: int) -> None:
        for _ in range(colors):
            self._colors.popleft()
        for _ in range(depths):
            self._depths.popleft()
            self.unpaired += 1

    def _gap(self, color: Any, depth: Any, last: bool) -> float:
        """Milliseconds between two pictures of one moment, else infinity."""
        interval, gap = _interval(color, depth), abs(math.remainder(color.timestamp - depth.timestamp, WRAP))
        if gap <= 0.55 * interval:
            return gap
        if gap < BACKLOG / 2 * interval and not last:  # one clock, so the true partner may still come
            return math.inf
        # A camera's two sensors can have unrelated clocks; then only the times of arrival compare.
        arrival, domains = self._rs.frame_metadata_value.time_of_arrival, self._rs.timestamp_domain
        if domains.hardware_clock not in (color.frame_timestamp_domain, depth.frame_timestamp_domain):
            return math.inf
        if not (color.supports_frame_metadata(arrival) and depth.supports_frame_metadata(arrival)):
            return math.inf
        gap = abs(color.get_frame_metadata(arrival) - depth.get_frame_metadata(arrival))
        return gap if gap < interval else math.inf

    def _frameset(self, *pictures: Any) -> Any:
        """Only a processing block can make one."""
        made: list[Any] = []
        block = self._rs.processing_block(lambda _, source: made.append(source.allocate_composite_frame(pictures)))
        block.invoke(pictures[0])
        return made.pop().as_frameset()

    def _shot(self, color: Any, depth: Any) -> Shot:
        """Pictures are copied, since the SDK has only a few buffers."""
        aligned = self._align.process(self._frameset(color, depth)).get_depth_frame()
        time, pixels = self._clock.seconds(color), color.profile.format().name
        if pixels not in (*CHANNELS, "yuyv"):
            raise UnusableStreamsError(f"its colour is {pixels}, not RGB, BGR or YUYV")
        decoded = self._rs.yuy_decoder().process(color) if pixels == "yuyv" else color
        lens = aligned.profile.as_video_stream_profile().intrinsics
        return Shot(
            np.asarray(decoded.get_data())[..., CHANNELS[decoded.profile.format().name]].copy(),
            np.array(aligned.get_data()),
            time,
            (lens.fx, lens.fy, lens.ppx, lens.ppy),
            lens.model.name,
            tuple(lens.coeffs),
        )


class Stream:
    """A live camera."""

    def __init__(self, pipeline: Any, config: Any) -> None:
        self._pipeline, self._pairing = pipeline, _Pairing()
        self.depth_unit: float = pipeline.start(config).get_device().first_depth_sensor().get_depth_scale()  # metres
        self._seen: dict[Any, tuple[int, float]] = {}

    def poll(self) -> Shot | None:
        shot = None
        with _explained():
            arrived, pictures = self._pipeline.try_wait_for_frames(WAIT)
            for picture in pictures if arrived else ():
                stream, mark = picture.profile.stream_type(), (picture.frame_number, picture.timestamp)
                if mark != self._seen.get(stream):  # the SDK fills a set up with pictures that it has sent before
                    self._seen[stream] = mark
                    shot = self._pairing.add(picture) or shot
        return shot

    def close(self) -> None:
        with suppress(RuntimeError):  # an unplugged camera has stopped by itself
            self._pipeline.stop()


class Recording:
    """A file, to be played once. Nothing runs until then."""

    def __init__(self, path: str) -> None:
        rs, self.pairing = load_sdk(), _Pairing()
        with _explained():
            playback, sensors = rs.context().load_device(path), []
            missing = {rs.stream.color: "colour", rs.stream.depth: "depth"}
            for sensor in playback.query_sensors():
                if profiles := [profile for profile in sensor.profiles if profile.stream_type() in missing]:
                    sensors.append((sensor, profiles))
                    for profile in profiles:
                        missing.pop(profile.stream_type(), None)
            if missing:
                raise UnusableStreamsError(f"it has no {' and no '.join(missing.values())}")
            self.depth_unit: float = playback.first_depth_sensor().get_depth_scale()  # metres
        self._player = Player(rs, playback, sensors)

    def play(self) -> Generator[Shot, None, None]:
        with _explained(), closing(self._player.pictures()) as pictures:
            yield from filter(None, map(self.pairing.add, pictures))
            if shot := self.pairing.finish():
                yield shot


def open_camera(which: int | str, size: tuple[int, int] | None = None) -> Stream:
    """By index or serial. Cameras are listed first, since starting without one blocks for 15 s."""
    rs, present = load_sdk(), serials()
    serial = present[which] if isinstance(which, int) and which < len(present) else which
    if serial not in present:
        if present:
            raise NoCameraError(f"There is no RealSense {which}. The serials are: {', '.join(present)}.")
        access = "On macOS it needs sudo. " if sys.platform == "darwin" else ""
        raise NoCameraError(
            f"No RealSense camera was found. Check its cable, and that it is on a USB 3 port. {access}"
            "The SDK no longer sees an L515 or SR300: record a .bag with RealSense Viewer 2.54.2, and give that file."
        )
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

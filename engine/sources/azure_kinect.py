"""An Azure Kinect's Matroska recording, read with no SDK."""

import json
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from engine.core.camera import Camera
from engine.core.files import blaming, understood_as
from engine.core.frame import Frame
from engine.errors import InputError
from engine.sources.clock import RisingClock, as_stamp
from engine.sources.color_tags import as_srgb
from engine.sources.containers import opened_container, packets_of
from engine.sources.intrinsics import BOTH_CAMERAS, MILLIMETRES, DepthCamera, Intrinsics, Size
from engine.sources.overrides import Overrides
from engine.sources.pairing import Arrival, StreamPairing
from engine.sources.source import PacketFile

# For each size of depth picture, the side of the binned sensor and the corner of the part that is kept.
DEPTH_MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}
MODEL = "CALIBRATION_LensDistortionModelBrownConrady"
USUAL_RATE = 30


def has_depth_track(path: Path) -> bool:
    with opened_container(path) as container:
        return _track(container, "DEPTH") is not None


def _track(container: InputContainer, name: str) -> VideoStream | None:
    named = (s for s in container.streams.video if f"K4A_{name}_TRACK" in s.metadata or s.metadata.get("title") == name)
    return next(named, None)


def _size(stream: VideoStream) -> Size:
    return stream.codec_context.width, stream.codec_context.height


class AzureKinectFile(PacketFile):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, self._path = str(path), path
        given.keep_clock(self.name)
        with opened_container(path) as container:
            color, depth = self._tracks(container)
            if not ((lens := given.lens(self.name)) and lens.depth_camera):
                lens = self._factory_lens(container, _size(color), _size(depth))
        self._lens = given.applied_to(lens)
        self.calibration, self.depth_scale = self._lens.origin, self._lens.exact_scale

    def _tracks(self, container: InputContainer) -> list[VideoStream]:
        color, depth = _track(container, "COLOR"), _track(container, "DEPTH")
        if color is None or depth is None:
            raise InputError(f"{self.name} has depth but no colour, by which skin is found. Record it with colour on.")
        if not (depth.codec_context and depth.codec_context.format and "gray16" in depth.codec_context.format.name):
            raise InputError(f"The depth in {self.name} was saved again as ordinary video. Give the original file.")
        return [color, depth]

    def _factory_lens(self, container: InputContainer, color_size: Size, depth_size: Size) -> Intrinsics:
        attached: dict[str | None, Any] = {s.metadata.get("filename"): s for s in container.streams.attachments}
        if "calibration.json" not in attached or depth_size not in DEPTH_MODES:
            raise InputError(
                f"{self.name} has no calibration.json attached for these pictures. Give the original recording, "
                f"or {BOTH_CAMERAS}."
            )
        with understood_as(f"The calibration.json in {self.name}", "an Azure Kinect's calibration"):
            cameras = json.loads(attached["calibration.json"].data.rstrip(b"\0"))["CalibrationInformation"]["Cameras"]
            located = {camera["Location"].removeprefix("CALIBRATION_CameraLocation"): camera for camera in cameras}
            color, depth = located["PV0"], located["D0"]
            side, *corner = DEPTH_MODES[depth_size]
            # A colour picture has the sensor's whole width, and the middle of its height.
            width, height = color_size[0], color_size[0] * color["SensorHeight"] / color["SensorWidth"]
            to_color = _pose(color) @ np.linalg.inv(_pose(depth))
            beside = DepthCamera(_lens(depth, depth_size, (side, side), *corner), to_color[:3, :3], to_color[:3, 3])
            lens = _lens(color, color_size, (width, height), 0, (height - color_size[1]) / 2)
            return replace(lens, depth_scale=MILLIMETRES, depth_camera=beside)

    def _jobs(self) -> Generator[Callable[[], Frame], None, None]:
        count = 0
        with opened_container(self._path) as container:
            tracks = self._tracks(container)
            step = 1 / float(tracks[0].average_rate or tracks[0].guessed_rate or USUAL_RATE)
            pairing, clock = StreamPairing[av.VideoFrame](step / 2), RisingClock(step)
            for count, (stamp, color, depth) in enumerate(pairing.pairs(self._arrivals(container, tracks)), 1):  # noqa: B007
                self.dropped = pairing.unpaired
                yield partial(self._frame, color, depth, clock.time(stamp))
            self.dropped = pairing.unpaired
        if not count:
            raise InputError(f"In {self.name} no colour and depth picture share a moment. Record it again.")

    def _arrivals(self, container: InputContainer, tracks: list[VideoStream]) -> Iterator[Arrival[av.VideoFrame]]:
        delay = container.metadata.get("K4A_DEPTH_DELAY_NS", "")
        lag = int(delay) / 1e9 if delay.removeprefix("-").isdecimal() else 0
        for packet in packets_of(container, tracks, self._path):
            is_depth = packet.stream is tracks[1]
            try:
                pictures = tracks[is_depth].decode(packet)
            except av.InvalidDataError:  # the camera now and then sends a broken JPEG; its partner counts as dropped
                continue
            for picture in pictures:
                if picture.time is not None:  # without a time it cannot be paired
                    yield Arrival(is_depth, picture.time - lag * is_depth, picture)

    def _frame(self, color: av.VideoFrame, depth: av.VideoFrame, time: float) -> Frame:
        with blaming(self.name):
            return self._lens.frame(as_srgb(color, VideoReformatter()), depth.to_ndarray(), time).stamped(
                as_stamp(color.time)
            )


def _pose(camera: dict[str, Any]) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.reshape(camera["Rt"]["Rotation"], (3, 3)), camera["Rt"]["Translation"]
    return pose


def _lens(camera: dict[str, Any], size: Size, sensor: tuple[float, float], left: float, top: float) -> Intrinsics:
    """The file measures in widths and heights of the sensor, from its corner."""
    if (model := camera["Intrinsics"]["ModelType"]) != MODEL:
        raise ValueError(f"its lens model is {model}, which only prototypes have. Give {BOTH_CAMERAS}")
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = camera["Intrinsics"]["ModelParameters"][:14]
    pinhole = Camera(fx * sensor[0], fy * sensor[1], cx * sensor[0] - left - 0.5, cy * sensor[1] - top - 0.5)
    return Intrinsics(pinhole, size, "factory", distortion=(k1, k2, p1, p2, k3, k4, k5, k6))

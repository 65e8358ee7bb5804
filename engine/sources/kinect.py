"""A live Kinect v1."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from threading import Event, Thread

import numpy as np

from engine.errors import DeviceError, InputError
from engine.files import StrPath, read_bytes
from engine.frame import Frame
from engine.kinect_calibration import KinectCalibration, as_calibration
from engine.sources.factory import factory_calibration
from engine.sources.fakenect import INDEX, check_picture, read_index, ticks_between
from engine.sources.newest import Newest
from engine.sources.source import Source
from engine_bindings.freenect import TICKS_PER_SECOND, FreenectError, Kinect

SAME_MOMENT = 0.02 * TICKS_PER_SECOND  # the two streams run free, so partners are up to half a frame apart
PATIENCE = 5.0  # seconds without a frame


class KinectSource(Source):
    name = "kinect"

    def __init__(self, calibration: KinectCalibration | StrPath | None = None) -> None:
        self._calibration = as_calibration(calibration)
        self._replay = os.environ.get("FAKENECT_PATH")
        if self._replay:
            _check_replay(Path(self._replay))
        self._pairs: Newest[tuple[np.ndarray, np.ndarray, int]] = Newest()
        self._waiting: dict[str, tuple[np.ndarray, int]] = {}
        try:
            self._kinect = Kinect(partial(self._receive, "depth"), partial(self._receive, "color"))
        except FreenectError as error:
            raise DeviceError(str(error)) from error
        if calibration is None and (data := self._kinect.factory_data()):
            self._calibration = factory_calibration(data, "factory")
        self.calibration = self._calibration.origin
        self._stop = Event()
        self._thread = Thread(target=self._listen, name="kinect", daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Frame]:
        elapsed, last = 0, None
        while pair := self._pairs.take(PATIENCE):
            color, raw, ticks = pair
            elapsed += 0 if last is None else (ticks - last) % 2**32
            last, self.dropped = ticks, self._pairs.dropped
            yield Frame.from_disparity(color, raw, self._calibration, time=elapsed / TICKS_PER_SECOND)
        # The simulator reports the end of its dump as a lost camera.
        if not self._stop.is_set() and not (self._replay and self._pairs.ended and last is not None):
            raise DeviceError("The Kinect has stopped sending frames. Check its USB cable and its power supply.")

    def close(self) -> None:
        self._stop.set()
        self._thread.join(1.0)  # a driver that hangs must not hang us

    def _listen(self) -> None:
        try:
            while not self._stop.is_set() and self._kinect.poll():
                pass
        finally:
            self._pairs.end()
            self._kinect.close()

    def _receive(self, stream: str, picture: np.ndarray, ticks: int) -> None:
        self._waiting[stream] = picture, ticks
        if len(self._waiting) == 2:
            (color, color_ticks), (raw, depth_ticks) = self._waiting["color"], self._waiting["depth"]
            if abs(ticks_between(color_ticks, depth_ticks)) <= SAME_MOMENT:
                self._waiting.clear()
                self._pairs.put((color, raw, color_ticks))


def _check_replay(folder: Path) -> None:
    """On a faulty dump the simulator ends the process, or plays garbage."""
    for entry in read_index(folder):
        check_picture(entry)
    if b"\r" in read_bytes(folder / INDEX):
        raise InputError(
            f"{folder / INDEX} has Windows line endings, which the simulator cannot read. "
            "Save it with LF endings, or open the folder as a recording."
        )

"""A live Kinect v1."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.files import read_bytes
from engine.core.frame import Frame
from engine.core.kinect_calibration import as_calibration
from engine.core.registration import DEPTH_SCALE
from engine.errors import InputError
from engine.sources.cameras.live import LiveCamera
from engine.sources.factory import factory_calibration
from engine.sources.fakenect import INDEX, check_picture, read_index, ticks_between
from engine.sources.overrides import Overrides
from engine.sources.pairing import SAME_MOMENT
from engine_bindings.freenect import TICKS_PER_SECOND, Kinect


class KinectCamera(LiveCamera):
    depth_scale = DEPTH_SCALE

    def __init__(self, name: str, which: int | str, given: Overrides) -> None:
        super().__init__(name)
        if replay := os.environ.get("FAKENECT_PATH"):
            _check_replay(Path(replay))
        self.may_end = bool(replay)  # the simulator reports the end of its dump as a lost camera
        self._waiting: dict[str, tuple[np.ndarray, int]] = {}
        self._ticks = 0  # counted on past the 32-bit wrap
        self._kinect = Kinect(partial(self._receive, "depth"), partial(self._receive, "color"), which)
        with self._held as held:
            held.callback(self._kinect.close)
            calibration = given.kinect("a Kinect v1")
            if calibration is None and (data := self._kinect.factory_data()):
                calibration = factory_calibration(data, "factory")
            self._held = held.pop_all()
        self._calibration = as_calibration(calibration)
        self.calibration = self._calibration.origin

    def _poll(self) -> bool:
        return self._kinect.poll()

    def _receive(self, stream: str, picture: np.ndarray, ticks: int) -> None:
        self._waiting[stream] = picture, ticks
        if len(self._waiting) == 2:
            (color, color_ticks), (raw, depth_ticks) = self._waiting["color"], self._waiting["depth"]
            if abs(ticks_between(color_ticks, depth_ticks)) <= SAME_MOMENT * TICKS_PER_SECOND:
                self._waiting.clear()
                self._ticks += (color_ticks - self._ticks) % 2**32
                self._arrived(partial(self._frame, color, raw), self._ticks / TICKS_PER_SECOND)

    def _frame(self, color: np.ndarray, raw: np.ndarray, time: float) -> Frame:
        return Frame.from_disparity(color, raw, self._calibration, time=time)


def _check_replay(folder: Path) -> None:
    """On a faulty dump the simulator ends the process, or plays garbage."""
    for entry in read_index(folder):
        check_picture(entry)
    if b"\r" in read_bytes(folder / INDEX):
        raise InputError(
            f"{folder / INDEX} has Windows line endings, which the simulator cannot read. "
            "Save it with LF endings, or open the folder as a recording."
        )

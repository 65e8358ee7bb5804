"""A colour camera, through OpenCV."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from engine.core.frame import Frame
from engine.errors import DeviceError
from engine.sources.cameras.live import LiveCamera
from engine.sources.intrinsics import color_frame
from engine.sources.overrides import Overrides

BY_SERIAL = Path("/dev/v4l/by-id")
NAP = 0.02  # seconds


class Webcam(LiveCamera):
    def __init__(self, name: str, which: int | str, given: Overrides) -> None:
        super().__init__(name)
        self._lens = given.color_lens("A webcam")
        self.calibration = self._lens.origin if self._lens else None
        self._capture = cv2.VideoCapture(which if isinstance(which, int) else _index_of(which))
        if not self._capture.isOpened():
            raise DeviceError(
                f"No camera opens as {name}. Check its cable, close other programs that use it, and allow this "
                "terminal to use it. Other cameras are webcam:1, webcam:2 and so on."
            )
        self._held.callback(self._capture.release)
        if self._lens and self._lens.size:
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._lens.size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._lens.size[1])

    def _poll(self) -> bool:
        arrived, bgr = self._capture.read()
        if arrived:
            self._arrived(partial(self._frame, bgr))
        else:  # a camera that is waking looks like one that is gone
            self._stop.wait(NAP)
        return True

    def _frame(self, bgr: np.ndarray, time: float) -> Frame:
        return color_frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), self._lens, time)


def _index_of(serial: str) -> int:
    links = [link for link in sorted(BY_SERIAL.glob("*-video-index0")) if serial in link.name]
    if len(links) != 1:
        raise DeviceError(f"{serial!r} must be part of one name in {BY_SERIAL}. Or pick by index, as in webcam:1.")
    return int(links[0].resolve().name.removeprefix("video"))

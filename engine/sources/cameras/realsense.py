"""A RealSense camera, live or from its .bag or .db3 file."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.camera import Camera
from engine.core.files import blaming
from engine.core.frame import Frame
from engine.errors import InputError
from engine.sources.cameras.live import LiveCamera, driving
from engine.sources.clock import as_stamp
from engine.sources.intrinsics import Intrinsics
from engine.sources.overrides import Overrides
from engine.sources.source import StreamFile
from engine_bindings import realsense
from engine_bindings.errors import DriverError, UnusableStreamsError

# The SDK projects with all three Brown-Conrady models as OpenCV does, but for a term of second order.
COEFFICIENTS = {"none": 0, "brown_conrady": 5, "modified_brown_conrady": 5, "inverse_brown_conrady": 5}
FISHEYE = "kannala_brandt4"


def _scale(depth_unit: float, given: Overrides) -> float:
    stated = given.calibration.depth_scale if isinstance(given.calibration, Intrinsics) else None
    return given.depth_scale or stated or float(f"{1 / depth_unit:.6g}")  # the unit is a float32


def _frame(shot: realsense.Shot, scale: float, given: Overrides, time: float) -> Frame:
    if shot.model not in (*COEFFICIENTS, FISHEYE) and given.calibration is None:
        raise InputError(f"The lens model {shot.model} is not supported. Give --calibration.")
    distortion = shot.coefficients[: COEFFICIENTS.get(shot.model, 4)]
    size = shot.color.shape[1], shot.color.shape[0]
    own = Intrinsics(Camera(*shot.pinhole), size, "a RealSense", scale, distortion, shot.model == FISHEYE)
    return given.applied_to(own).frame(shot.color, np.asarray(shot.depth), time)


class RealSenseCamera(LiveCamera):
    def __init__(self, name: str, which: int | str, given: Overrides) -> None:
        super().__init__(name)
        self._given, lens = given, given.aligned_lens("a RealSense")
        self.calibration = lens.origin if lens else "factory"
        self._stream = realsense.open_camera(which, lens.size if lens else None)
        self._held.callback(self._stream.close)
        self.depth_scale = self._scale = _scale(self._stream.depth_unit, given)

    def _poll(self) -> bool:
        if shot := self._stream.poll():
            self._arrived(partial(_frame, shot, self._scale, self._given), shot.time)
        return True


class RealSenseFile(StreamFile):
    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, self._given, lens = str(path), given, given.aligned_lens(str(path))
        self.calibration = lens.origin if lens else "factory"
        with driving():
            realsense.load_sdk()
        with self._explained():
            self.depth_scale = self._scale = _scale(realsense.Recording(self.name).depth_unit, given)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnusableStreamsError as error:
            raise InputError(
                f"{self.name} is a RealSense recording, but {error}. Record it again with both the RGB camera and the "
                "depth module on."
            ) from error
        except DriverError as error:
            raise InputError(
                f"{self.name} is not a whole RealSense recording ({error}). Copy or record it again."
            ) from error

    def _frames(self) -> Generator[Frame, None, None]:
        start = None
        with self._explained():
            recording = realsense.Recording(self.name)
            with closing(recording.play()) as shots:
                for shot in shots:
                    start = shot.time if start is None else start
                    with blaming(self.name):
                        frame = _frame(shot, self._scale, self._given, shot.time - start)
                    self.dropped = recording.pairing.unpaired
                    yield frame.stamped(as_stamp(shot.time))
            self.dropped = recording.pairing.unpaired
            if start is None:
                raise UnusableStreamsError("no colour and depth picture share a moment")

"""A live Kinect v2. Its frames are on the depth camera's grid, the only one whose intrinsics the SDK gives."""

from functools import partial

import numpy as np

from engine.core.camera import Camera
from engine.core.frame import Frame
from engine.core.jit import kernel
from engine.errors import InputError
from engine.sources.cameras.live import LiveCamera
from engine.sources.intrinsics import MILLIMETRES, Intrinsics
from engine.sources.overrides import Overrides
from engine_bindings.kinect2 import DEPTH_SHAPE, Kinect2, Shot

CELL = 4  # colour pixels; a little more than one depth pixel covers
HIDING = 1.1  # a point this many times farther than another in its cell is hidden from the colour camera


class Kinect2Camera(LiveCamera):
    def __init__(self, name: str, which: int | str, given: Overrides) -> None:
        super().__init__(name)
        if which != 0:
            raise InputError("The Kinect v2 SDK drives only one camera. Use kinect2 with no index or serial.")
        self._given, self.depth_scale = given, given.depth_scale or MILLIMETRES
        lens = given.aligned_lens("a Kinect v2")
        self._kinect = Kinect2()
        self._held.callback(self._kinect.close)
        self.calibration = lens.origin if lens else "factory"

    def _poll(self) -> bool:
        if shot := self._kinect.poll():
            self._arrived(partial(self._frame, shot))
        return True

    def _frame(self, shot: Shot, time: float) -> Frame:
        """The SDK's pictures are mirrored. They are mapped as they are, and then flipped."""
        fx, fy, cx, cy, k1, k2, k3 = shot.lens
        height, width = DEPTH_SHAPE
        camera = Camera(fx, fy, width - 1 - cx, cy)
        lens = Intrinsics(camera, (width, height), "a Kinect v2", MILLIMETRES, (k1, k2, 0, 0, k3))
        color, depth = _colored(shot.bgra, shot.depth, shot.places)
        return self._given.applied_to(lens).frame(color[:, ::-1], depth[:, ::-1], time)


@kernel
def _colored(bgra: np.ndarray, depth: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The RGB of each depth pixel. Those with no place in the colour picture are left out; hidden ones are black."""
    height, width = bgra.shape[:2]
    color, kept = np.zeros((*depth.shape, 3), np.uint8), np.zeros_like(depth)
    nearest = np.full((height // CELL + 1, width // CELL + 1), 0xFFFF, np.uint16)
    for painting in (False, True):
        for y in range(depth.shape[0]):
            for x in range(depth.shape[1]):
                u, v = places[y, x, 0] + 0.5, places[y, x, 1] + 0.5
                if depth[y, x] and 0 <= u < width and 0 <= v < height:
                    row, column = int(v), int(u)
                    if not painting:
                        kept[y, x] = depth[y, x]
                        nearest[row // CELL, column // CELL] = min(nearest[row // CELL, column // CELL], depth[y, x])
                    elif depth[y, x] < HIDING * nearest[row // CELL, column // CELL]:
                        for channel in range(3):
                            color[y, x, channel] = bgra[row, column, 2 - channel]
    return color, kept

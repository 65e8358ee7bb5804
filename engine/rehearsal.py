"""Tiny frames that reach every kernel, so that all are compiled or loaded before they are needed."""

from collections.abc import Callable

import numpy as np

from engine.arrays import thinned
from engine.camera import Camera
from engine.frame import Frame
from engine.skin.scene.glimpse import Glimpse
from engine.tracks.follower import Follower
from engine.tracks.smoothing import fit_all


def _frames() -> list[Frame]:
    color, depth = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64), np.float32)
    color[20:23], depth[:, 32:] = (205, 150, 120), 2  # a stripe of skin's colour, which is scenery
    return [Frame(color, depth, Camera(50, 50, 32, 24), mask=mask) for mask in (None, None, depth > 0, depth > 0)]


def rehearse(process: Callable[[Frame], object]) -> None:
    for frame in _frames():
        for picture in (frame.color, frame.depth, frame.mask):
            if picture is not None:
                thinned(picture, 2)
        process(frame)
    _rehearse_others()


def rehearse_the_last() -> None:
    """Only what `rehearse` comes to last. Another process can compile that meanwhile, into the same cache."""
    follower = Follower(mirrored=False)
    for frame in _frames():
        follower.follow(Glimpse(frame), np.ones(frame.color.shape[:2], bool), [])
    _rehearse_others()


def _rehearse_others() -> None:
    fit_all(np.zeros(1), np.zeros((1, 3)))
    Frame.from_disparity(np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint16))


if __name__ == "__main__":
    rehearse_the_last()

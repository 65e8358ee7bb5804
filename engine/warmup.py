"""Tiny frames that reach every kernel, so that all are compiled or loaded before they are needed."""

from collections.abc import Callable

import numpy as np

from engine.backends.protocol import Backend
from engine.core.arrays import subsample
from engine.core.camera import Camera
from engine.core.frame import Frame
from engine.core.thumbnail import Thumbnail
from engine.core.workers import Workers
from engine.people.parts import Face, People, Person
from engine.skin.adaptation import SkinAdapter
from engine.tracks.smoothing import fit_all


def _frames() -> list[Frame]:
    color, depth = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64), np.float32)
    color[10:30], depth[:, 32:] = (205, 150, 120), 2
    return [Frame(color, depth, Camera(50, 50, 32, 24), mask=mask) for mask in (None, depth > 0, depth > 0)]


def compile_kernels(process: Callable[[Frame], object], backend: Backend) -> None:
    """`process` needs no networks."""
    for frame in _frames():
        for picture in (frame.color, frame.depth, frame.mask):
            if picture is not None:
                subsample(picture, 2)
        process(frame)
    compile_later_kernels(backend)


def compile_later_kernels(backend: Backend) -> None:
    """Only what `compile_kernels` comes to last. Another process can compile that meanwhile, into the same cache."""
    frame, someone = _frames()[0], Person(Face(np.array([16.0, 20]), 12, np.array([0.0, -1])), 1, None)
    guide = SkinAdapter(0.5, Workers(1)).guide(Thumbnail(frame), People([someone], [], None, True))
    backend.upload(frame).classify_guided(guide, (0, 3))
    fit_all(np.zeros(1), np.zeros((1, 3)))
    Frame.from_disparity(np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint16))


if __name__ == "__main__":
    from engine.backends import select_backend

    compile_later_kernels(select_backend("cpu", 1))

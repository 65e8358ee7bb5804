"""Tiny frames that reach every kernel, so that all are compiled or loaded before they are needed."""

from collections.abc import Callable

import numpy as np

from engine.arrays import thinned
from engine.backends.protocol import Backend
from engine.camera import Camera
from engine.frame import Frame
from engine.people.parts import Face, People, Person
from engine.skin.adaptation import SkinAdapter
from engine.thumbnail import Thumbnail
from engine.tracks.smoothing import fit_all
from engine.workers import Workers


def _frames() -> list[Frame]:
    color, depth = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64), np.float32)
    color[10:30], depth[:, 32:] = (205, 150, 120), 2
    return [Frame(color, depth, Camera(50, 50, 32, 24), mask=mask) for mask in (None, depth > 0, depth > 0)]


def rehearse(process: Callable[[Frame], object], backend: Backend) -> None:
    """`process` needs no networks."""
    for frame in _frames():
        for picture in (frame.color, frame.depth, frame.mask):
            if picture is not None:
                thinned(picture, 2)
        process(frame)
    rehearse_the_last(backend)


def rehearse_the_last(backend: Backend) -> None:
    """Only what `rehearse` comes to last. Another process can compile that meanwhile, into the same cache."""
    frame, someone = _frames()[0], Person(Face(np.array([16.0, 20]), 12, np.array([0.0, -1])), 1, None)
    guide = SkinAdapter(0.5, Workers(1)).guide(Thumbnail(frame), People([someone], [], None, True))
    backend.upload(frame).classify_guided(guide, (0, 3))
    fit_all(np.zeros(1), np.zeros((1, 3)))
    Frame.from_disparity(np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint16))


if __name__ == "__main__":
    from engine.backends import select_backend

    rehearse_the_last(select_backend("cpu", 1))

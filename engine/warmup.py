"""Tiny frames that reach the kernels, so that those are compiled or loaded before they are needed.

The kernels fall into groups, which different processes can compile at once into the same cache.
"""

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from engine.backends.protocol import STATISTICS_COLUMNS, Backend, CellStatistics
from engine.config import Config
from engine.core.arrays import subsample
from engine.core.camera import Camera
from engine.core.frame import Frame
from engine.core.thumbnail import Thumbnail
from engine.core.workers import Workers
from engine.gng.batch import BatchGas
from engine.meshing.frame_mesh import build_mesh
from engine.meshing.mesher import sampling_of
from engine.people.parts import Face, Hand, People, Person
from engine.skin.adaptation import SkinAdapter
from engine.skin.cleanup import clean_mask
from engine.tracks.hand_angles import angles_of
from engine.tracks.hand_fit import HandFit, Surface
from engine.tracks.smoothing import fit_all


def tiny_frames() -> list[Frame]:
    color, depth = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64), np.float32)
    color[10:30], depth[:, 32:] = (205, 150, 120), 2
    return [Frame(color, depth, Camera(50, 50, 32, 24), mask=mask) for mask in (None, depth > 0, depth > 0)]


def groups_for(config: Config) -> list[str]:
    """The kernel groups that these settings need. The slowest to compile come last."""
    return [
        "masks",
        *["people"] * (config.adapt or config.tracks),
        *["points", "triangles"] * config.mesh,
        *["joints"] * config.joints,
    ]


def _masks(backend: Backend) -> None:
    frame = tiny_frames()[1]
    for picture in (frame.color, frame.depth, frame.mask):
        if picture is not None:
            subsample(picture, 2)
    clean_mask(backend.upload(frame), 1, frame.camera)


def _people(backend: Backend) -> None:
    frame, someone = tiny_frames()[0], Person(Face(np.array([16.0, 20]), 12, np.array([0.0, -1])), 1, None)
    guide = SkinAdapter(0.5, Workers(1)).guide(Thumbnail(frame), People([someone], [], None, True))
    backend.upload(frame).classify_guided(guide, (0, 3))
    fit_all(np.zeros(1), np.zeros((1, 3)))


def _joints(_: Backend) -> None:
    frame, joints = tiny_frames()[1], np.random.default_rng(0).random((21, 3))
    assert frame.depth is not None and frame.mask is not None and frame.camera is not None
    hand = Hand(0, 5 * joints[:, :2] + 10, np.full(2, 12.0), 1, shape=joints / 10)
    HandFit().joints(hand, 1.0, Surface(frame.depth, frame.mask, frame.camera), 0.0)
    angles_of(joints, True)


def _points(backend: Backend) -> None:
    frame = tiny_frames()[1]
    cloud = backend.upload(frame).point_grid(sampling_of(frame.camera, 1))
    BatchGas(3, np.random.default_rng(0)).grow(cloud.signals, 8)


def _triangles(_: Backend) -> None:
    """Mesh an empty cloud, so that no kernel of another group is compiled."""
    nothing = np.zeros((2, STATISTICS_COLUMNS), np.int64), np.zeros((0, 3), np.int32), np.zeros((0, 2), np.int32)
    cloud: Any = SimpleNamespace(
        cell_statistics=lambda _: CellStatistics(*nothing), depth_at=lambda rows, _: np.zeros(rows.shape, np.float32)
    )
    build_mesh(cloud, sampling_of(None, 1), (1, 1), np.arange(2), 3)


def rehearse(frame: Frame, meshes: bool, backend: Backend) -> None:
    """Have the backend take the memory that frames of this size need."""
    pixels = backend.upload(frame.with_mask("mask", np.zeros(frame.color.shape[:2], bool)))
    clean_mask(pixels, 1, frame.camera)
    pixels.mask()
    if meshes:
        pixels.point_grid(sampling_of(None, 1))


def compile_registration() -> None:
    Frame.from_disparity(np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint16))


GROUPS: dict[str, Callable[[Backend], None]] = {
    "masks": _masks,
    "people": _people,
    "points": _points,
    "triangles": _triangles,
    "joints": _joints,
}

if __name__ == "__main__":
    from engine.backends import select_backend
    from engine.core.garbage import collect_seldom

    collect_seldom()
    for name in sys.argv[1:]:
        GROUPS[name](select_backend("cpu", 1))

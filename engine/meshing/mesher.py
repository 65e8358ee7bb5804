"""One network that follows the skin from frame to frame."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from engine.backends.protocol import BEND_REACH, Forecast, Pixels, PointGrid, Sampling, Signals
from engine.core.camera import Camera
from engine.core.components import connected_components
from engine.core.depth import NOISE_GROWTH, continuity
from engine.core.frame import Frame
from engine.core.jit import kernel
from engine.core.mesh import Mesh
from engine.core.vectors import dot, row
from engine.gng.batch import DENSEST
from engine.gng.tracking import TrackingGas
from engine.meshing.frame_mesh import build_mesh
from engine.people.parts import People

POINTS_PER_NODE = 20  # rows and columns are skipped as long as this many remain
FEWEST_POINTS_PER_NODE = 3
CARRYING_POINTS_PER_NODE = 2
ISLAND_SHARE = 0.01  # of the vertices, kept for specks that need a triangle of their own
SHARP_BEND = 70.0  # curvature, in 1/m, that doubles a point's weight; a finger's is about 110
NODES_IN_FOCUS, MOST_IN_FOCUS = 80, 0.75  # nodes for each face or hand; most share of all nodes for them
FILLED = 0.7  # share of a face's or hand's circle that is skin
FARTHEST_MOVE = 0.12  # of its depth, or without depth of the frame's width: a part's move between frames


class Focus(NamedTuple):
    """The faces and hands, which get priority when nodes are scarce."""

    circles: np.ndarray  # (K, 3) column, row and radius
    skin: int  # pixels of the whole mask

    @classmethod
    def on(cls, people: People, mask: np.ndarray) -> Self:
        faces = [(*person.face.centre, 0.6 * person.face.width) for person in people.persons]
        hands = [(*hand.joints[9], 0.9 * hand.size) for hand in people.hands]
        return cls(np.reshape(faces + hands, (-1, 3)), int(np.count_nonzero(mask)))

    def importance(self, budget: int, frame: Frame) -> Callable[[np.ndarray], np.ndarray] | None:
        """A function that weights the errors of (N, 3) nodes. None if the circles get enough nodes anyway."""
        share = FILLED * np.pi * np.square(self.circles[:, 2]).sum() / max(self.skin, 1)
        wanted = min(NODES_IN_FOCUS * len(self.circles) / budget, MOST_IN_FOCUS)
        if not 0 < share < wanted:
            return None
        boost = (
            min(wanted / (1 - wanted) * (1 - share) / share, DENSEST) ** 2
        )  # a cell's error goes by its area squared

        def of_nodes(nodes: np.ndarray) -> np.ndarray:
            gaps = np.linalg.norm(frame.project(nodes)[:, None] - self.circles[:, :2], axis=2)
            return np.where((gaps < 1.2 * self.circles[:, 2]).any(axis=1), boost, 1.0)

        return of_nodes


class Points(NamedTuple):
    sampling: Sampling
    cloud: PointGrid


class Mesher:
    def __init__(self, nodes: int, seed: int) -> None:
        self._budget, self._gas = nodes, TrackingGas(np.random.default_rng(seed))
        self._parts, self._part_count = np.zeros(1, np.int64), 0
        self._last: tuple[Sampling, float] | None = None  # the last frame's sampling, and its points' extent

    def forecast(self) -> Forecast | None:
        if not (self._last and self._part_count):
            return None
        return Forecast(self._last[0], self._gas.next_competition(CARRYING_POINTS_PER_NODE, self._last[1]))

    def points_of(self, pixels: Pixels, frame: Frame) -> Points:
        """Sample the mask's points. It needs no earlier frame, so it can run during the previous frame's `update`."""
        stride = max(math.isqrt(pixels.measured() // (POINTS_PER_NODE * self._budget)), 1)
        sampling = sampling_of(None if frame.depth is None else frame.camera, stride)
        return Points(sampling, pixels.point_grid(sampling))

    def update(self, points: Points, frame: Frame, focus: Focus | None = None) -> Mesh:
        (height, width), (sampling, cloud), stride = frame.color.shape[:2], points, points.sampling.stride
        signals, gas = cloud.signals, self._gas
        budget = min(self._budget - int(ISLAND_SHARE * self._budget), signals.count // FEWEST_POINTS_PER_NODE)
        if budget < 3:
            return Mesh.empty()
        if self._part_count:
            self._carry(signals, FARTHEST_MOVE * (width if frame.depth is None else 1))
        gas.importance = focus.importance(budget, frame) if focus else None
        gas.follow(signals, budget)
        signals.assign(gas.nodes)
        grid = -(-height // stride), -(-width // stride)
        mesh, nodes = build_mesh(cloud, sampling, grid, gas.ids, self._budget)
        self._remember_parts(mesh, nodes)
        self._last = sampling, signals.extent
        if frame.depth is None:  # it was meshed as a plane at z = 1
            return replace(mesh, vertices=mesh.vertices * np.array([1, 1, 0], np.float32))
        return mesh

    def _remember_parts(self, mesh: Mesh, nodes: np.ndarray) -> None:
        parts, self._part_count = connected_components(mesh.edges, len(mesh.ids))
        self._parts = np.full(len(self._gas.ids), -1)
        self._parts[nodes] = parts

    def _carry(self, signals: Signals, farthest_move: float) -> None:
        """Move each part as a whole first, so that its nodes travel with it and keep their ids."""
        gas = self._gas
        statistics = gas.compete(gas.sample(signals, CARRYING_POINTS_PER_NODE))
        leaving = _shift_parts(
            gas.nodes, self._parts, self._part_count, gas.weights, statistics.weight, statistics.pull, farthest_move
        )
        gas.rename(leaving.nonzero()[0])
        self._part_count = 0  # the nodes are about to change


@lru_cache(maxsize=64)
def sampling_of(camera: Camera | None, stride: int) -> Sampling:
    camera = camera or Camera(1, 1, 0, 0)
    grid = Camera(camera.fx / stride, camera.fy / stride, camera.cx / stride, camera.cy / stride)
    pixel = 1 / min(grid.fx, grid.fy)  # metres, at 1 m
    bend = max(SHARP_BEND * (BEND_REACH * pixel) ** 2, NOISE_GROWTH)
    return Sampling(grid, stride, continuity(pixel), bend)


@kernel
def _shift_parts(
    nodes: np.ndarray,
    parts: np.ndarray,
    count: int,
    before: np.ndarray,
    now: np.ndarray,
    pull: np.ndarray,
    farthest_move: float,
) -> np.ndarray:
    """Shift each part from the centre of the weight that it had to the centre of what it wins now.

    Points farther off than a part can move have just come into view. Returns which nodes they draw away.
    """
    old, new = np.zeros((count, 4)), np.zeros((count, 4))
    leaving = np.empty(len(nodes), np.bool_)
    for node, part in enumerate(parts):
        leaving[node] = dot(row(pull, node), row(pull, node)) > (farthest_move * nodes[node, 2]) ** 2
        if part >= 0:
            won = 0 if leaving[node] else now[node]
            old[part, 3] += before[node]
            new[part, 3] += won
            for axis in range(3):
                old[part, axis] += before[node] * nodes[node, axis]
                new[part, axis] += won * (nodes[node, axis] + pull[node, axis])
    for node, part in enumerate(parts):
        if part >= 0 and min(old[part, 3], new[part, 3]) > 0:
            for axis in range(3):
                nodes[node, axis] += new[part, axis] / new[part, 3] - old[part, axis] / old[part, 3]
    return leaving

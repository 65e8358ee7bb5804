"""A frame at a size that the host can think about, and the connected pieces of its cells."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from engine.core.arrays import on_host, subsample
from engine.core.depth import continuity, has_reading, tolerance
from engine.core.frame import Frame
from engine.core.jit import kernel

CELLS = 160 * 120
UNMEASURED = 0.15  # metres by which a surface may go on behind cells that have no depth
FRACTION_BITS = 4


@dataclass(frozen=True, eq=False)
class Thumbnail:
    frame: Frame

    @cached_property
    def step(self) -> int:
        """Pixels along the side of a cell."""
        height, width = self.frame.color.shape[:2]
        return min(max(round(math.sqrt(height * width / CELLS)), 1), height, width)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.frame.color.shape[0] // self.step, self.frame.color.shape[1] // self.step

    @cached_property
    def rgb(self) -> np.ndarray:
        return subsample(self.frame.color, self.step)

    @cached_property
    def depth(self) -> np.ndarray:
        """(h, w) float32 metres; 0 where unknown."""
        if self.frame.depth is None:
            return np.zeros(self.shape, np.float32)
        readings = subsample(self.frame.depth, self.step)
        return np.where(has_reading(readings), readings, np.float32(0))

    @cached_property
    def full_depth(self) -> np.ndarray:
        """The frame's own depth, on the host. One that is on a GPU is fetched once."""
        return on_host(self.frame.depth)

    @cached_property
    def cell_side(self) -> float:
        """Metres at a depth of 1 m; 0 without depth."""
        camera = None if self.frame.depth is None else self.frame.camera
        return self.step / math.sqrt(camera.fx * camera.fy) if camera else 0.0

    @cached_property
    def from_pixels(self) -> np.ndarray:
        """(2, 3) matrix from pixels to cells."""
        return np.array([[1, 0, -(self.step // 2)], [0, 1, -(self.step // 2)]]) / self.step

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self.step // 2) / self.step

    def to_pixels(self, cells: np.ndarray) -> np.ndarray:
        return cells * self.step + self.step // 2

    def place(self, pixel: np.ndarray, z: float) -> tuple[tuple[float, float], tuple[float, float, float] | None]:
        """A pixel, and its point in metres if its depth is not 0."""
        (u, v), lens = pixel.tolist(), self.frame.camera
        return (u, v), ((u - lens.cx) / lens.fx * z, (v - lens.cy) / lens.fy * z, z) if lens and z else None

    def around(self, centre: np.ndarray, radius: float) -> tuple[tuple[slice, slice], np.ndarray]:
        """The window that holds a circle, and the distance in cells of each of its cells from the centre."""
        (x, y), reach = self.to_cells(centre), radius / self.step
        rows, columns = (
            slice(min(max(int(at - reach), 0), side), min(max(int(at + reach) + 2, 0), side))
            for at, side in zip((y, x), self.shape, strict=True)
        )
        down, across = np.arange(rows.start, rows.stop) - y, np.arange(columns.start, columns.stop) - x
        return (rows, columns), np.hypot(down[:, None], across)

    def depth_step(self, depth: np.ndarray) -> np.ndarray:
        """The difference from a neighbouring cell beyond which they are on different surfaces."""
        return tolerance(depth, continuity(self.cell_side))

    def flood(self, labels: np.ndarray, within: np.ndarray) -> None:
        """Spread the (h, w) uint8 labels that are not 0 over the cells `within`, nearest first, up to depth steps."""
        _flood(labels, within, self.depth, self._depth_steps)

    @cached_property
    def _depth_steps(self) -> np.ndarray:
        return self.depth if self.frame.depth is None else self.depth_step(self.depth)

    def draw_line(self, cells: np.ndarray, points: np.ndarray, width: float, value: int) -> None:
        """Through (..., K, 2) points, with round ends. Places and sizes here are in pixels."""
        lines = list(self._fixed(points).reshape(-1, *points.shape[-2:]))
        cv2.polylines(cells, lines, False, value, min(max(round(width / self.step), 1), 1000), shift=FRACTION_BITS)

    def draw_hull(self, cells: np.ndarray, points: np.ndarray, value: int) -> None:
        cv2.fillConvexPoly(cells, cv2.convexHull(self._fixed(points)), value, shift=FRACTION_BITS)

    def _fixed(self, points: np.ndarray) -> np.ndarray:
        return (self.to_cells(points) * 2**FRACTION_BITS).astype(np.int32)


def dilate(cells: np.ndarray, by: int = 1) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)


@kernel
def _flood(labels: np.ndarray, within: np.ndarray, depth: np.ndarray, steps: np.ndarray) -> None:
    """The last depth is carried across cells that have none, so that a hand's shadow does not lead to the wall."""
    height, width = labels.shape
    queue, carried, count = np.empty((labels.size, 2), np.int32), np.empty(labels.size, np.float32), 0
    for y in range(height):
        for x in range(width):
            if labels[y, x]:
                queue[count, 0], queue[count, 1], carried[count], count = y, x, depth[y, x], count + 1
    at = 0
    while at < count:
        from_y, from_x, z = queue[at, 0], queue[at, 1], carried[at]
        limit = steps[from_y, from_x] if depth[from_y, from_x] else np.float32(UNMEASURED)
        for y in range(max(from_y - 1, 0), min(from_y + 2, height)):
            for x in range(max(from_x - 1, 0), min(from_x + 2, width)):
                if within[y, x] and not labels[y, x] and not (z and depth[y, x] and abs(depth[y, x] - z) > limit):
                    labels[y, x] = labels[from_y, from_x]
                    queue[count, 0], queue[count, 1], carried[count], count = y, x, depth[y, x] or z, count + 1
        at += 1

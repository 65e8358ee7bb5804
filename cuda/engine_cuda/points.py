"""Weighted points on the device, and the nodes' competition for them."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import Array


class NodeGrid(NamedTuple):
    """Nodes on the device, binned by their first two coordinates, as winners.cu takes them."""

    nodes: Array  # (N, D) float32
    entries: Array  # (N, 4) int32: the bits of x, y and z, and the index, cell by cell
    starts: Array  # int32: each cell's first entry, in reading order, and then N
    left: np.float64
    top: np.float64
    per_unit: np.float64  # cells
    columns: int
    rows: int


class Weights(NamedTuple):
    each: Array  # (P,) uint8
    running: Array  # (P,) int64
    total: Array  # (1,) int64: their sum and their count, packed


class Points:
    """(D, P) float32 points. Without `weights`, each has 1."""

    def __init__(self, buffers: Buffers, points: Array, weights: Weights | None = None) -> None:
        self.dims, self.count = points.shape
        self._buffers, self._device, self._points = buffers, buffers.device, points
        self._weighted = weights is not None
        self._weights = weights or Weights(
            buffers.array("no weights", (0,), np.uint8), *[buffers.array("no sums", (0,), np.int64)] * 2
        )

    @cached_property
    def winners(self) -> Array:
        return self._buffers.array("winners", (2, self.count), np.int32)

    def resampled(self, count: int, phase: int) -> Points:
        buffers = self._buffers.part("sample")
        drawn = buffers.array("points", (self.dims, count), np.float32)
        source = self._points, self.dims, self.count, self._weights.running, self._weights.total, self._weighted
        self._device.launch("resample.resample", count, *source, count, phase, drawn)
        return Points(buffers, drawn)

    def assign(self, grid: NodeGrid) -> None:
        points = self._points, self.dims, self.count
        self._device.launch("winners.assign_points", self.count, *points, *grid, self.winners)

    def compete(self, grid: NodeGrid, offset_scale: np.float32, square_scale: np.float32) -> tuple[Array, Array]:
        """Each node's int64 totals, and its farthest point. `winners` keeps both winners of each point."""
        launch, nodes, points = self._device.launch, len(grid.nodes), (self._points, self.dims, self.count)
        totals = self._buffers.zeros("totals", (nodes, int(self._device.defines["OFFSETS"]) + self.dims), np.int64)
        farthest = self._buffers.array("farthest", grid.nodes.shape, np.float32)
        weighing = self._weights.each, self._weighted, offset_scale, square_scale
        launch("winners.compete", self.count, *points, *grid, *weighing, self.winners, totals)
        launch("winners.name_farthest", nodes, *points, self.winners, nodes, totals, farthest)
        return totals, farthest

    def pair_keys(self) -> Array:
        keys = self._buffers.array("keys", (self.count,), np.int64)
        self._device.launch("winners.key_pairs", self.count, self.winners, self.count, keys)
        with self._device.active():
            return self._device.cupy.unique(keys) if self.count else keys

"""Weighted points on the device, and the nodes' competition for them."""

from __future__ import annotations

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import Array


class Points:
    """(D, P) float32 points. `weights` is their uint8 weights and int64 running weights; without it each has 1."""

    def __init__(
        self, buffers: Buffers, points: Array, extent: float, weights: tuple[Array, Array] | None = None
    ) -> None:
        self.dims, self.count = points.shape
        self.extent = extent
        self.winners = buffers.array("winners", (2, self.count), np.int32)
        self._buffers, self._device, self._points = buffers, buffers.device, points
        self._weighted = weights is not None
        self._weights, self._running = weights or (
            buffers.array("no weights", (0,), np.uint8),
            buffers.array("no running weights", (0,), np.int64),
        )
        self._block = int(self._device.defines["SEARCH_BLOCK"])

    def resampled(self, count: int, phase: int) -> Points:
        buffers = self._buffers.part("sample")
        drawn = buffers.array("points", (self.dims, count), np.float32)
        source = self._points, self.dims, self.count, self._running, self._weighted
        self._device.launch("resample.resample", count, *source, count, phase, drawn)
        return Points(buffers, drawn, self.extent)

    def assign(self, nodes: np.ndarray) -> None:
        (sent,) = self._buffers.upload("nodes", nodes)
        arguments = self._points, self.dims, self.count, sent, len(nodes), self.winners
        self._device.launch("winners.assign_points", self.count, *arguments, block=self._block)

    def compete(
        self, nodes: np.ndarray, offset_scale: np.float32, square_scale: np.float32
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each node's int64 totals, and its farthest point. `winners` keeps both winners of each point."""
        (sent,) = self._buffers.upload("nodes", nodes)
        totals = self._buffers.zeros("totals", (len(nodes), int(self._device.defines["OFFSETS"]) + self.dims), np.int64)
        farthest = self._buffers.array("farthest", nodes.shape, np.float32)
        points = self._points, self.dims, self.count
        rest = self._weights, self._weighted, sent, len(nodes), offset_scale, square_scale, self.winners, totals
        self._device.launch("winners.compete", self.count, *points, *rest, block=self._block)
        self._device.launch("winners.name_farthest", len(nodes), *points, self.winners, len(nodes), totals, farthest)
        totals, farthest = self._buffers.download(totals, farthest)
        return totals, farthest

    def nearest(self) -> np.ndarray:
        return self._buffers.download(self.winners[0])[0]

    def pair_keys(self) -> np.ndarray:
        keys = self._buffers.array("keys", (self.count,), np.int64)
        self._device.launch("winners.key_pairs", self.count, self.winners, self.count, keys)
        with self._device.active():
            distinct = self._device.cupy.unique(keys) if self.count else keys
        return self._buffers.download(distinct)[0]

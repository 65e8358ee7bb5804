"""Points on the device, and the nodes that compete for them."""

from __future__ import annotations

import numpy as np

from engine.backends.node_grid import build_grid
from engine.backends.protocol import Competition, Sums, pairs_of
from engine.core.jit import kernel
from engine_cuda.buffers import Buffers
from engine_cuda.points import NodeGrid, Points


class SentNodes:
    """The nodes that the device has. A frame starts with those that the last one ended with."""

    def __init__(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._held: tuple[np.ndarray, NodeGrid] | None = None

    def grid_of(self, nodes: np.ndarray) -> NodeGrid:
        if self._held is None or not np.array_equal(self._held[0], nodes):
            self._held, nodes = None, nodes.copy()
            entries, starts, left, top, cell, columns, rows = _binned(nodes)
            sent, sent_entries, sent_starts = self._buffers.upload("nodes", nodes, entries, starts)
            left, top, per_unit = np.array([left, top, 1 / cell])
            self._held = nodes, NodeGrid(sent, sent_entries, sent_starts, left, top, per_unit, columns, rows)
        return self._held[1]


@kernel
def _binned(nodes: np.ndarray) -> tuple:
    members, starts, left, top, cell, columns, rows = build_grid(nodes)
    entries, bits = np.empty((len(nodes), 4), np.int32), nodes.view(np.int32)
    for entry, node in enumerate(members):
        for axis in range(3):
            entries[entry, axis] = bits[node, axis]
        entries[entry, 3] = node
    return entries, starts, left, top, cell, columns, rows


class CudaSignals:
    def __init__(self, buffers: Buffers, nodes: SentNodes, points: Points, extent: float) -> None:
        self._buffers, self._nodes, self._points = buffers, nodes, points
        self.count, self.extent = points.count, extent
        self._sample: tuple[Competition, CudaSignals] | None = None
        self._outcome: tuple[Competition, Sums] | None = None

    def remember(self, competition: Competition, sample: Points, sums: Sums) -> None:
        """One that has been held already. It serves once, if it is the next that is asked for."""
        signals = self._of(sample)
        self._sample, signals._outcome = (competition, signals), (competition, sums)

    def resampled(self, count: int, phase: int) -> CudaSignals:
        known, self._sample = self._sample, None
        if known and (known[0].draws, known[0].phase) == (count, phase):
            return known[1]
        return self._of(self._points.resampled(count, phase))

    def _of(self, sample: Points) -> CudaSignals:
        return CudaSignals(self._buffers, self._nodes, sample, self.extent)

    def assign(self, nodes: np.ndarray) -> None:
        self._outcome = None
        self._points.assign(self._nodes.grid_of(nodes))

    def compete(self, nodes: np.ndarray, offset_scale: np.float32, square_scale: np.float32) -> Sums:
        known, self._outcome = self._outcome, None
        if known and known[0].scales == (offset_scale, square_scale) and np.array_equal(known[0].nodes, nodes):
            return known[1]
        sums = self._points.compete(self._nodes.grid_of(nodes), offset_scale, square_scale)
        return Sums(*map(np.copy, self._buffers.download(*sums)))

    def nearest(self) -> np.ndarray:
        return self._buffers.download(self._points.winners[0])[0].copy()

    def winner_pairs(self) -> np.ndarray:
        return pairs_of(self._buffers.download(self._points.pair_keys())[0])

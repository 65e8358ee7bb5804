"""Points in host memory, and the sums that each node gathers from those that it wins."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from engine.backends.cpu.winners import search
from engine.backends.protocol import ERROR, OFFSETS, RIVAL, UTILITY, WEIGHT, Sums, pairs_of
from engine.core.jit import kernel
from engine.core.workers import Workers

SEARCH_GRAIN, GATHER_GRAIN = 72_000, 400_000  # coordinates; fewer do not repay waking a thread


class CpuSignals:
    def __init__(self, points: np.ndarray, weights: np.ndarray, extent: float, workers: Workers) -> None:
        self.points = points  # (D, P) float32
        self.weights = weights  # (P,) uint8
        self.count = len(weights)
        self.extent = extent
        self.winners = np.empty((2, self.count), np.int32)
        self._workers = workers

    def resampled(self, count: int, phase: int) -> CpuSignals:
        return CpuSignals(*_draw(self.points, self._running_weights, count, phase), self.extent, self._workers)

    @cached_property
    def _running_weights(self) -> np.ndarray:
        return _accumulate(self.weights)

    def assign(self, nodes: np.ndarray) -> None:
        self.search(nodes, both=False)

    def compete(self, nodes: np.ndarray, offset_scale: np.float32, square_scale: np.float32) -> Sums:
        squares = self.search(nodes, both=True)
        given = self.points, self.weights, nodes, self.winners, squares, offset_scale, square_scale
        totals, *others = self._workers.run(_gather, self.count, GATHER_GRAIN // len(self.points) + 1, *given)
        for other in others:  # whole numbers, so that their order does not matter
            rivals = np.maximum(totals[:, RIVAL], other[:, RIVAL])
            totals += other
            totals[:, RIVAL] = rivals
        return Sums(totals, _farthest(self.points, self.winners, totals))

    def search(self, nodes: np.ndarray, both: bool) -> np.ndarray:
        """Fill `winners`, and return their (2, P) squared distances."""
        squares = np.empty((2, self.count), np.float32)
        grain = SEARCH_GRAIN // len(self.points) + 1
        self._workers.run(search, self.count, grain, self.points, nodes, self.winners, squares, both)
        return squares

    def nearest(self) -> np.ndarray:
        return self.winners[0]

    def winner_pairs(self) -> np.ndarray:
        first, second = self.winners
        keys = np.sort(np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second))
        return pairs_of(keys[np.diff(keys, prepend=-1) != 0])


@kernel
def _accumulate(weights: np.ndarray) -> np.ndarray:
    running, total = np.empty(len(weights), np.int64), 0
    for point in range(len(weights)):
        total += weights[point]
        running[point] = total
    return running


@kernel
def _draw(points: np.ndarray, running: np.ndarray, count: int, phase: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point marks the first draw beyond it, and a draw's point is the greatest mark so far: no branches."""
    per_weight, offset = count / running[-1], 1 - phase / 256
    drawn = np.zeros(count + 2, np.int64)
    for point in range(len(running) - 1):
        drawn[np.uint64(np.int64(running[point] * per_weight + offset))] = point + 1
    latest = 0
    for draw in range(count):
        latest = max(latest, drawn[draw])
        drawn[draw] = latest
    chosen = np.empty((len(points), count), np.float32)
    for axis in range(len(points)):
        for draw in range(count):
            chosen[axis, draw] = points[axis, np.uint64(drawn[draw])]
    return chosen, np.ones(count, np.uint8)


@kernel
def _gather(
    points: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    winners: np.ndarray,
    squares: np.ndarray,
    offset_scale: np.float32,
    square_scale: np.float32,
    start: int,
    count: int,
) -> np.ndarray:
    """Sum the points from `start` up to `count` by winner. RIVAL holds each node's farthest point for now."""
    dims = len(points)
    totals = np.zeros((len(nodes), OFFSETS + dims), np.int64)
    bits = squares.view(np.int32)  # squares that are not negative sort as their bits do
    for point in range(np.uint32(start), np.uint32(count)):
        node, weight = np.uint32(winners[0, point]), np.int64(weights[point])
        best = squares[0, point]
        runner = squares[1, point] if len(nodes) > 1 else best
        totals[node, WEIGHT] += weight
        totals[node, ERROR] += weight * np.int64(best * square_scale)
        totals[node, UTILITY] += weight * np.int64((runner - best) * square_scale)
        totals[node, RIVAL] = max(totals[node, RIVAL], np.int64(bits[0, point]) << 32 | np.int64(point))
        for axis in range(3):
            offset = points[axis, point] - nodes[node, axis]
            totals[node, OFFSETS + axis] += weight * np.int64(offset * offset_scale)
    while dims > 3 and start < count:  # neighbours mostly share their winner, and a sum along such a run vectorises
        node, stop = np.uint32(winners[0, start]), start + 1
        while stop < count and winners[0, stop] == node:
            stop += 1
        for axis in range(np.uint32(3), np.uint32(dims)):
            origin, total = nodes[node, axis], np.int64(0)
            for at in range(np.uint64(start), np.uint64(stop)):
                total += np.int64(weights[at]) * np.int64((points[axis, at] - origin) * offset_scale)
            totals[node, np.uint32(OFFSETS + axis)] += total
        start = stop
    return totals


@kernel
def _farthest(points: np.ndarray, winners: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each node's farthest point. Its RIVAL becomes that point's second winner."""
    dims = len(points)
    farthest = np.zeros((len(totals), dims), np.float32)
    for index in range(len(totals)):
        if totals[index, WEIGHT] > 0:
            point = totals[index, RIVAL] & 0xFFFFFFFF
            totals[index, RIVAL] = winners[1, point]
            for axis in range(dims):
                farthest[index, axis] = points[axis, point]
    return farthest

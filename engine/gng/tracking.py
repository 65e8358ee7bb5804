"""A batch gas whose nodes last, because it does not take one frame's noise for a change."""

import numpy as np

from engine.backends.cpu.winners import SMALLEST_BLOCK, search
from engine.core.jit import kernel
from engine.gng.batch import TRACKING, BatchGas, NodeStatistics, Schedule

FADING = 0.7  # share of its earlier utility that a node is still credited with, round by round
WITH_CREDIT = TRACKING._replace(retire_below=0.21)  # stricter, since credit raises each utility
REACH = 3.0  # spacings within which a node that has lost its points may share a neighbour's
INWARD = 0.8  # share of the way from that neighbour to its farthest point


class TrackingGas(BatchGas):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(3, rng)
        self._credit = np.zeros(1)  # each node's recent utility, for each unit of the points' weight

    def _rebalance(self, statistics: NodeStatistics, budget: int, schedule: Schedule) -> bool:
        if schedule is TRACKING:
            total = statistics.weight.sum()
            self._keep_stranded(statistics)
            np.maximum(statistics.utility, FADING * total * self._credit, out=statistics.utility)
            self._credit, schedule = statistics.utility / total, WITH_CREDIT
        return super()._rebalance(statistics, budget, schedule)

    def _note_change(self, kept: np.ndarray, added: int) -> None:
        self._credit = np.concatenate([self._credit[kept], np.zeros(added)])

    def _keep_stranded(self, statistics: NodeStatistics) -> None:
        """The surface has moved from under a node that wins nothing. It moves to the nearest edge of a cell."""
        stranded, living = np.flatnonzero(statistics.weight == 0), np.flatnonzero(statistics.weight)
        if len(stranded):
            # They lie scattered, and the search takes points by blocks, so each gets a block to itself.
            points = self.nodes[stranded].T.repeat(SMALLEST_BLOCK, axis=1)
            found, squares = np.empty((2, points.shape[1]), np.int32), np.empty((2, points.shape[1]), np.float32)
            search(points, statistics.farthest.take(living, axis=0), found, squares, False, 0, points.shape[1])
            hosts = living[found[0, ::SMALLEST_BLOCK]]
            _move_in(self.nodes, stranded, hosts, squares[0, ::SMALLEST_BLOCK].copy(), statistics)


@kernel
def _move_in(
    nodes: np.ndarray, guests: np.ndarray, hosts: np.ndarray, squares: np.ndarray, won: NodeStatistics
) -> None:
    """Each host takes only its nearest guest. Other guests are left to be retired."""
    nearest = np.zeros(len(nodes), np.int64)
    for at in range(len(guests)):
        if not nearest[hosts[at]] or squares[at] < squares[nearest[hosts[at]] - 1]:
            nearest[hosts[at]] = at + 1
    for at in range(len(guests)):
        guest, host, spacing = guests[at], hosts[at], 0.0
        for axis in range(3):
            spacing += (nodes[host, axis] - nodes[won.rival[host], axis]) ** 2
        if nearest[host] == at + 1 and squares[at] < REACH * REACH * spacing:
            for axis in range(3):
                nodes[guest, axis] = nodes[host, axis] + INWARD * (won.farthest[host, axis] - nodes[host, axis])
            won.weight[guest], won.utility[guest], won.rival[guest] = 1, won.utility[host] / 2, host

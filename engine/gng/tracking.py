"""A batch gas whose nodes last, because it does not take one frame's noise for a change."""

import numpy as np

from engine.gng.batch import TRACKING, BatchGas, NodeStatistics, Schedule

FADING = 0.7  # share of its earlier utility that a node is still credited with, round by round
WITH_CREDIT = TRACKING._replace(retire_below=0.21)  # stricter, since credit raises each utility


class TrackingGas(BatchGas):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(3, rng)
        self._credit = np.zeros(1)  # each node's recent utility, for each unit of the points' weight

    def _rebalance(self, statistics: NodeStatistics, budget: int, schedule: Schedule) -> bool:
        if schedule is TRACKING:
            total = statistics.weight.sum()
            np.maximum(statistics.utility, FADING * total * self._credit, out=statistics.utility)
            self._credit, schedule = statistics.utility / total, WITH_CREDIT
        return super()._rebalance(statistics, budget, schedule)

    def _note_change(self, kept: np.ndarray, added: int) -> None:
        self._credit = np.concatenate([self._credit[kept], np.zeros(added)])

"""Letting evidence flow over a continuous surface, into its shade and highlights but not across its edges."""

import numpy as np

from engine.core.jit import kernel
from engine.core.thumbnail import Thumbnail

REACH = 10.0  # cells, over an even surface
EDGE = np.array([10.0, 4.0, 4.0], np.float32)  # a step in L*, a* or b* that lets about a third through
SWEEPS = 2


class DomainTransformFilter:
    """A recursive filter along rows and columns, after Gastal and Oliveira's domain transform."""

    def __init__(self, thumbnail: Thumbnail, lab: np.ndarray) -> None:
        """`lab` has the (3, h w) colours of its cells."""
        lab, depth = lab.reshape(3, *thumbnail.shape) / EDGE[:, None, None], thumbnail.depth
        steps = thumbnail.depth_step(depth)
        down, across = (
            np.exp(-1 / REACH - np.square(np.diff(lab, axis=axis + 1)).sum(axis=0))
            * (np.abs(np.diff(depth, axis=axis)) < np.delete(steps, 0, axis))
            for axis in (0, 1)
        )
        self._across, self._down = across.T.copy(), down
        self._weights = self._gather(np.ones(thumbnail.shape))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """At each cell, the mean of the values that reach it."""
        return self._gather(values) / self._weights

    def _gather(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(np.float32)
        for _ in range(SWEEPS):
            values = _sweep(_sweep(values, self._down).T.copy(), self._across).T.copy()
        return values


@kernel
def _sweep(values: np.ndarray, passing: np.ndarray) -> np.ndarray:
    """Add to each row what comes from above and from below, through the gaps between rows."""
    from_above, from_below = values.copy(), np.zeros_like(values)
    for y in range(len(passing)):
        up = len(passing) - 1 - y
        for x in range(len(values[0])):
            from_above[y + 1, x] += passing[y, x] * from_above[y, x]
            from_below[up, x] = passing[up, x] * (from_below[up + 1, x] + values[up + 1, x])
    return from_above + from_below

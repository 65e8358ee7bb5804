"""Letting evidence flow over a continuous surface, into its shade and highlights but not across its edges."""

import numpy as np

from engine.jit import kernel
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.surfaces import continuous

REACH = 20.0  # cells, over an even surface
EDGE = np.array([6.0, 3.0, 3.0], np.float32)  # a step in L*, a* or b* that lets about a third through
SWEEPS = 2


class Spreader:
    """A recursive filter along rows and columns, after Gastal and Oliveira's domain transform."""

    def __init__(self, glimpse: Glimpse) -> None:
        lab = glimpse.lab.reshape(3, *glimpse.shape) / EDGE[:, None, None]
        self._across, self._down = (
            np.exp(-1 / REACH - np.square(np.diff(lab, axis=axis + 1)).sum(axis=0)) * continuous(glimpse, axis)
            for axis in (1, 0)
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(np.float32)
        _sweep(values, self._across, self._down)
        return values


@kernel
def _sweep(values: np.ndarray, across: np.ndarray, down: np.ndarray) -> None:
    height, width = values.shape
    for _ in range(SWEEPS):
        for y in range(height):
            for x in range(1, width):
                values[y, x] += across[y, x - 1] * (values[y, x - 1] - values[y, x])
            for x in range(width - 2, -1, -1):
                values[y, x] += across[y, x] * (values[y, x + 1] - values[y, x])
        for y in range(1, height):
            for x in range(width):
                values[y, x] += down[y - 1, x] * (values[y - 1, x] - values[y, x])
        for y in range(height - 2, -1, -1):
            for x in range(width):
                values[y, x] += down[y, x] * (values[y + 1, x] - values[y, x])

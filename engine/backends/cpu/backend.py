"""The backend protocol, on host arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from engine.backends.cpu import background, color_table, masks
from engine.backends.cpu.color_table import NO_DEPTH
from engine.backends.cpu.point_grid import CpuPointGrid
from engine.backends.cpu.signals import CpuSignals
from engine.backends.protocol import CellGrid, CleanUp, ColorModel, Forecast, Guide, Sampling, extent_of
from engine.core.arrays import on_host
from engine.core.lab import rgb_to_lab
from engine.core.workers import Workers

if TYPE_CHECKING:
    from engine.core.frame import Frame


class CpuBackend:
    name = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        self.workers = Workers(threads)

    def upload(self, frame: Frame) -> CpuPixels:
        return CpuPixels(self.workers, *map(on_host, (frame.color, frame.depth, frame.mask)))

    def upload_copy(self, frame: Frame) -> tuple[Frame, CpuPixels]:
        snapshot = frame.snapshot()
        return snapshot, self.upload(snapshot)

    def upload_stack(self, pictures: np.ndarray) -> CpuStack:
        return CpuStack([CpuPixels(self.workers, picture) for picture in on_host(pictures)])

    def probability(self, model: ColorModel, pictures: np.ndarray) -> np.ndarray:
        return model.probability_of(on_host(pictures).reshape(-1, 3)).reshape(pictures.shape[:-1])

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        return rgb_to_lab(on_host(pictures))

    def likelihoods(self, model: ColorModel, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        skin, background = model.likelihoods_of(on_host(pictures).reshape(-1, 3)).reshape(2, *pictures.shape[:-1])
        return skin, background

    def signals(self, points: np.ndarray) -> CpuSignals:
        return CpuSignals(points, np.ones(points.shape[1], np.uint8), extent_of(points), self.workers)


class CpuPixels:
    def __init__(
        self, workers: Workers, color: np.ndarray, depth: np.ndarray | None = None, mask: np.ndarray | None = None
    ) -> None:
        self._height, self._width = color.shape[:2]
        self._color = color.reshape(self._height, -1)
        self._depth = NO_DEPTH if depth is None else depth
        self._workers = workers
        self._mask = np.empty((self._height, self._width), np.uint8)
        if mask is not None:
            np.not_equal(mask.view(np.uint8), 0, out=self._mask.view(bool))

    def classify(self, model: ColorModel, threshold: float, depth_range: tuple[float, float]) -> None:
        self._mask = color_table.look_up(self._workers, model.table(threshold), self._color, self._depth, depth_range)

    def rank_filter(self, *needed: int) -> None:
        self._mask = masks.rank_filter(self._mask, np.array(needed))

    def clean(self, rules: CleanUp) -> None:
        masks.clean(self._mask, self._depth, *rules)

    def mask(self) -> np.ndarray:
        return self._mask.view(bool)

    def classify_guided(self, guide: Guide, depth_range: tuple[float, float]) -> None:
        self._mask = color_table.look_up_guided(self._workers, guide, self._color, self._depth, depth_range)

    def cell_means(self, cells: CellGrid) -> np.ndarray:
        return background.cell_means(self._workers, self._color, cells)

    def subtract(self, cells: CellGrid, colors: np.ndarray, limits: np.ndarray) -> None:
        self._mask = background.subtract(self._color, cells, colors, limits)

    def expect(self, forecast: Callable[[], Forecast | None]) -> None:
        """Does nothing: the CPU has no wait to overlap work with."""

    def measured(self) -> int:
        if self._depth is NO_DEPTH:
            return int(np.count_nonzero(self.mask()))
        return masks.count_known(self._mask, self._depth)

    def point_grid(self, sampling: Sampling) -> CpuPointGrid:
        return CpuPointGrid(self._color, self._depth, self._mask, sampling, self._workers)


class CpuStack:
    def __init__(self, pictures: list[CpuPixels]) -> None:
        self._pictures = pictures

    def classify(self, model: ColorModel, threshold: float, depth_range: tuple[float, float]) -> None:
        for picture in self._pictures:
            picture.classify(model, threshold, depth_range)

    def rank_filter(self, *needed: int) -> None:
        for picture in self._pictures:
            picture.rank_filter(*needed)

    def clean(self, rules: CleanUp) -> None:
        for picture in self._pictures:
            picture.clean(rules)

    def mask(self) -> np.ndarray:
        return np.stack([picture.mask() for picture in self._pictures])

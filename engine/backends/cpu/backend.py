"""The backend protocol, on host arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import on_host
from engine.backends.cpu import background, color_table, masks
from engine.backends.cpu.color_table import NO_DEPTH
from engine.backends.cpu.signals import CpuSignals
from engine.backends.cpu.surface import CpuSurface
from engine.backends.protocol import Cells, CleanUp, Guide, Sampling, extent_of
from engine.workers import Workers

if TYPE_CHECKING:
    from engine.frame import Frame
    from engine.skin.model import SkinModel


class CpuBackend:
    name = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        self._workers = Workers(threads)

    def upload(self, frame: Frame) -> CpuPixels:
        return CpuPixels(self._workers, *map(on_host, (frame.color, frame.depth, frame.mask)))

    def upload_stack(self, pictures: np.ndarray) -> CpuStack:
        return CpuStack([CpuPixels(self._workers, picture) for picture in on_host(pictures)])

    def probability(self, model: SkinModel, pictures: np.ndarray) -> np.ndarray:
        pictures = on_host(pictures)
        posterior = np.empty(pictures.shape[:-1], np.float32)
        for index in np.ndindex(pictures.shape[:-3]):
            posterior[index] = model.probability(pictures[index])
        return posterior

    def signals(self, points: np.ndarray) -> CpuSignals:
        return CpuSignals(points, np.ones(points.shape[1], np.uint8), extent_of(points), self._workers)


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

    def classify(self, model: SkinModel, threshold: float, depth_range: tuple[float, float]) -> None:
        self._mask = color_table.look_up(self._workers, model.table(threshold), self._color, self._depth, depth_range)

    def vote(self, *needed: int) -> None:
        self._mask = masks.vote(self._mask, np.array(needed))

    def clean(self, rules: CleanUp) -> None:
        masks.clean(self._mask, self._depth, *rules)

    def mask(self) -> np.ndarray:
        return self._mask.view(bool)

    def classify_guided(self, guide: Guide, depth_range: tuple[float, float]) -> None:
        self._mask = color_table.look_up_guided(self._workers, guide, self._color, self._depth, depth_range)

    def cell_means(self, cells: Cells) -> np.ndarray:
        return background.cell_means(self._workers, self._color, cells)

    def subtract(self, cells: Cells, colors: np.ndarray, limits: np.ndarray) -> None:
        self._mask = background.subtract(self._color, cells, colors, limits)

    def measured(self) -> int:
        if self._depth is NO_DEPTH:
            return int(np.count_nonzero(self.mask()))
        return masks.count_known(self._mask, self._depth)

    def surface(self, sampling: Sampling) -> CpuSurface:
        return CpuSurface(self._color, self._depth, self._mask, sampling, self._workers)


class CpuStack:
    def __init__(self, pictures: list[CpuPixels]) -> None:
        self._pictures = pictures

    def classify(self, model: SkinModel, threshold: float, depth_range: tuple[float, float]) -> None:
        for picture in self._pictures:
            picture.classify(model, threshold, depth_range)

    def vote(self, *needed: int) -> None:
        for picture in self._pictures:
            picture.vote(*needed)

    def clean(self, rules: CleanUp) -> None:
        for picture in self._pictures:
            picture.clean(rules)

    def mask(self) -> np.ndarray:
        return np.stack([picture.mask() for picture in self._pictures])

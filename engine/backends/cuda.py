"""The backend protocol, on the launchers of engine_cuda."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.backends import protocol
from engine.backends.protocol import (
    TILE,
    CellGrid,
    CellStatistics,
    CleanUp,
    ColorModel,
    Guide,
    Sampling,
    Sums,
    extent_of,
)
from engine.backends.zorder import grid_in_z_order
from engine.core.arrays import on_device, on_host
from engine.core.depth import FARTHEST_DEPTH, NEAREST_DEPTH
from engine.core.lab import STANDARD, LabRecipe
from engine.errors import DeviceError
from engine_cuda import background, masks
from engine_cuda.buffers import Buffers
from engine_cuda.color import ColorTable, DeviceMixtures, to_lab
from engine_cuda.device import Array, Device
from engine_cuda.point_grid import GridLayout, PointGrid
from engine_cuda.points import Points

if TYPE_CHECKING:
    from engine.core.frame import Frame

_SHARED = """DEPTH_UNITS TILE BEND_REACH BEND_STEP BENT_WEIGHT RIM_WEIGHT
    WEIGHT ERROR UTILITY RIVAL OFFSETS COUNT RIM_COUNT RED RISE_U RISE_V STATISTICS_COLUMNS"""
DEFINES = {name: getattr(protocol, name) for name in _SHARED.split()}
DEFINES |= {"NEAREST_DEPTH": NEAREST_DEPTH, "FARTHEST_DEPTH": FARTHEST_DEPTH}
GRIDS_KEPT = 16


class CudaBackend:
    name = "cuda"

    def __init__(self) -> None:
        self.device = Device(DEFINES, DeviceError)
        self.buffers = Buffers(self.device)
        self._mixtures: tuple[ColorModel, DeviceMixtures] | None = None
        self._table: tuple[np.ndarray, ColorTable] | None = None
        self._tiles: dict[tuple[int, int], Array] = {}
        # A GPU counts as working only once it has compiled and run something.
        self.buffers.download(
            masks.count_measured(self.buffers, self.buffers.zeros("mask", (1,), np.uint8), self.no_depth)
        )

    @property
    def no_depth(self) -> Array:
        return self.buffers.array("no depth", (0,), np.float32)

    def upload(self, frame: Frame) -> CudaPixels:
        given = {name: array for name in ("color", "depth", "mask") if (array := getattr(frame, name)) is not None}
        if "mask" in given and not on_device(given["mask"]):
            given["mask"] = given["mask"].view(np.uint8) != 0  # a bool's byte may be any value
        sent = dict(zip(given, self._send(*given.values()), strict=True))
        return CudaPixels(self, sent["color"], sent.get("depth", self.no_depth), sent.get("mask"))

    def upload_stack(self, pictures: np.ndarray) -> CudaPixels:
        return CudaPixels(self, self._send(pictures)[0], self.no_depth, stays=on_device(pictures))

    def probability(self, model: ColorModel, pictures: np.ndarray) -> np.ndarray:
        """With memory of its own, since a result may ask from another thread."""
        if mixtures := self.lab_mixtures(model):
            return self._beside(pictures, mixtures.posterior(self._taken(pictures)))
        # Other models have only their decisions on the device.
        return self._beside(
            pictures, model.probability_of(on_host(pictures).reshape(-1, 3)).reshape(pictures.shape[:-1])
        )

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        return self._beside(
            pictures, to_lab(self.device, self._taken(pictures), self.device.put(_numbers_of(STANDARD)))
        )

    def likelihoods(self, model: ColorModel, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if mixtures := self.lab_mixtures(model):
            skin, background, _ = mixtures.likelihoods(mixtures.lab(self._taken(pictures)))
        else:
            skin, background = model.likelihoods_of(on_host(pictures).reshape(-1, 3)).reshape(2, *pictures.shape[:-1])
        return self._beside(pictures, skin), self._beside(pictures, background)

    def _taken(self, pictures: np.ndarray) -> Array:
        return self.device.adopt(pictures) if on_device(pictures) else self.device.put(pictures)

    def _beside(self, pictures: np.ndarray, values: Array) -> np.ndarray:
        """On the host or on the device, as the pictures are."""
        if on_device(values) == on_device(pictures):
            return values
        return self.device.put(values) if on_device(pictures) else self.device.fetch(values)

    def signals(self, points: np.ndarray) -> CudaSignals:
        return CudaSignals(Points(Buffers(self.device), self.device.put(points), extent_of(points)))

    def lab_mixtures(self, model: ColorModel) -> DeviceMixtures | None:
        """The model as the fused kernel takes it, if it is a mixture in Lab."""
        mixtures, held = model.lab_mixtures, self._mixtures
        if mixtures is None:
            return None
        if held is None or held[0] is not model:
            held = self._mixtures = model, DeviceMixtures(self.device, _numbers_of(mixtures.recipe), *mixtures[1:])
        return held[1]

    def color_table(self, words: np.ndarray) -> ColorTable:
        if self._table is None or self._table[0] is not words:
            self._table = words, ColorTable(self.device, words)
        return self._table[1]

    def tiles(self, shape: tuple[int, int]) -> Array:
        if shape not in self._tiles:
            if len(self._tiles) == GRIDS_KEPT:
                self._tiles.clear()
            self._tiles[shape] = self.device.put(grid_in_z_order(-(-shape[0] // TILE), -(-shape[1] // TILE)))
        return self._tiles[shape]

    def _send(self, *arrays: np.ndarray) -> list[Array]:
        """Those on the host go up together; those on the device stay."""
        from_host = [array for array in arrays if not on_device(array)]
        uploaded = iter(self.buffers.upload("frame", *from_host) if from_host else ())
        return [self.device.adopt(array) if on_device(array) else next(uploaded) for array in arrays]


def _numbers_of(recipe: LabRecipe) -> np.ndarray:
    return np.concatenate([recipe.levels, recipe.matrix.ravel(), [recipe.slope]], dtype=np.float32)


class CudaPixels:
    def __init__(self, backend: CudaBackend, rgb: Array, depth: Array, mask: Array = None, stays: bool = False) -> None:
        self._backend, self._buffers, self._rgb, self._depth, self._stays = backend, backend.buffers, rgb, depth, stays
        self._mask, self._spare = (
            self._buffers.array(name, rgb.shape[:-1], np.uint8) for name in ("mask", "spare mask")
        )
        if mask is not None:
            self._mask = mask.view(np.uint8)
        self._measured = 0

    def classify(self, model: ColorModel, threshold: float, depth_range: tuple[float, float]) -> None:
        if mixtures := self._backend.lab_mixtures(model):
            mixtures.classify(self._rgb, threshold, self._depth, depth_range, self._mask)
        else:
            self._backend.color_table(model.table(threshold)).classify(self._rgb, self._depth, depth_range, self._mask)

    def rank_filter(self, *needed: int) -> None:
        for count in needed:
            masks.rank_filter(self._buffers, self._mask, count, self._spare)
            self._mask, self._spare = self._spare, self._mask

    def clean(self, rules: CleanUp) -> None:
        masks.drop_small_regions(self._buffers, self._mask, rules.smallest_region)
        limits = rules.largest_hole, rules.largest_hole_at_1m, rules.deepest_hole
        masks.fill_holes(self._buffers, self._mask, self._depth, *limits)

    def mask(self) -> np.ndarray:
        if self._stays:
            with self._backend.device.active():
                return self._mask.view(bool).copy()
        # The count rides along, which saves a wait.
        mask, count = self._buffers.download(self._mask, masks.count_measured(self._buffers, self._mask, self._depth))
        self._measured = int(count[0])
        return mask.view(bool)

    def classify_guided(self, guide: Guide, depth_range: tuple[float, float]) -> None:
        prior, deepest = self._buffers.upload("guide", guide.prior, guide.deepest)
        self._backend.color_table(guide.odds).classify_guided(
            self._rgb, prior, deepest, guide.step, self._depth, depth_range, self._mask
        )

    def cell_means(self, cells: CellGrid) -> np.ndarray:
        return self._buffers.download(background.cell_means(self._buffers, self._rgb, cells))[0]

    def subtract(self, cells: CellGrid, colors: np.ndarray, limits: np.ndarray) -> None:
        colors, limits = self._buffers.upload("background", colors, limits)
        background.subtract(self._buffers, self._rgb, cells, colors, limits, self._mask)

    def measured(self) -> int:
        return self._measured

    def point_grid(self, sampling: Sampling) -> CudaPointGrid:
        camera, stride, (height, width) = sampling.camera, sampling.stride, self._mask.shape
        shape = -(-height // stride), -(-width // stride)
        lens = 1 / camera.fx, 1 / camera.fy, camera.cx, camera.cy
        grid = GridLayout(shape, stride, self._backend.tiles(shape), lens, sampling.step, sampling.bend)
        return CudaPointGrid(PointGrid(self._buffers, self._rgb, self._depth, self._mask, grid))


class CudaPointGrid:
    def __init__(self, cloud: PointGrid) -> None:
        self._cloud = cloud
        self.signals = CudaSignals(cloud.points)

    def cell_statistics(self, nodes: int) -> CellStatistics:
        return CellStatistics(*self._cloud.cell_statistics(nodes))

    def depth_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._cloud.depth_at(rows, columns)


class CudaSignals:
    def __init__(self, points: Points) -> None:
        self._points = points
        self.count, self.extent = points.count, points.extent

    def resampled(self, count: int, phase: int) -> CudaSignals:
        return CudaSignals(self._points.resampled(count, phase))

    def assign(self, nodes: np.ndarray) -> None:
        self._points.assign(nodes)

    def compete(self, nodes: np.ndarray, offset_scale: np.float32, square_scale: np.float32) -> Sums:
        return Sums(*self._points.compete(nodes, offset_scale, square_scale))

    def nearest(self) -> np.ndarray:
        return self._points.nearest()

    def winner_pairs(self) -> np.ndarray:
        return protocol.pairs_of(self._points.pair_keys())

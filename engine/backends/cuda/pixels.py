"""Pictures and their masks on the device."""

from collections.abc import Callable

import numpy as np

from engine.backends.cuda.depth import narrow
from engine.backends.cuda.models import SentModels
from engine.backends.cuda.point_grid import CudaPointGrid, Workspace
from engine.backends.protocol import CellGrid, CleanUp, ColorModel, Forecast, Guide, Sampling
from engine.core.arrays import on_device
from engine.core.frame import Frame
from engine_cuda import background, masks, packing
from engine_cuda.buffers import Buffers, Layout
from engine_cuda.device import Array, Device


class CudaMasking:
    """`buffers` have a stream of their own, and `caller` is the same GPU in the caller's current stream."""

    def __init__(
        self,
        caller: Device,
        buffers: Buffers,
        models: SentModels,
        color: np.ndarray,
        depth: np.ndarray | None = None,
        mask: np.ndarray | None = None,
    ) -> None:
        self._caller, self._buffers, self._models, self._came_on_device = caller, buffers, models, on_device(color)
        self._mask, self._spare = (buffers.array(name, color.shape[:-1], np.uint8) for name in ("mask", "spare mask"))
        given = {"color": color, "depth": depth, "mask": mask}
        sent = {name: caller.adopt(array) for name, array in given.items() if on_device(array)}
        self._held: list[object] = [*sent.values()]  # or CuPy's pool could hand memory on while kernels read it
        if sent:
            buffers.device.follow(caller)
        sent |= self._send({name: array for name, array in given.items() if array is not None and name not in sent})
        self._rgb, self._depth = sent["color"], sent.get("depth", buffers.array("no depth", (0,), np.float32))
        if mask is not None:
            packing.take_mask(buffers, sent["mask"], self._mask)

    def _send(self, arrays: dict[str, np.ndarray]) -> dict[str, Array]:
        """In one copy. Depth is narrowed straight into pinned memory, and goes as it is if that fails."""
        if not arrays:
            return {}
        if "mask" in arrays:
            arrays["mask"] = packing.bits_of(arrays["mask"])
        layouts: dict[str, Layout] = {name: (array.shape, array.dtype) for name, array in arrays.items()}
        scale = None
        if "depth" in arrays:
            narrowed = layouts | {"depth": (arrays["depth"].shape, np.uint16)}
            if scale := narrow(arrays["depth"], self._staged(narrowed)["depth"]):
                layouts = narrowed
                del arrays["depth"]
        staged = self._staged(layouts)
        for name, array in arrays.items():
            staged[name][...] = array
        sent = dict(zip(layouts, self._buffers.send("frame", [*layouts.values()]), strict=True))
        if scale:
            sent["depth"] = packing.widen_depth(self._buffers, sent["depth"], scale)
        return sent

    def _staged(self, layouts: dict[str, Layout]) -> dict[str, np.ndarray]:
        return dict(zip(layouts, self._buffers.stage("frame", [*layouts.values()]), strict=True))

    def classify(self, model: ColorModel, threshold: float, depth_range: tuple[float, float]) -> None:
        if mixtures := self._models.lab_mixtures(model):
            self._held.append(mixtures)
            mixtures.classify(self._buffers.device, self._rgb, threshold, self._depth, depth_range, self._mask)
        else:
            table = self._models.color_table(model.table(threshold))
            self._held.append(table)
            table.classify(self._buffers.device, self._rgb, self._depth, depth_range, self._mask)

    def rank_filter(self, *needed: int) -> None:
        for count in needed:
            masks.rank_filter(self._buffers, self._mask, count, self._spare)
            self._mask, self._spare = self._spare, self._mask

    def clean(self, rules: CleanUp) -> None:
        masks.drop_small_regions(self._buffers, self._mask, rules.smallest_region)
        limits = rules.largest_hole, rules.largest_hole_at_1m, rules.deepest_hole
        masks.fill_holes(self._buffers, self._mask, self._depth, *limits)

    def mask(self) -> np.ndarray:
        if not self._came_on_device:
            (words,) = self._buffers.download(packing.pack_mask(self._buffers, self._mask, self._depth)[0])
            return packing.unpack_mask(words, self._mask.shape)
        self._caller.follow(self._buffers.device)
        with self._caller.active():
            own_copy = self._mask.view(bool).copy()
        self._caller.wait()
        return own_copy


class CudaPixels(CudaMasking):
    """The mask is made in the frame's own stream, and all that follows in the workspace's."""

    def __init__(
        self, caller: Device, buffers: Buffers, models: SentModels, workspace: Workspace, frame: Frame
    ) -> None:
        super().__init__(caller, buffers, models, frame.color, frame.depth, frame.mask)
        self._workspace, self._measured = workspace, 0
        self._forecast: Callable[[], Forecast | None] = lambda: None
        self._foreseen: CudaPointGrid | None = None
        self.is_fetched = False

    def classify_guided(self, guide: Guide, depth_range: tuple[float, float]) -> None:
        prior, deepest = self._buffers.upload("guide", guide.prior, guide.deepest)
        self._models.color_table(guide.odds).classify_guided(
            self._buffers.device, self._rgb, prior, deepest, guide.step, self._depth, depth_range, self._mask
        )

    def cell_means(self, cells: CellGrid) -> np.ndarray:
        return self._buffers.download(background.cell_means(self._buffers, self._rgb, cells))[0].copy()

    def subtract(self, cells: CellGrid, colors: np.ndarray, limits: np.ndarray) -> None:
        colors, limits = self._buffers.upload("background", colors, limits)
        background.subtract(self._buffers, self._rgb, cells, colors, limits, self._mask)

    def expect(self, forecast: Callable[[], Forecast | None]) -> None:
        self._forecast = forecast

    def mask(self) -> np.ndarray:
        workspace = self._workspace
        workspace.device.follow(self._buffers.device)
        packed = packing.pack_mask(workspace.buffers, self._mask, self._depth)
        if forecast := self._forecast():
            self._foreseen = CudaPointGrid(workspace, self._rgb, self._depth, self._mask, forecast.sampling)
            words, measured = self._foreseen.fetch(forecast.competition, *packed)
        else:
            words, measured = workspace.buffers.download(*packed)
        self._measured, self.is_fetched = int(measured[0]), True
        return packing.unpack_mask(words, self._mask.shape)

    def measured(self) -> int:
        return self._measured

    def point_grid(self, sampling: Sampling) -> CudaPointGrid:
        grid, self._foreseen = self._foreseen, None
        if grid is None or grid.sampling != sampling:
            self._workspace.device.follow(self._buffers.device)
            grid = CudaPointGrid(self._workspace, self._rgb, self._depth, self._mask, sampling)
            grid.fetch()
        return grid

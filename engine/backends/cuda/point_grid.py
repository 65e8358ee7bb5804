"""The points of a frame's mask on the device."""

import numpy as np

from engine.backends.cuda.signals import CudaSignals, SentNodes
from engine.backends.protocol import TILE, CellStatistics, Competition, Sampling, Sums
from engine.backends.zorder import grid_in_z_order
from engine_cuda.buffers import Buffers
from engine_cuda.device import Array, Device
from engine_cuda.point_grid import GridLayout, PointGrid

GRIDS_KEPT = 16
# Each pixel's bit among those of its tile's points.
_PIXEL_BITS = np.uint64(1) << np.argsort(grid_in_z_order(TILE, TILE) @ (TILE, 1)).astype(np.uint64)


class Workspace:
    """The stream and memory in which one frame after another is meshed."""

    def __init__(self, device: Device) -> None:
        self.device = device.with_own_stream()
        self.buffers = Buffers(self.device)
        self.nodes = SentNodes(self.buffers)
        self._tiles: dict[tuple[int, int], Array] = {}

    def layout(self, sampling: Sampling, height: int, width: int) -> GridLayout:
        camera, shape = sampling.camera, (-(-height // sampling.stride), -(-width // sampling.stride))
        if shape not in self._tiles:
            if len(self._tiles) == GRIDS_KEPT:
                self._tiles.clear()
            self._tiles[shape] = self.device.put(grid_in_z_order(-(-shape[0] // TILE), -(-shape[1] // TILE)))
        lens = 1 / camera.fx, 1 / camera.fy, camera.cx, camera.cy
        return GridLayout(shape, sampling.stride, self._tiles[shape], lens, sampling.step, sampling.bend)


class CudaPointGrid:
    """Making it only queues the work. `fetch` finishes it."""

    def __init__(self, workspace: Workspace, rgb: Array, depth: Array, mask: Array, sampling: Sampling) -> None:
        self._workspace, self.sampling = workspace, sampling
        layout = workspace.layout(sampling, *mask.shape)
        self._grid = PointGrid(workspace.buffers, rgb, depth, mask, layout)
        self._tiles_across = -(-layout.shape[1] // TILE)

    def fetch(self, competition: Competition | None = None, *others: Array) -> list[np.ndarray]:
        """With one wait: the number of points, a competition for a sample of them, and the `others`, returned."""
        grid, buffers, nodes = self._grid, self._workspace.buffers, self._workspace.nodes
        sums: tuple[Array, ...] = ()
        if competition:
            sample = grid.resampled(competition.draws, competition.phase)
            sums = sample.compete(nodes.grid_of(competition.nodes), *competition.scales)
        total, extent, *rest = buffers.download(*grid.summary, *others, *sums)
        grid.read_summary(total, extent)
        self.signals = CudaSignals(buffers, nodes, grid.points, grid.extent)
        if competition:
            self.signals.remember(competition, sample, Sums(*map(np.copy, rest[len(others) :])))
        return rest[: len(others)]

    def cell_statistics(self, nodes: int) -> CellStatistics:
        return CellStatistics(*self._grid.cell_statistics(nodes))

    def depth_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        index, depths = self._grid.listed_depths()
        tiles = index.take(rows // TILE * self._tiles_across + columns // TILE, axis=0)
        present, own = tiles[..., 1:].view(np.uint64)[..., 0], _PIXEL_BITS[rows % TILE * TILE + columns % TILE]
        points, is_point = tiles[..., 0] + np.bitwise_count(present & (own - 1)), present & own != 0
        seen = np.zeros(rows.shape, np.float32)
        seen[is_point] = depths[points[is_point]]
        return seen

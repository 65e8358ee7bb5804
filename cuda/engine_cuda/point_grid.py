"""The points of a mask on the device, and what each node learns from its pixels."""

from typing import NamedTuple

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import BLOCK, Array
from engine_cuda.points import Points

SCAN_BLOCK = 512
LOW_BITS = 31  # of two packed counts
MEETINGS_PER_NODE = 5  # room for triples and for pairs; about half is used


class GridLayout(NamedTuple):
    shape: tuple[int, int]
    stride: int
    tiles: Array  # (T, 2) int32 row and column of each tile, in the order that points are listed
    lens: tuple[float, float, float, float]  # 1 / fx, 1 / fy, cx, cy
    step: tuple[float, float, float]
    bend: float


class PointGrid:
    """Valid until the next is made in the same buffers."""

    def __init__(self, buffers: Buffers, rgb: Array, depth: Array, mask: Array, grid: GridLayout) -> None:
        self._buffers, self._rgb, self._grid = buffers, rgb, grid
        launch, (height, width) = buffers.device.launch, grid.shape
        tile = int(buffers.device.defines["TILE"]) ** 2
        threads = len(grid.tiles) * tile
        self._filtered = filtered = buffers.array("filtered", grid.shape, np.float32)
        source = mask, depth, depth.size > 0, mask.shape[1], grid.stride
        launch("depth_filter.filter_depth", filtered.size, *source, width, height, *grid.step, filtered)

        self._links, weight_grid = (buffers.array(name, grid.shape, np.uint8) for name in ("links", "weight grid"))
        starts, extent = (
            buffers.array("tile starts", (len(grid.tiles),), np.int64),
            buffers.zeros("extent", (1,), np.int32),
        )
        settings, results = (*grid.step, grid.bend, *grid.lens), (self._links, weight_grid, starts, extent)
        launch("points.link_points", threads, filtered, width, height, grid.tiles, *settings, *results, block=tile)
        total, extent_bits = buffers.download(self._scan(starts), extent)
        count = _unpack(total)[1]

        points, self._places = (
            buffers.array("points", (3, count), np.float32),
            buffers.array("places", (count,), np.int32),
        )
        weights = buffers.array("weights", (count,), np.uint8), buffers.array("running weights", (count,), np.int64)
        source = filtered, weight_grid, width, height, grid.tiles
        launch(
            "points.list_points",
            threads,
            *source,
            starts,
            *grid.lens,
            count,
            points,
            self._places,
            *weights,
            block=tile,
        )
        self.points = Points(buffers, points, float(extent_bits.view(np.float32)[0]), weights)

    def cell_statistics(self, nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sums, triples and pairs, by the points' first winners."""
        buffers, launch, count = self._buffers, self._buffers.device.launch, self.points.count
        width, pixels = self._grid.shape[1], self._filtered.size
        sums = buffers.zeros("sums", (nodes, int(buffers.device.defines["STATISTICS_COLUMNS"])), np.int64)
        owners = buffers.array("owners", (pixels,), np.int32)
        cells = self._places, self.points.winners, count, self._filtered, self._links, width
        launch("cells.sum_cells", count, *cells, self._rgb, self._rgb.shape[1], self._grid.stride, owners, sums)

        picture, starts = (
            (owners, self._links, width, pixels),
            buffers.array("starts", (-(-pixels // BLOCK),), np.int64),
        )
        launch("triples.count_meetings", pixels, *picture, starts)
        total, room = self._scan(starts), MEETINGS_PER_NODE * nodes + BLOCK
        while True:
            lists = buffers.array("triples", (room, 3), np.int32), buffers.array("pairs", (room, 2), np.int32)
            launch("triples.list_meetings", pixels, *picture, starts, room, *lists)
            host_sums, host_total, triples, pairs = buffers.download(sums, total, *lists)
            counts = _unpack(host_total)
            if max(counts) <= room:
                return host_sums, triples[: counts[0]], pairs[: counts[1]]
            room = max(counts)

    def depth_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if not rows.size:
            return np.empty(rows.shape, np.float32)
        (pixels,) = self._buffers.upload("probes", (rows * self._grid.shape[1] + columns).astype(np.int32))
        depths = self._buffers.array("probed", rows.shape, np.float32)
        self._buffers.device.launch("depth_filter.read_filtered", rows.size, self._filtered, pixels, rows.size, depths)
        return self._buffers.download(depths)[0]

    def _scan(self, counts: Array) -> Array:
        """Turn counts into starting places, and return their total."""
        total = self._buffers.array("total", (1,), np.int64)
        self._buffers.device.launch("scan.scan_groups", 1, counts, counts.size, total, block=SCAN_BLOCK)
        return total


def _unpack(total: np.ndarray) -> tuple[int, int]:
    return divmod(int(total[0]), 1 << LOW_BITS)

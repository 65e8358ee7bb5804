"""The points of a mask on the device, and what each node learns from its pixels."""

from typing import NamedTuple

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import BLOCK, WARP, Array
from engine_cuda.points import Points, Weights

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
    """Valid until the next is made in the same buffers. Making it does not wait for the device.

    Its `summary` must come to the host, and go to `read_summary`, before anything but `resampled` is used.
    """

    def __init__(self, buffers: Buffers, rgb: Array, depth: Array, mask: Array, grid: GridLayout) -> None:
        self._buffers, self._rgb, self._grid = buffers, rgb, grid
        self._side = int(buffers.device.defines["TILE"])
        self._filtered = buffers.array("filtered", grid.shape, np.float32)
        self._host_depths: list[np.ndarray] = []
        (height, width), source = grid.shape, (mask, depth, depth.size > 0, mask.shape[1], grid.stride)
        buffers.device.launch(
            "depth_filter.filter_depth", height * width, *source, width, height, *grid.step, self._filtered
        )
        self._list_points(*self._link_points())

    def _link_points(self) -> tuple[Array, Array]:
        """Each pixel's weight, and each tile's first point."""
        buffers, grid = self._buffers, self._grid
        self._links, weight_grid = (buffers.array(name, grid.shape, np.uint8) for name in ("links", "weight grid"))
        starts = buffers.array("tile starts", (len(grid.tiles),), np.int64)
        extent = buffers.zeros("extent", (1,), np.int32)
        source, settings = (self._filtered, *grid.shape[::-1], grid.tiles), (*grid.step, grid.bend, *grid.lens)
        self._launch_tiles("points.link_points", *source, *settings, self._links, weight_grid, starts, extent)
        self.summary = scan(buffers.part("tiles"), starts), extent
        return weight_grid, starts

    def _list_points(self, weight_grid: Array, starts: Array) -> None:
        """With room for every pixel, since only the device knows how many are points."""
        array, grid, room, total = self._buffers.array, self._grid, self._filtered.size, self.summary[0]
        self._coordinates, self._places = array("points", (3 * room,), np.float32), array("places", (room,), np.int32)
        self._weights = Weights(array("weights", (room,), np.uint8), array("running", (room,), np.int64), total)
        self._index = array("index", (len(grid.tiles), 1 + self._side**2 // WARP), np.int32)
        self._depths = array("depths", (room,), np.float32)
        source = self._filtered, weight_grid, *grid.shape[::-1], grid.tiles, starts, total, *grid.lens
        lists = self._coordinates, self._places, self._weights.each, self._weights.running, self._index, self._depths
        self._launch_tiles("points.list_points", *source, *lists)

    def _launch_tiles(self, name: str, *arguments: object) -> None:
        self._buffers.device.launch(name, len(self._grid.tiles) * self._side**2, *arguments, block=self._side**2)

    def resampled(self, count: int, phase: int) -> Points:
        return self._as_points(self._filtered.size).resampled(count, phase)

    def read_summary(self, total: np.ndarray, extent: np.ndarray) -> None:
        self.points, self.extent = self._as_points(_unpack(total)[1]), float(extent.view(np.float32)[0])

    def _as_points(self, count: int) -> Points:
        return Points(self._buffers, self._coordinates[: 3 * count].reshape(3, count), self._weights)

    def cell_statistics(self, nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sums, triples and pairs, by the points' first winners."""
        buffers, launch, count = self._buffers, self._buffers.device.launch, self.points.count
        width, pixels = self._grid.shape[1], self._filtered.size
        sums = buffers.zeros("sums", (nodes, int(buffers.device.defines["STATISTICS_COLUMNS"])), np.int64)
        owners = buffers.array("owners", (pixels,), np.int32)
        cells = self._places, self.points.winners, count, self._filtered, self._links, width
        launch("cells.sum_cells", count, *cells, self._rgb, self._rgb.shape[1], self._grid.stride, owners, sums)

        picture, block = (owners, self._links, width, pixels), buffers.device.block_for(pixels)
        starts = buffers.array("starts", (-(-pixels // block),), np.int64)
        launch("triples.count_meetings", pixels, *picture, starts, block=block)
        total, room = scan(buffers.part("meetings"), starts), MEETINGS_PER_NODE * nodes + BLOCK
        while True:
            lists = buffers.array("triples", (room, 3), np.int32), buffers.array("pairs", (room, 2), np.int32)
            launch("triples.list_meetings", pixels, *picture, starts, room, *lists, block=block)
            host_sums, host_total, triples, pairs = self._download_with_depths(sums, total, *lists)
            counts = _unpack(host_total)
            if max(counts) <= room:
                return host_sums.copy(), triples[: counts[0]].copy(), pairs[: counts[1]].copy()
            room = max(counts)

    def _download_with_depths(self, *arrays: Array) -> list[np.ndarray]:
        """The points' depths ride along, so that `depth_at` costs no trip to the device."""
        fetched = self._buffers.download(self._index, self._depths[: self.points.count], *arrays, into="cells")
        self._host_depths = fetched[:2]
        return fetched[2:]

    def listed_depths(self) -> list[np.ndarray]:
        """The index of the tiles that points.cu describes, and the depth of each point, on the host."""
        if not self._host_depths:
            self._download_with_depths()
        return self._host_depths


def scan(buffers: Buffers, counts: Array) -> Array:
    """Turn int64 counts into starting places, and return their total."""
    launch, block = buffers.device.launch, buffers.device.block_for(counts.size)
    of_blocks = buffers.array("block totals", (-(-counts.size // block),), np.int64)
    total = buffers.array("total", (1,), np.int64)
    launch("scan.scan_blocks", counts.size, counts, counts.size, of_blocks, block=block)
    launch("scan.add_earlier_blocks", counts.size, counts, counts.size, of_blocks, total, block=block)
    return total


def _unpack(total: np.ndarray) -> tuple[int, int]:
    return divmod(int(total[0]), 1 << LOW_BITS)

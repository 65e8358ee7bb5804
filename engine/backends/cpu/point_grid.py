"""The points of a mask in host memory, and what each node learns from its pixels."""

import numpy as np

from engine.backends import protocol as column
from engine.backends.cpu.depth_filter import (
    BORDER,
    DOWN,
    INTERIOR,
    LEFT,
    RIGHT,
    UP,
    find_spans,
    link,
    read_depth,
    smooth,
    weigh,
)
from engine.backends.cpu.flags import flag_row, list_flags
from engine.backends.cpu.signals import CpuSignals
from engine.backends.protocol import DEPTH_UNITS, STATISTICS_COLUMNS, TILE, CellStatistics, Sampling
from engine.backends.zorder import grid_in_z_order
from engine.core.jit import inlined, kernel, subroutine
from engine.core.workers import Workers


class CpuPointGrid:
    def __init__(
        self, color: np.ndarray, depth: np.ndarray, mask: np.ndarray, sampling: Sampling, workers: Workers
    ) -> None:
        self._color, self._stride = color, sampling.stride
        mask, camera = np.ascontiguousarray(mask[:: self._stride, :: self._stride]), sampling.camera
        orders = grid_in_z_order(-(-len(mask) // TILE), -(-mask.shape[1] // TILE)), grid_in_z_order(TILE, TILE)
        numbers = np.array(
            [*sampling.step, sampling.bend, 1 / camera.fx, 1 / camera.fy, camera.cx, camera.cy], np.float32
        )
        self._filtered, self._grids, points, weights, extent = _sample(mask, depth, self._stride, numbers, *orders)
        self.signals = CpuSignals(points, weights, extent, workers)

    def cell_statistics(self, nodes: int) -> CellStatistics:
        return CellStatistics._make(
            _cell_statistics(self._filtered, self._grids, self.signals.winners[0], self._color, self._stride, nodes)
        )

    def depth_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._filtered[BORDER:, BORDER:][rows, columns]


@kernel
def _sample(
    mask: np.ndarray, depth: np.ndarray, stride: int, numbers: np.ndarray, tiles: np.ndarray, within: np.ndarray
) -> tuple:
    (height, width), step, spans = mask.shape, (numbers[0], numbers[1], numbers[2]), find_spans(mask)
    raw = np.zeros((height + 2 * BORDER, width + 2 * BORDER), np.float32)
    filtered, weight_grid = np.zeros(raw.shape, np.float32), np.empty(mask.shape, np.uint8)
    links = np.zeros((-(-height // TILE) * TILE + 1, (-(-width // TILE) + 1) * TILE), np.uint8)
    read_depth(mask, depth, stride, spans, raw)
    smooth(raw, spans, step, filtered)
    places = _list_places(links, tiles, within, link(filtered, spans, step, links))
    weigh(filtered, links, spans, step, numbers[3], weight_grid)
    points, weights, extent = _unproject(places, filtered, weight_grid, numbers[4:])
    return filtered, (places, links, spans, raw.view(np.int32)), points, weights, extent  # the raw depth has served


@kernel
def _cell_statistics(
    filtered: np.ndarray, grids: tuple, winners: np.ndarray, color: np.ndarray, stride: int, nodes: int
) -> tuple:
    places, links, spans, owners = grids
    triples, pairs = _find_meetings(places, winners, links, spans, owners)
    return _sum_cells(places, winners, filtered, links, color, stride, nodes), triples, pairs


@subroutine
def _list_places(links: np.ndarray, tiles: np.ndarray, within: np.ndarray, count: int) -> np.ndarray:
    """(P, 2) row and column of each point."""
    places = np.empty((count + 1, 2), np.uint32)
    words = links.view(np.uint64)
    listed = np.uint64(0)
    for tile in range(len(tiles)):
        top, word = np.uint32(tiles[tile, 0] * TILE), np.uint32(tiles[tile, 1])
        occupied = np.uint64(0)
        for row in range(TILE):
            occupied |= words[np.uint32(top + row), word]
        if occupied:
            for pixel in range(TILE * TILE):
                y, x = np.uint32(top + within[pixel, 0]), np.uint32(word * TILE + within[pixel, 1])
                places[listed, 0], places[listed, 1] = y, x
                listed += np.uint64(links[y, x] != 0)
    return places[:count]


@subroutine
def _unproject(
    places: np.ndarray, filtered: np.ndarray, weight_grid: np.ndarray, lens: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    points = np.empty((3, len(places)), np.float32)
    weights = np.empty(len(places), np.uint8)
    per_column, per_row, cx, cy = lens[0], lens[1], lens[2], lens[3]
    for point in range(len(places)):
        y, x = places[point, 0], places[point, 1]
        z = filtered[y + BORDER, x + BORDER]
        points[0, point] = (np.float32(x) - cx) * per_column * z
        points[1, point] = (np.float32(y) - cy) * per_row * z
        points[2, point] = z
        weights[point] = weight_grid[y, x]
    extent, magnitudes = np.int32(0), points.reshape(-1).view(np.int32)  # as whole numbers, this vectorises
    for at in range(len(magnitudes)):
        extent = max(extent, np.int32(magnitudes[at] & 0x7FFFFFFF))
    return points, weights, float(np.int32(extent).view(np.float32))


@inlined
def _units(z: np.float32) -> np.int64:
    return np.int64(z * np.float32(DEPTH_UNITS))


@subroutine
def _sum_cells(
    places: np.ndarray,
    winners: np.ndarray,
    filtered: np.ndarray,
    links: np.ndarray,
    color: np.ndarray,
    stride: int,
    nodes: int,
) -> np.ndarray:
    sums = np.zeros((nodes, STATISTICS_COLUMNS), np.int64)
    for point in range(len(places)):
        y, x, node = places[point, 0], places[point, 1], np.uint32(winners[point])
        z, linked = _units(filtered[y + BORDER, x + BORDER]), links[y, x]
        sums[node, column.COUNT] += 1
        sums[node, column.U] += x
        sums[node, column.V] += y
        sums[node, column.Z] += z
        for channel in range(3):
            sums[node, column.RED + channel] += color[np.uint64(y * stride), np.uint64(x * stride * 3 + channel)]
        if linked != INTERIOR:
            sums[node, column.RIM_COUNT] += 1
            sums[node, column.RIM_U] += x
            sums[node, column.RIM_V] += y
            sums[node, column.RIM_Z] += z
        right, down = np.int64(linked & RIGHT != 0), np.int64(linked & DOWN != 0)
        sums[node, column.RISE_U] += right * (_units(filtered[y + BORDER, x + BORDER + 1]) - z)
        sums[node, column.RUN_U] += right
        sums[node, column.RISE_V] += down * (_units(filtered[y + BORDER + 1, x + BORDER]) - z)
        sums[node, column.RUN_V] += down
    return sums


@inlined
def _differ(a: int, b: int, c: int) -> bool:
    return (a != b) & (b != c) & (c != a)


@subroutine
def _find_meetings(
    places: np.ndarray, winners: np.ndarray, links: np.ndarray, spans: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Triples and pairs. Each 2x2 square is cut into the triangles at its top left and bottom right."""
    for point in range(len(places)):
        owners[places[point, 0] + 1, places[point, 1] + 1] = winners[point]
    triples, pairs = (np.empty((2 * len(places) + 1, 3), np.int32), np.empty((2 * len(places) + 1, 2), np.int32))
    found, words, marked = flag_row(links.shape[1])
    triple_count, pair_count = np.uint64(0), np.uint64(0)
    for y in range(len(spans)):
        begin, size = spans[y, 0], spans[y, 1] - spans[y, 0]
        above, row, below = owners[y, begin + 1 :], owners[y + 1, begin:], owners[y + 2, begin + 1 :]
        joined, joined_below = links[y, begin:], links[y + 1, begin:]
        for x in range(size):
            here, mine = row[x + 1], joined[x]
            forward = (mine & (RIGHT | DOWN) == RIGHT | DOWN) & _differ(here, below[x], row[x + 2])
            backward = (mine & (LEFT | UP) == LEFT | UP) & _differ(here, above[x], row[x])
            across = (mine & RIGHT != 0) & (here != row[x + 2]) & (mine & joined[x + 1] != INTERIOR)
            down = (mine & DOWN != 0) & (here != below[x]) & (mine & joined_below[x] != INTERIOR)
            found[x] = np.uint8(forward) | np.uint8(2 * backward) | np.uint8(4 * across) | np.uint8(8 * down)
        for mark in range(list_flags(found, words, size, marked)):
            at = marked[mark]
            here, kinds = row[at + 1], found[at]
            for kind, b, c in ((1, below[at], row[at + 2]), (2, above[at], row[at])):
                triples[triple_count, 0], triples[triple_count, 1], triples[triple_count, 2] = here, b, c
                triple_count += np.uint64(kinds & kind != 0)
            for kind, b in ((4, row[at + 2]), (8, below[at])):
                pairs[pair_count, 0], pairs[pair_count, 1] = here, b
                pair_count += np.uint64(kinds & kind != 0)
    return triples[:triple_count], pairs[:pair_count]

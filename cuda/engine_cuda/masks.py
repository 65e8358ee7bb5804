"""Cleaning up (..., H, W) uint8 masks on the device. `depth` is empty where there is none."""

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import Array

TALLY_ROWS_WITH_DEPTH = 5


def rank_filter(buffers: Buffers, mask: Array, needed: int, result: Array) -> None:
    height, width = mask.shape[-2:]
    buffers.device.launch("morphology.rank_filter", mask.size, mask, mask.size, width, height, needed, result)


def count_measured(buffers: Buffers, mask: Array, depth: Array) -> Array:
    count = buffers.zeros("measured", (1,), np.int32)
    buffers.device.launch("morphology.count_measured", mask.size, mask, depth, depth.size > 0, mask.size, count)
    return count


def drop_small_regions(buffers: Buffers, mask: Array, smallest: int) -> None:
    parents, tallies = _label(buffers, mask, value=1, tally_rows=1)
    buffers.device.launch("regions.drop_regions", mask.size, mask.size, parents, tallies, smallest, mask)


def fill_holes(buffers: Buffers, mask: Array, depth: Array, largest: int, largest_at_1m: float, deepest: float) -> None:
    launch, pixels, has_depth = buffers.device.launch, mask.size, depth.size > 0
    parents, tallies = _label(buffers, mask, value=0, tally_rows=TALLY_ROWS_WITH_DEPTH if has_depth else 1)
    if has_depth:
        launch("regions.sound_holes", pixels, mask, depth, pixels, parents, tallies)
    limits = largest, np.float64(largest_at_1m), np.float64(deepest)
    launch("regions.fill_holes", pixels, pixels, parents, tallies, has_depth, *limits, mask)


def _label(buffers: Buffers, mask: Array, value: int, tally_rows: int) -> tuple[Array, Array]:
    """Regions of ones touch at corners, and regions of zeros do not."""
    launch, pixels, (height, width) = buffers.device.launch, mask.size, mask.shape[-2:]
    parents = buffers.array("parents", (pixels,), np.int32)
    tallies = buffers.array("tallies", (tally_rows, pixels), np.int64)
    launch("regions.start_regions", pixels, mask, pixels, width, value, tally_rows, parents, tallies)
    launch("regions.join_regions", pixels, mask, pixels, width, height, value, value == 1, parents)
    launch("regions.measure_regions", pixels, mask, pixels, width, height, value, parents, tallies)
    return parents, tallies

"""Cleaning up (..., H, W) uint8 masks on the device. `depth` is empty where there is none."""

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import WARP, Array

SOUNDINGS = 3  # numbers that regions.cu keeps of a hole's depth


def rank_filter(buffers: Buffers, mask: Array, needed: int, result: Array) -> None:
    height, width = mask.shape[-2:]
    buffers.device.launch("morphology.rank_filter", mask.size, mask, mask.size, width, height, needed, result)


def drop_small_regions(buffers: Buffers, mask: Array, smallest: int) -> None:
    parents, areas, _ = _label(buffers, mask, value=1, has_depth=False)
    buffers.device.launch("regions.drop_regions", mask.size, mask.size, mask.shape[-1], parents, areas, smallest, mask)


def fill_holes(buffers: Buffers, mask: Array, depth: Array, largest: int, largest_at_1m: float, deepest: float) -> None:
    launch, has_depth = buffers.device.launch, depth.size > 0
    holes = mask.size, mask.shape[-1], *_label(buffers, mask, value=0, has_depth=has_depth)
    if has_depth:
        launch("regions.sound_holes", mask.size, mask, depth, *holes)
    limits = largest, np.float64(largest_at_1m), np.float64(deepest)
    launch("regions.fill_holes", mask.size, *holes, has_depth, *limits, mask)


def _label(buffers: Buffers, mask: Array, value: int, has_depth: bool) -> tuple[Array, Array, Array]:
    """Regions of ones touch at corners, and regions of zeros do not."""
    launch, (height, width), rows = buffers.device.launch, mask.shape[-2:], int(buffers.device.defines["REGION_ROWS"])
    tiles = mask.size // (height * width) * -(-height // rows) * -(-width // WARP)
    slots, area, border = mask.size // width * -(-width // 2), rows * WARP, WARP + 2 * rows
    parents, areas = buffers.array("parents", (mask.size,), np.int32), buffers.array("areas", (slots,), np.int32)
    soundings = buffers.array("soundings", (slots * has_depth, SOUNDINGS), np.int64)
    picture = mask, width, height, value
    launch("regions.label_tiles", tiles * area, *picture, has_depth, parents, areas, soundings, block=area)
    launch("regions.join_tiles", tiles * border, *picture, parents, block=border)
    launch("regions.measure_regions", slots, mask, slots, width, value, parents, areas)
    return parents, areas, soundings

"""From a frame's pixels to the background model's cells, and back. `cells` is rows, columns, side, top and left."""

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import Array

CellGrid = tuple[int, int, int, int, int]


def cell_means(buffers: Buffers, rgb: Array, cells: CellGrid) -> Array:
    means = buffers.array("cell means", (*cells[:2], 3), np.uint8)
    buffers.device.launch("background.cell_means", means.size // 3, rgb, *rgb.shape[:2], *cells, means)
    return means


def subtract(buffers: Buffers, rgb: Array, cells: CellGrid, colors: Array, limits: Array, mask: Array) -> None:
    buffers.device.launch("background.subtract", mask.size, rgb, *mask.shape, *cells, colors, limits, mask)

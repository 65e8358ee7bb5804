"""The compact forms in which masks and depth cross the bus. `depth` is empty where there is none."""

import math

import numpy as np

from engine_cuda.buffers import Buffers
from engine_cuda.device import WARP, Array


def widen_depth(buffers: Buffers, units: Array, per_metre: float) -> Array:
    depth = buffers.array("depth", units.shape, np.float32)
    buffers.device.launch("packing.widen_depth", units.size, units, units.size, float(per_metre), depth)
    return depth


def bits_of(mask: np.ndarray) -> np.ndarray:
    return np.packbits(mask.view(np.uint8), bitorder="little")


def take_mask(buffers: Buffers, given: Array, mask: Array) -> None:
    """Fill `mask` from a bool array, or from the uint8 `bits_of` one."""
    is_packed = bool(given.dtype == np.uint8)
    buffers.device.launch("packing.take_mask", mask.size, given.view(np.uint8), is_packed, mask.size, mask)


def pack_mask(buffers: Buffers, mask: Array, depth: Array) -> tuple[Array, Array]:
    """A bit for each pixel, and the number of the mask's pixels that have a depth."""
    words = buffers.array("mask words", (-(-mask.size // WARP),), np.int32)
    measured = buffers.zeros("measured", (1,), np.int32)
    buffers.device.launch("packing.pack_mask", mask.size, mask, depth, depth.size > 0, mask.size, words, measured)
    return words, measured


def unpack_mask(words: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), count=math.prod(shape), bitorder="little").view(bool).reshape(shape)

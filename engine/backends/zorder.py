"""Z order: a way to list points so that near ones stay near."""

from functools import lru_cache

import numpy as np


@lru_cache
def _spread(axes: int, bits: int) -> np.ndarray:
    values = np.arange(1 << bits, dtype=np.int64)
    return np.sum([(values >> bit & 1) << bit * axes for bit in range(bits)], axis=0)


def z_order(cells: np.ndarray, bits: int) -> np.ndarray:
    """The indices that sort (A, P) whole coordinates below 2^bits. A times bits is at most 32."""
    keys = np.arange(cells.shape[1], dtype=np.int64)
    for axis, coordinates in enumerate(cells):
        keys |= (_spread(len(cells), bits) << 31 + axis).take(coordinates)
    keys.sort()
    return keys & 0x7FFFFFFF


@lru_cache(maxsize=16)
def grid_in_z_order(rows: int, columns: int) -> np.ndarray:
    """(rows * columns, 2) int32 rows and columns of a grid."""
    cells = np.indices((rows, columns), np.int32).reshape(2, -1)
    coarser = max(max(rows, columns).bit_length() - 16, 0)
    return np.ascontiguousarray(cells.T[z_order(cells[::-1] >> coarser, 16)])

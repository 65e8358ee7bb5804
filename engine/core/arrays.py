"""Callers' arrays, on the host or on a GPU. Device arrays are CuPy's, and are typed here as NumPy's."""

from typing import Any

import numpy as np

from engine.core.jit import kernel
from engine.errors import DeviceError
from engine_cuda.device import explained, load_cupy

ON_CUDA = (2, 13)  # DLPack's device types for CUDA and CUDA managed memory
# Kernels are compiled for contiguous, aligned, writable arrays; any other kind would compile them again.
PLAIN: Any = ["C", "A", "W"]


def on_device(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return False
    return hasattr(values, "__dlpack_device__") and values.__dlpack_device__()[0] in ON_CUDA


def as_array(values: Any) -> np.ndarray:
    """Without a copy, and on the side where it is."""
    if on_device(values):
        cupy = load_cupy(DeviceError)
        return values if isinstance(values, cupy.ndarray) else cupy.from_dlpack(values)
    is_tensor = hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
    return np.from_dlpack(values) if is_tensor else np.asarray(values)


def plain(array: np.ndarray, dtype: Any) -> np.ndarray:
    """Contiguous and of this dtype; copied only if need be."""
    if on_device(array):
        with explained(DeviceError):
            return array.astype(dtype, order="C", copy=False)
    return np.require(array, dtype, PLAIN)


def copy_of(array: np.ndarray) -> np.ndarray:
    if on_device(array):
        with explained(DeviceError):
            return array.copy()
    return array.copy()


def on_host(array: Any) -> np.ndarray:
    if on_device(array):
        with explained(DeviceError):
            return array.get()
    return array


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.clip(-log_odds, -60, 60)))


def subsample(picture: np.ndarray, step: int) -> np.ndarray:
    """The middle pixel of each whole square of this side, as a contiguous host array."""
    height, width = (side // step * step for side in picture.shape[:2])
    if on_device(picture):
        return on_host(plain(picture[step // 2 : height : step, step // 2 : width : step], picture.dtype))
    if step == 1:
        return picture.copy()
    rows = picture.reshape(len(picture), -1)
    return _middles(rows, step, height // step, width // step, picture.ndim == 3).reshape(
        height // step, -1, *picture.shape[2:]
    )


@kernel
def _middles(rows: np.ndarray, step: int, height: int, width: int, has_color: bool) -> np.ndarray:
    channels = 3 if has_color else 1
    middles = np.empty((height, width * channels), rows.dtype)
    for y in range(height):
        row, out = rows[y * step + step // 2, step // 2 * channels :], middles[y]
        if has_color:
            for x in range(width):
                for channel in range(3):
                    out[3 * x + channel] = row[np.uint64(3 * x * step + channel)]
        else:
            for x in range(width):
                out[x] = row[np.uint64(x * step)]
    return middles

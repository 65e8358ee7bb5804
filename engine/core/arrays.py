"""Callers' arrays, on the host or on a GPU. Device arrays are CuPy's, and are typed here as NumPy's."""

from collections.abc import Iterator
from contextlib import contextmanager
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


def gpu_of(*arrays: Any) -> int | None:
    """The GPU of the first of these that is on one."""
    return next((int(array.device.id) for array in arrays if on_device(array)), None)


@contextmanager
def beside(array: Any) -> Iterator[None]:
    """Work on the array's own GPU, if it is on one. CuPy would use the current GPU."""
    if on_device(array):
        with explained(DeviceError), array.device:
            yield
    else:
        yield


def plain(array: np.ndarray, dtype: Any) -> np.ndarray:
    """Contiguous and of this dtype; copied only if need be."""
    if on_device(array):
        return array if array.dtype == dtype and array.flags.c_contiguous else _device_copies([array], dtype)[0]
    return np.require(array, dtype, PLAIN)


def copies_of(*arrays: Any) -> list[Any]:
    """Each on its own side. None stays None."""
    from_device = iter(_device_copies([array for array in arrays if on_device(array)]))
    return [next(from_device) if on_device(array) else None if array is None else array.copy() for array in arrays]


def _device_copies(arrays: list[np.ndarray], dtype: Any = None) -> list[np.ndarray]:
    """Finished on return, since the caller may then overwrite the originals from any stream."""
    copies = []
    for array in arrays:
        with beside(array):
            copies.append(array.astype(dtype or array.dtype, order="C"))
    for array in {gpu_of(array): array for array in arrays}.values():
        with beside(array):
            load_cupy(DeviceError).cuda.get_current_stream().synchronize()
    return copies


def on_host(array: Any) -> np.ndarray:
    if on_device(array):
        with beside(array):
            return array.get()
    return array


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.clip(-log_odds, -60, 60)))


def subsample(picture: np.ndarray, step: int) -> np.ndarray:
    """The middle pixel of each whole square of this side, as a contiguous host array."""
    height, width = (side // step * step for side in picture.shape[:2])
    if on_device(picture):
        return on_host(picture[step // 2 : height : step, step // 2 : width : step])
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

"""Depth that came from 16 bits goes to the device in 16 bits."""

import numpy as np

from engine.core.jit import kernel

SCALES = 1000.0, 5000.0, 4000.0, 10000.0  # units to the metre: millimetres, TUM and registered depth, and RealSense's


def narrow(depth: np.ndarray, units: np.ndarray) -> float | None:
    """Fill uint16 `units`, and return a scale by which they give every depth back exactly, if there is one.

    The frame's own values are looked at, and not its source's, since a caller may have changed them.
    """
    return next((scale for scale in SCALES if _narrow(depth, np.float32(scale), units)), None)


@kernel
def _narrow(depth: np.ndarray, scale: np.float32, units: np.ndarray) -> bool:
    for y in range(len(depth)):
        row, out, misses = depth[y], units[y], np.int32(0)
        for x in range(len(row)):
            scaled = row[x] * scale + np.float32(0.5)
            whole = np.int32(scaled if (scaled > 0) & (scaled < 65536) else np.float32(0))
            out[x] = whole
            misses += np.int32(np.float32(whole) / scale != row[x])
        if misses:
            return False
    return True

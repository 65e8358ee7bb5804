"""A plain point cloud."""

from typing import Any

import numpy as np

from engine.errors import InputError

GREY = 190
FAR_OFF = 64  # times its own size, from the origin; there float32 has lost six of its bits


class PointCloud:
    """An input in a frame's place. All of it is meshed, whatever its colour.

    points: (P, 3) in any unit; those with NaN are left out.
    colors: (P, 3) uint8 RGB.
    normals: (P, 3); they say which side is outside.
    """

    def __init__(self, points: np.ndarray, colors: np.ndarray | None = None, normals: np.ndarray | None = None) -> None:
        points = np.array(points, np.float64)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(f"points must have shape (P, 3), not {points.shape}.")
        colors = np.full(points.shape, GREY, np.uint8) if colors is None else np.asarray(colors)
        if colors.shape != points.shape or colors.dtype != np.uint8:
            raise InputError(f"colors must be {points.shape} uint8 RGB, not {colors.shape} {colors.dtype}.")
        if normals is not None and np.shape(normals) != points.shape:
            raise InputError(f"normals must have shape {points.shape}, not {np.shape(normals)}.")
        known: Any = slice(None) if np.isfinite(points).all() else np.isfinite(points).all(axis=1)
        self.points, self.colors = points[known], colors[known].copy()
        if not len(self.points):
            raise InputError("The cloud has no points with finite coordinates.")
        self.normals = None if normals is None else np.nan_to_num(np.asarray(normals, np.float64)[known])
        bulk = np.quantile(self.points[:: len(self.points) // 1024 + 1], [0.05, 0.95], axis=0)
        is_far_off = np.abs(bulk).max() > FAR_OFF * np.ptp(bulk, axis=0).max()
        self.precision = np.float64 if is_far_off else np.float32  # of the results' coordinates

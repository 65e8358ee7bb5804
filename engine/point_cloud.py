"""A plain point cloud, in a frame's place."""

import cv2
import numpy as np

from engine.errors import InputError
from engine.frame import Frame

SIDE = 480  # pixels of the cloud's picture
GREY = 190


class PointCloud(Frame):
    """All of it is meshed, whatever its colour. Its picture and mask show the points as seen along z.

    points: (P, 3) in any unit; those with NaN are left out.
    colors: (P, 3) uint8 RGB.
    normals: (P, 3); they say which side is outside.
    """

    def __init__(self, points: np.ndarray, colors: np.ndarray | None = None, normals: np.ndarray | None = None) -> None:
        points = np.asarray(points, np.float64)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(f"points must have shape (P, 3), not {points.shape}.")
        colors = np.full(points.shape, GREY, np.uint8) if colors is None else np.asarray(colors)
        if colors.shape != points.shape or colors.dtype != np.uint8:
            raise InputError(f"colors must be {points.shape} uint8 RGB, not {colors.shape} {colors.dtype}.")
        if normals is not None and np.shape(normals) != points.shape:
            raise InputError(f"normals must have shape {points.shape}, not {np.shape(normals)}.")
        known = np.isfinite(points).all(axis=1)
        if not known.any():
            raise InputError("The cloud has no points with finite coordinates.")
        self.points, self.colors = points[known], colors[known]
        self.normals = None if normals is None else np.nan_to_num(np.asarray(normals, np.float64)[known])
        low, high = self.points[:, :2].min(axis=0), self.points[:, :2].max(axis=0)
        self._centre, self._zoom = (low + high) / 2, 0.95 * SIDE / ((high - low).max() or 1)
        color, mask = self._picture()
        super().__init__(color, mask=mask)

    def project(self, points: np.ndarray) -> np.ndarray:
        return (points[..., :2] - self._centre) * self._zoom + SIDE / 2

    def _picture(self) -> tuple[np.ndarray, np.ndarray]:
        some = np.arange(0, len(self.points), len(self.points) // SIDE**2 + 1)
        far_first = some[np.argsort(-self.points[some, 2])]
        columns, rows = self.project(self.points[far_first]).astype(int).T
        color, mask = np.zeros((SIDE, SIDE, 3), np.uint8), np.zeros((SIDE, SIDE), np.uint8)
        color[rows, columns], mask[rows, columns] = self.colors[far_first], 1
        dot = np.ones((2, 2), np.uint8)
        return cv2.dilate(color, dot), cv2.dilate(mask, dot)

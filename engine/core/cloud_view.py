"""A point cloud as seen along z, for previews and for the window."""

import cv2
import numpy as np

from engine.core.frame import Frame
from engine.core.point_cloud import PointCloud

SIDE = 480  # pixels
SHOWN = 60_000  # points, at most


class CloudView(Frame):
    def __init__(self, cloud: PointCloud) -> None:
        shown = slice(None, None, len(cloud.points) // SHOWN + 1)
        points = cloud.points[shown]
        x, y, z = points.T.copy()
        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        self._centre, self._zoom = (low + high) / 2, 0.95 * SIDE / ((high - low).max() or 1)
        far_first, owners = np.argsort(-z), np.full((SIDE, SIDE), -1)
        owners.ravel()[(self.project(points).astype(int) @ (1, SIDE))[far_first]] = far_first
        palette, dot = np.vstack([cloud.colors[shown], np.zeros(3, np.uint8)]), np.ones((2, 2), np.uint8)
        color, mask = (cv2.dilate(picture, dot) for picture in (palette.take(owners, 0), (owners >= 0).view(np.uint8)))
        super().__init__(color, mask=mask)

    def project(self, points: np.ndarray) -> np.ndarray:
        return (points[..., :2] - self._centre) * self._zoom + SIDE / 2

"""How far each cell of a mask is from its outline."""

import cv2
import numpy as np


def radii_of(mask: np.ndarray) -> np.ndarray:
    """(H, W) float32 cells. OpenCV's last digit depends on where an array lies in memory, but the squares are whole."""
    radii = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.sqrt(np.rint(np.square(radii, dtype=float))).astype(np.float32)

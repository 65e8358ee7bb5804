"""How far each cell of a mask is from its outline."""

import cv2
import numpy as np


def radii_of(mask: np.ndarray) -> np.ndarray:
    """(H, W) float32 distances in cells. Their squares are rounded: OpenCV's last digit varies with alignment."""
    radii = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.sqrt(np.rint(np.square(radii, dtype=float))).astype(np.float32)

"""Frontal faces, by the Haar cascade that ships with OpenCV."""

import threading
from pathlib import Path

import cv2
import numpy as np

from engine.arrays import on_host
from engine.skin.scene.glimpse import Glimpse

CASCADE = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
PIXELS = 130_000  # of the picture that is searched
FACE_WIDTHS = (0.09, 0.3)  # metres
_detectors = threading.local()  # a detector is not safe to share


def find_faces(glimpse: Glimpse) -> list[np.ndarray]:
    """For each face, the (h, w) bool cells of its cheeks and nose, which hold the least hair."""
    if not hasattr(_detectors, "frontal"):
        _detectors.frontal = cv2.CascadeClassifier(str(CASCADE))
    grey = cv2.cvtColor(on_host(glimpse.frame.color), cv2.COLOR_RGB2GRAY)
    scale = min((PIXELS / grey.size) ** 0.5, 1)
    if min(grey.shape) * scale < 24:
        return []
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    rows, columns = (np.indices(glimpse.shape) + 0.5) * glimpse.step * scale
    faces = []
    for left, top, side, _ in sorted(map(tuple, _detectors.frontal.detectMultiScale(small, 1.15, 3))):
        cells = np.hypot((columns - left) / side - 0.5, ((rows - top) / side - 0.56) * 0.9) < 0.28
        if cells.any() and _has_a_face_s_size(glimpse, cells, side / scale):
            faces.append(cells)
    return faces


def _has_a_face_s_size(glimpse: Glimpse, cells: np.ndarray, pixels: float) -> bool:
    depths, camera = glimpse.depth[cells & (glimpse.depth > 0)], glimpse.frame.camera
    if camera is None or not len(depths):
        return True
    return bool(FACE_WIDTHS[0] < np.median(depths) * pixels / camera.fx < FACE_WIDTHS[1])

"""Frontal faces, by the Haar cascade that ships with OpenCV."""

import logging
import threading
from collections.abc import Generator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from engine.arrays import on_host, thinned
from engine.skin.scene.glimpse import Glimpse

log = logging.getLogger(__name__)

CASCADE = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
PIXELS = 130_000  # of the picture that is searched
BANDS = (20, 24), (25, 41), (42, 10_000)  # sides in that picture, each about as costly as the next
VOTES = 3  # overlapping windows beyond which a place is a face
FACE_WIDTHS = (0.09, 0.3)  # metres
DETECTOR_REMEDY = "This OpenCV has no face detector, so masks will be poorer. Reinstall opencv-contrib-python-headless."
_detectors = threading.local()  # a detector is not safe to share


@cache
def has_detector() -> bool:
    """Another OpenCV wheel, installed over ours, takes it away."""
    present = hasattr(cv2, "CascadeClassifier") and CASCADE.exists()
    if not present:
        log.warning(DETECTOR_REMEDY)
    return present


def _load_detector() -> Any:
    """From memory: on Windows, OpenCV cannot open a path with an accent in it."""
    detector, stored = cv2.CascadeClassifier(), cv2.FileStorage(CASCADE.read_text(), cv2.FILE_STORAGE_MEMORY)
    detector.read(stored.getFirstTopLevelNode())
    return detector


def find_faces(glimpse: Glimpse, votes: int = VOTES) -> list[np.ndarray]:
    steps = search_for_faces(glimpse, votes)
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        return list(finished.value)


def search_for_faces(glimpse: Glimpse, votes: int = VOTES) -> Generator[None, None, list[np.ndarray]]:
    """For each face, the (h, w) bool cells of its cheeks and nose. Pauses between the sizes that it looks for."""
    if not has_detector():
        return []
    color = glimpse.frame.color
    scale = min((3 * PIXELS / color.size) ** 0.5, 1)
    if min(color.shape[:2]) * scale < 24:
        return []
    step = max(int(0.5 / scale), 1)  # so that a large picture on a GPU is not fetched whole
    grey = cv2.cvtColor(thinned(color, step) if step > 1 else on_host(color), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, None, fx=scale * step, fy=scale * step, interpolation=cv2.INTER_AREA)
    rows, columns = (np.indices(glimpse.shape) + 0.5) * glimpse.step * scale
    faces = []
    windows: list[list[int]] = []
    for least, most in BANDS:
        if least > BANDS[0][0]:
            yield
        if not hasattr(_detectors, "frontal"):
            _detectors.frontal = _load_detector()
        windows += map(list, _detectors.frontal.detectMultiScale(small, 1.15, 0, 0, (least, least), (most, most)))
    for left, top, side, _ in sorted(map(tuple, cv2.groupRectangles(sorted(windows), votes, 0.2)[0])):
        cells = np.hypot((columns - left) / side - 0.5, ((rows - top) / side - 0.56) * 0.9) < 0.28
        if cells.any() and _has_a_face_s_size(glimpse, cells, side / scale):
            faces.append(cells)
    return faces


def _has_a_face_s_size(glimpse: Glimpse, cells: np.ndarray, pixels: float) -> bool:
    depths, camera = glimpse.depth[cells & (glimpse.depth > 0)], glimpse.frame.camera
    if camera is None or not len(depths):
        return True
    return bool(FACE_WIDTHS[0] < np.median(depths) * pixels / camera.fx < FACE_WIDTHS[1])

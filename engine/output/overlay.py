"""A result drawn over its picture."""

import cv2
import numpy as np

from engine.core.arrays import on_host
from engine.output.drawn_tracks import draw_tracks
from engine.result import Result

TINT, WIRE = (0, 230, 160), (255, 255, 255)
FRACTION_BITS = 4


def tinted(color: np.ndarray, mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An RGB picture of this width and height, with the mask shaded and outlined."""
    picture = cv2.resize(color, size, interpolation=cv2.INTER_AREA)
    skin = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    shading = np.column_stack([0.75 * np.eye(3), 0.25 * np.array(TINT)])
    cv2.copyTo(cv2.transform(picture, shading), skin, picture)
    return cv2.drawContours(picture, cv2.findContours(skin, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, TINT)


def render_overlay(result: Result, size: tuple[int, int]) -> np.ndarray:
    """The tinted picture with the mesh's edges and the tracks."""
    picture = tinted(on_host(result.frame.color), result.mask, size)
    places = (result.frame.project(result.mesh.vertices) + 0.5) * size / result.mask.shape[::-1] - 0.5
    lines = np.rint(places * 2**FRACTION_BITS).astype(np.int32)[result.mesh.edges]
    wired = cv2.polylines(picture.copy(), lines, False, WIRE, shift=FRACTION_BITS)
    return draw_tracks(cv2.addWeighted(picture, 0.6, wired, 0.4, 0), result.tracks, result.mask.shape)

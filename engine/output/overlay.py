"""A result drawn over its picture."""

import cv2
import numpy as np

from engine.core.arrays import on_host
from engine.output.drawn_tracks import draw_tracks
from engine.result import Result

TINT, WIRE = (0, 230, 160), (255, 255, 255)
SHADING = np.column_stack([0.75 * np.eye(3), 0.25 * np.array(TINT)])
FRACTION_BITS = 4


def tinted(color: np.ndarray, mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An RGB picture of this width and height, with the mask shaded and outlined."""
    picture = cv2.resize(color, size, interpolation=cv2.INTER_AREA)
    skin = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    left, top, width, height = cv2.boundingRect(skin)
    if width:
        around, skin = picture[top : top + height, left : left + width], skin[top : top + height, left : left + width]
        cv2.copyTo(cv2.transform(around, SHADING), skin, around)
        cv2.drawContours(around, cv2.findContours(skin, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, TINT)
    return picture


def render_overlay(result: Result, size: tuple[int, int]) -> np.ndarray:
    """The tinted picture with the mesh's edges and the tracks."""
    picture = tinted(on_host(result.frame.color), result.mask, size)
    places = (result.frame.project(result.mesh.vertices) + 0.5) * size / result.mask.shape[::-1] - 0.5
    if len(places):
        low, high = (np.clip(ends, 0, size).astype(int) for ends in (places.min(axis=0) - 1, places.max(axis=0) + 2))
        around = picture[low[1] : high[1], low[0] : high[0]]
        lines = np.rint((places - low) * 2**FRACTION_BITS).astype(np.int32)[result.mesh.edges]
        if around.size:
            cv2.addWeighted(
                around, 0.6, cv2.polylines(around.copy(), lines, False, WIRE, shift=FRACTION_BITS), 0.4, 0, around
            )
    return draw_tracks(picture, result.tracks, result.mask.shape)

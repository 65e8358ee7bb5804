"""Reading a mask, however it was saved."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from engine.errors import InputError
from engine.sources.images import opened

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
JPEG_NOISE = 32  # levels
EDGE = np.ones((5, 5), np.uint8)  # greys in bands narrower than this are smoothed edges
GREY_SHARE = 0.002  # of the pixels; more means a third label


def read_mask(path: Path) -> np.ndarray:
    """(H, W) bool: the lighter of the mask's two values."""
    with opened(path) as (picture, _):
        noise = JPEG_NOISE if picture.format in ("JPEG", "WEBP") else 0
        picture = ImageOps.exif_transpose(picture)
        level = _level(
            np.asarray(picture.convert("RGBA"))
            if picture.has_transparency_data or picture.mode in ("P", "CMYK")
            else np.asarray(picture)
        )
        if picture.mode == "P" and not np.ptp(level):  # the palette does not tell the labels apart
            level = np.asarray(picture)
    low, high = float(level.min()), float(level.max())
    if high - low <= noise:
        return np.full(level.shape, high > (127 if noise else 0))
    grey = (np.abs(level - (low + high) / 2) < (high - low) / 4).view(np.uint8)
    if cv2.erode(grey, EDGE).mean() > GREY_SHARE:
        raise InputError(
            f"{path} has more than two values, so it is unclear which are skin. Save it in black and white."
        )
    return level > (low + high) / 2


def _level(values: np.ndarray) -> np.ndarray:
    """Brightness, over black. A shape that is drawn in transparency alone counts as white."""
    if values.ndim == 2:
        return values.astype(np.float32)
    level = values[..., :3] @ LUMA
    if values.shape[2] == 3:
        return level
    opacity = values[..., 3] / np.float32(255)
    return level * opacity if np.ptp(level * opacity) or not np.ptp(opacity) else opacity

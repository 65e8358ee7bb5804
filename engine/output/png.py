"""PNG encoding."""

import cv2
import numpy as np


def encode_png(picture: np.ndarray) -> bytes:
    """Of an (H, W) grey or (H, W, 3) RGB uint8 picture."""
    return cv2.imencode(".png", picture if picture.ndim == 2 else picture[..., ::-1])[1].tobytes()

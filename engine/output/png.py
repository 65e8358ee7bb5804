"""PNG encoding."""

from io import BytesIO
from typing import Any

import cv2
import numpy as np


def encode_png(picture: np.ndarray) -> bytes:
    """Of an (H, W) 8- or 16-bit picture, or an (H, W, 3) RGB one."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", picture)[1].tobytes()


def encode_mask(mask: np.ndarray) -> bytes:
    """0 or 255. Its runs compress well with no filter."""
    levels = np.negative(mask.view(np.uint8))
    return cv2.imencode(".png", levels, [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE])[1].tobytes()


def encode_figure(figure: Any) -> bytes:
    """Of a matplotlib figure."""
    content = BytesIO()
    figure.savefig(content, format="png", dpi=90)
    return content.getvalue()

"""Colour and depth pictures in files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from engine.checks import check_image_size
from engine.errors import InputError
from engine.files import read_bytes, reading
from engine.frame import Frame
from engine.sources.source import Source

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".ppm", ".pgm", ".pbm", ".gif"}


def read_color(path: Path) -> np.ndarray:
    picture = _decode(path, cv2.IMREAD_ANYCOLOR)
    if picture.ndim == 2:
        raise InputError(f"{path} is a greyscale picture, and skin is found by its colour. Give a colour picture.")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def read_depth(path: Path) -> np.ndarray:
    """(H, W) values as they are stored."""
    depth = _decode(path, cv2.IMREAD_UNCHANGED)
    if depth.ndim != 2 or depth.itemsize == 1:
        raise InputError(
            f"{path} is an 8-bit or colour picture, which cannot hold distances. Save depth as 16-bit greyscale."
        )
    return depth


def list_pictures(folder: Path, may_be_empty: bool = False) -> list[Path]:
    with reading(folder):
        found = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")
    if not (found or may_be_empty):
        raise InputError(f"{folder} holds no pictures. Give the folder that has them; subfolders are not searched.")
    return found


@contextmanager
def opened(path: Path) -> Iterator[tuple[Image.Image, bytes]]:
    """A picture whose size has been checked but whose pixels are not yet decoded, and the file's bytes."""
    content = read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(BytesIO(content))
        check_image_size(str(path), *picture.size)
        yield picture, content
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is over the limit of 100 megapixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} is not a whole PNG, JPEG, TIFF, WebP, BMP or PNM picture. Copy or save it again."
        ) from error


def _decode(path: Path, flags: int) -> np.ndarray:
    """OpenCV decodes faster than Pillow, but cannot tell a picture's size without taking its memory."""
    with opened(path) as (_, content):
        picture = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        if picture is None:
            raise ValueError("OpenCV cannot decode it")
        return picture


class SingleImage(Source):
    length = 1

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._color = read_color(path)

    def __iter__(self) -> Iterator[Frame]:
        yield Frame(self._color)

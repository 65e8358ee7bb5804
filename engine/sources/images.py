"""Colour and depth pictures in files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageOps

from engine.checks import check_image_size
from engine.errors import InputError
from engine.files import read_bytes, reading
from engine.ownership import without_results

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".ppm", ".pgm", ".pbm", ".gif"}


def read_color(path: Path) -> np.ndarray:
    """(H, W, 3) uint8 sRGB, as a picture viewer shows it."""
    with opened(path) as (picture, content):
        if Image.getmodebase(picture.mode) == "L":
            raise greyscale(path)
        if picture.mode == "RGB" and not (picture.has_transparency_data or _foreign_profile(picture)):
            return _decode(content, cv2.IMREAD_COLOR_RGB)  # with no copy, and free of the GIL
        ImageOps.exif_transpose(picture, in_place=True)
        hidden = np.asarray(picture.convert("RGBA"))[..., 3] == 0 if picture.has_transparency_data else None
        color = np.array(_as_srgb(picture))
    if hidden is not None and not hidden.all():  # cameras leave an unused alpha channel at 0
        color[hidden] = 0
    return color


def _decode(content: bytes, flags: int) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    return pixels


def _foreign_profile(picture: Image.Image) -> bytes:
    profile = picture.info.get("icc_profile") or b""
    return b"" if b"sRGB" in profile else profile


def _as_srgb(picture: Image.Image) -> Image.Image:
    profile = _foreign_profile(picture)
    if picture.mode not in ("RGB", "CMYK"):
        picture = picture.convert("RGBA").convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers also pass over a profile that does not fit
            srgb = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, BytesIO(profile), srgb, outputMode="RGB") or picture
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def greyscale(path: Path) -> InputError:
    return InputError(f"{path} is greyscale, and skin is found by its colour. Give a colour picture.")


def looks_grey(color: np.ndarray) -> bool:
    """Palette, WebP and video files do not say that they are greyscale. A blank picture is not."""
    some = color[::4, ::4]
    return bool((some == some[..., :1]).all() and np.ptp(some) and (color == color[..., :1]).all())


def read_depth(path: Path) -> np.ndarray:
    """(H, W) values as they are stored. Pillow would rescale those of a PGM."""
    with opened(path) as (_, content):
        depth = _decode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if depth.ndim != 2 or depth.itemsize == 1:
        raise InputError(
            f"{path} is an 8-bit or colour picture, which cannot hold distances. Save depth as 16-bit greyscale."
        )
    return depth


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """2 before 10."""
    pieces = re.split(r"(\d+)", path.name.lower())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name


def list_pictures(folder: Path, may_be_empty: bool = False) -> list[Path]:
    """Not those that the engine has saved beside them."""
    with reading(folder):
        found = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")
        found = without_results(found)
    if not (found or may_be_empty):
        raise InputError(f"{folder} holds no pictures. Give the folder that has them; subfolders are not searched.")
    return found


@contextmanager
def opened(path: Path) -> Iterator[tuple[Image.Image, bytes]]:
    """A picture whose size has been checked but whose pixels are not yet decoded, and the file's bytes."""
    content = read_bytes(path)
    try:
        picture = Image.open(BytesIO(content))
        check_image_size(str(path), *picture.size)
        yield picture, content
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is over the limit of 100 megapixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError, EOFError, cv2.error) as error:
        raise InputError(
            f"{path} is not a whole PNG, JPEG, TIFF, WebP, BMP or PNM picture. Copy or save it again."
        ) from error

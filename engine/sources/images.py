"""Colour and depth pictures in files."""

import logging
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import IO

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageFile, ImageOps

from engine.core.checks import check_image_size
from engine.core.files import read_bytes, reading
from engine.core.ownership import without_results
from engine.errors import InputError
from engine.sources import exr

log = logging.getLogger(__name__)

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".bmp", ".ppm", ".pgm", ".pbm", ".gif"}
SUFFIXES |= {".apng", ".heic", ".heif", ".hif", ".avif"}
ARRAY_SUFFIX, MOTION_JPEG = ".npy", (".mjpeg", ".mjpg")
DEPTH_ONLY_SUFFIXES = {ARRAY_SUFFIX, exr.SUFFIX}
PHOTO_FORMATS = "HEIF", "AVIF"  # OpenCV lacks them, and FFmpeg would take a tile for the whole
SERIES_FORMATS = "GIF", "PNG", "WEBP", "AVIF", "TIFF"  # the further pictures of a JPEG or HEIC are no part of its view
DEPTH_MODES = "I", "F"  # how Pillow's modes of more than 8 bits begin
UNDECODABLE = OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, TypeError, struct.error, cv2.error
SMALLEST_DEPTH = 24  # rows and columns; a smaller array is a pose or some landmarks
HEIF_BRANDS = b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1"


def _open_heif(file: IO[bytes], name: str | bytes) -> ImageFile.ImageFile:
    from pillow_heif import HeifImageFile  # only for such a file, since its wheel holds GPL code

    return HeifImageFile(file, name)


Image.register_open("HEIF", _open_heif, lambda start: start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS)


def read_color(path: Path) -> np.ndarray:
    color, is_stored_grey = read_picture(path)
    if is_stored_grey:
        raise InputError(f"{path} is greyscale, and skin is found by its colour. Give a colour picture.")
    return color


def read_picture(path: Path) -> tuple[np.ndarray, bool]:
    """(H, W, 3) uint8 sRGB, as a picture viewer shows it, and whether the file has only greys."""
    with opened(path) as (picture, content):
        if picture.mode.startswith(DEPTH_MODES):
            raise InputError(f"{path} is greyscale of more than 8 bits, as depth is. Give a colour picture.")
        if is_series(picture):
            log.warning("%s is animated or has pages, and only its first picture is used. Run it on its own.", path)
        elif (
            picture.mode == "RGB"
            and picture.format not in PHOTO_FORMATS
            and not (picture.has_transparency_data or _foreign_profile(picture))
        ):
            return decode(content, cv2.IMREAD_COLOR_RGB), False  # with no copy, and free of the GIL
        return as_shown(picture), Image.getmodebase(picture.mode) == "L"


def is_series(picture: Image.Image) -> bool:
    return picture.format in SERIES_FORMATS and getattr(picture, "is_animated", False)


def is_picture(path: Path) -> bool:
    """Whether the file is a picture, by its suffix or else by its header."""
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        if path.suffix.lower() not in SUFFIXES:
            Image.open(path, formats=(*PHOTO_FORMATS, "PNG", "GIF", "WEBP", "JPEG")).close()
        return path.suffix.lower() not in MOTION_JPEG
    return False


def as_shown(picture: Image.Image) -> np.ndarray:
    picture = ImageOps.exif_transpose(picture)
    hidden = np.asarray(picture.convert("RGBA"))[..., 3] == 0 if picture.has_transparency_data else None
    color = np.array(_as_srgb(picture))
    if (tags := picture.info.get("nclx_profile")) and not picture.info.get("icc_profile"):
        from engine.sources.color_tags import mapped_to_srgb

        color = mapped_to_srgb(color, tags["transfer_characteristics"], tags["color_primaries"])
    if hidden is not None and not hidden.all():  # cameras leave an unused alpha channel at 0
        color[hidden] = 0
    return color


def decode(content: bytes | np.ndarray, flags: int) -> np.ndarray:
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


def is_grey(first: np.ndarray, everything: Iterable[np.ndarray]) -> bool:
    """Whether all pictures are grey, which palette, WebP and video files do not state. All blank does not count."""
    is_blank = True
    for color in chain([first], everything):
        if any((pixels != pixels[..., :1]).any() for pixels in (color[::4, ::4], color)):
            return False
        is_blank = is_blank and not np.ptp(color)
    return not is_blank


def holds_depth(path: Path) -> bool:
    """Whether a file can hold depth, judged by its header. An EXR is read whole."""
    with suppress(OSError, ValueError, EOFError, Image.DecompressionBombError):
        if path.suffix.lower() == exr.SUFFIX:
            return exr.may_hold_depth(path)
        if path.suffix.lower() == ARRAY_SUFFIX:
            return min(_mapped_depth(path).shape) >= SMALLEST_DEPTH
        with Image.open(path) as picture:
            return picture.mode.startswith(DEPTH_MODES)
    return False


def _mapped_depth(path: Path) -> np.ndarray:
    try:
        with reading(path):
            depth = np.lib.format.open_memmap(path, "r").squeeze()
    except InputError:
        raise
    except (ValueError, TokenError) as error:
        raise InputError(f"{path} is not a whole NumPy array of numbers. Copy or save it again.") from error
    if depth.ndim != 2 or depth.dtype.kind not in "iuf" or depth.itemsize == 1:
        raise InputError(
            f"{path} holds {depth.shape} {depth.dtype}, which is no depth picture. Save each frame on its own, as "
            "(H, W) floats or 16-bit numbers."
        )
    check_image_size(str(path), depth.shape[1], depth.shape[0])
    return depth


def read_depth(path: Path) -> np.ndarray:
    """(H, W) values as they are stored. Pillow would rescale those of a PGM."""
    if path.suffix.lower() == ARRAY_SUFFIX:
        return np.array(_mapped_depth(path), order="C")
    if path.suffix.lower() == exr.SUFFIX:
        return exr.read_exr_depth(path)
    with opened(path) as (_, content):
        depth = decode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if depth.ndim != 2 or depth.itemsize == 1:
        raise InputError(
            f"{path} is an 8-bit or colour picture, which cannot hold distances. Save depth as 16-bit greyscale."
        )
    return depth


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10."""
    pieces = re.split(r"(\d+)", path.name.lower())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name


def list_pictures(folder: Path, may_be_empty: bool = False, suffixes: set[str] = SUFFIXES) -> list[Path]:
    """The folder's pictures, without hidden files and the engine's own results."""
    with reading(folder):
        found = sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
        found = without_results(found)
    if not (found or may_be_empty):
        raise InputError(f"{folder} holds no pictures. Give the folder that has them; subfolders are not searched.")
    return found


@contextmanager
def opened(path: Path) -> Iterator[tuple[Image.Image, bytes]]:
    """A picture whose size has been checked but whose pixels are not yet decoded, and the file's bytes."""
    content = read_bytes(path)
    with opened_bytes(content, str(path)) as picture:
        yield picture, content


@contextmanager
def opened_bytes(content: bytes, name: str) -> Iterator[Image.Image]:
    try:
        picture = Image.open(BytesIO(content))
        check_image_size(name, *picture.size)
        yield picture
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} is over the limit of 100 megapixels. Scale it down.") from error
    except UNDECODABLE as error:
        raise InputError(
            f"{name} is not a whole PNG, JPEG, HEIC, AVIF, TIFF, WebP, GIF, BMP or PNM picture. Copy or save it again."
        ) from error

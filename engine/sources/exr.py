"""Depth in OpenEXR files. FFmpeg cannot read Record3D's single channel, and OpenCV's wheels have no EXR."""

import struct
from io import BytesIO
from pathlib import Path

import numpy as np

from engine.core.checks import check_image_size
from engine.core.files import read_bytes
from engine.errors import InputError

SUFFIX = ".exr"
TILED, DEEP_OR_MULTIPART = 0x200, 0x1800  # bits of the version field


def read_exr_depth(path: Path) -> np.ndarray:
    """(H, W) depth values, as stored."""
    channels = _channels_of(path)
    if (depth := _depth_among(channels)) is None:
        raise InputError(
            f"{path} has the channels {', '.join(channels)}, and none is plainly depth. Save depth alone, or as Z."
        )
    return depth


def may_hold_depth(path: Path) -> bool:
    """Whether an EXR file has a depth channel. A damaged one counts, so that it is reported and not skipped."""
    try:
        return _depth_among(_channels_of(path)) is not None
    except InputError:
        return True


def _depth_among(channels: dict[str, np.ndarray]) -> np.ndarray | None:
    """The channel named Z or depth, or else the only one that is not all zero. None if that is ambiguous."""
    named = [values for name, values in channels.items() if name.lower().rpartition(".")[2] in ("z", "depth")]
    others = [values for name, values in channels.items() if name != "A" or len(channels) == 1]
    if any(values.dtype.kind not in "fu" for values in others):
        return None
    first, *rest = [values for values in named or others if values.any()] or others
    return first if all(np.array_equal(first, other, equal_nan=True) for other in rest) else None


def _channels_of(path: Path) -> dict[str, np.ndarray]:
    import OpenEXR

    content = read_bytes(path)
    try:
        low, high = OpenEXR.File(BytesIO(content), header_only=True).header()["dataWindow"]
        check_image_size(str(path), *(np.subtract(high, low, dtype=int) + 1).tolist())
        _check_whole(content)
        channels = OpenEXR.File(BytesIO(content), separate_channels=True).channels()
    except InputError:
        raise
    except (RuntimeError, ValueError, OverflowError, struct.error) as error:
        raise InputError(f"{path} is not a whole EXR picture. Copy or save it again.") from error
    return {name: np.asarray(channel.pixels) for name, channel in channels.items()}


def _check_whole(content: bytes) -> None:
    """The library prints to stdout and stderr when pixels are missing, so it is not given such a file."""
    (version,), at = struct.unpack_from("<I", content, 4), 8
    if version & DEEP_OR_MULTIPART:
        return
    while content[at : at + 1] != b"\0":  # an attribute is a name, a type, a length and a value
        at = content.index(0, content.index(0, at) + 1) + 1
        at += 4 + struct.unpack_from("<I", content, at)[0]
    at, first, last = at + 1, len(content), 0
    while at < first:  # the table of the blocks' offsets ends where the first block begins
        (offset,) = struct.unpack_from("<Q", content, at)
        at, first, last = at + 8, min(first, offset), max(last, offset)
    at = last + (16 if version & TILED else 4)  # a block has its place, its length and its pixels
    if not (first and last) or at + 4 + struct.unpack_from("<I", content, at)[0] > len(content):
        raise ValueError("pixels are missing")

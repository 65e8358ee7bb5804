"""The pixels of Image and CompressedImage messages."""

import re
import struct
from typing import Any

import cv2
import numpy as np

from engine.core.checks import check_image_size
from engine.errors import InputError
from engine.sources.images import decode, opened_bytes
from engine.sources.ros.rvl import decode_rvl

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
# Each encoding's type, channels and way to RGB.
COLOR: dict[str, tuple[str, int, int | None]] = {
    **{
        f"{order}{bits}": (f"u{bits // 8}", len(order), code)
        for order, code in (
            ("rgb", None),
            ("bgr", cv2.COLOR_BGR2RGB),
            ("rgba", cv2.COLOR_RGBA2RGB),
            ("bgra", cv2.COLOR_BGRA2RGB),
        )
        for bits in (8, 16)
    },
    **{
        f"bayer_{order}{bits}": (f"u{bits // 8}", 1, getattr(cv2, f"COLOR_Bayer{order.upper()}2RGB"))
        for order in ("rggb", "bggr", "gbrg", "grbg")
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),  # what cv_bridge calls an OpenCV picture that is passed through
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2RGB),
}
DEPTH = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
GREYED_BAYER = "Bayer, which was made grey for JPEG"
DEPTH_HEADER = struct.Struct("<i2f")  # of compressedDepth: a format, and two numbers that turn its values into metres


def encoding_of(message: Any) -> str:
    """A message's pixel encoding. A compressed picture that states none is judged by its pixels."""
    if hasattr(message, "encoding"):
        return str(message.encoding).lower()
    stated, _, compression = message.format.lower().partition(";")
    if stated.startswith("bayer") and "mono" in compression:
        return GREYED_BAYER
    if "compresseddepth" in compression or (compression and stated.startswith("bayer")):
        return str(stated)
    try:
        pixels = _unpacked(message.data, cv2.IMREAD_UNCHANGED)
    except InputError:
        return str(message.format)
    return "bgr8" if pixels.ndim == 3 else {1: "mono8", 2: "16uc1"}.get(pixels.itemsize, "32fc1")


def color_of(message: Any) -> np.ndarray:
    """(H, W, 3) uint8 RGB."""
    if hasattr(message, "encoding"):
        kind, channels, code = _known(COLOR, message)
        pixels = _raw(message, kind, channels)
    elif message.format.startswith("bayer"):
        pixels, code = _unpacked(message.data, cv2.IMREAD_ANYDEPTH), _known(COLOR, message)[2]
        if "compressed bgr" in message.format:  # the publisher has already made it colour
            pixels, code = _unpacked(message.data, cv2.IMREAD_COLOR_RGB), None
    else:  # early publishers gave RGB to an encoder that takes BGR, and say so
        is_swapped = re.search(r"compressed rgb", message.format)
        return _unpacked(message.data, cv2.IMREAD_COLOR_BGR if is_swapped else cv2.IMREAD_COLOR_RGB)
    pixels = (pixels >> 8).astype(np.uint8) if pixels.itemsize == 2 else pixels
    try:
        return pixels.copy() if code is None else cv2.cvtColor(pixels, code)
    except cv2.error as error:
        raise InputError(f"a picture's size does not fit {encoding_of(message)}. Record the bag again.") from error


def depth_of(message: Any) -> np.ndarray:
    """(H, W) values as the driver gave them: whole millimetres, or float metres."""
    if hasattr(message, "encoding"):
        return _raw(message, _known(DEPTH, message), 1)[..., 0]
    if "compressedDepth" not in message.format:
        return _unpacked(message.data, cv2.IMREAD_ANYDEPTH)
    content = message.data[DEPTH_HEADER.size :]
    values = decode_rvl(content) if message.format.endswith("rvl") else _unpacked(content, cv2.IMREAD_ANYDEPTH)
    if _known(DEPTH, message) == "u2":
        return values
    _, scale, offset = DEPTH_HEADER.unpack_from(message.data)
    return np.divide(scale, values - np.float32(offset), out=np.zeros(values.shape, np.float32), where=values > 0)


def _known(encodings: dict[str, Any], message: Any) -> Any:
    if (encoding := encoding_of(message)) not in encodings:
        raise InputError(f"the encoding changes to {encoding}, which is not supported. Cut the bag in two there.")
    return encodings[encoding]


def _unpacked(content: np.ndarray, flags: int) -> np.ndarray:
    with opened_bytes(content.tobytes(), "a compressed picture"):
        return decode(content, flags)


def _raw(message: Any, kind: str, channels: int) -> np.ndarray:
    check_image_size("a picture", message.width, message.height)
    stored = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    rows = message.height * 3 // 2 if message.encoding.lower().startswith("nv") else message.height
    used = message.width * channels * stored.itemsize
    step = used if len(message.data) == rows * used else message.step  # some drivers state no step, or a wrong one
    if step < used or len(message.data) < rows * step:
        raise InputError(
            f"a {message.width}x{message.height} {message.encoding} picture has only {len(message.data)} bytes. "
            "Record the bag again."
        )
    pixels = message.data[: rows * step].reshape(rows, step)[:, :used].view(stored)
    return pixels.astype(kind, copy=False).reshape(rows, message.width, channels)

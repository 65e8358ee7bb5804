"""From a decoded picture with ITU-T H.273 colour tags to sRGB."""

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

HDR = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67
WIDE = ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432


def needs_mapping(transfer: int, primaries: int) -> bool:
    """Players show all other video as if it were sRGB."""
    return transfer in HDR or primaries in WIDE


def mapped_to_srgb(color: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Of (H, W, 3) uint8 RGB."""
    if not needs_mapping(transfer, primaries):
        return color
    picture = av.VideoFrame.from_ndarray(color, "rgb24")
    picture.color_trc, picture.color_primaries = transfer, primaries
    return as_srgb(picture, VideoReformatter())


def as_srgb(
    picture: av.VideoFrame, reformatter: VideoReformatter, size: tuple[int, int] | None = None, threads: int = 1
) -> np.ndarray:
    """(H, W, 3) uint8, at this width and height. HDR's reference white becomes white."""
    transfer = primaries = None
    if needs_mapping(picture.color_trc, picture.color_primaries):
        if picture.color_primaries not in WIDE and picture.color_primaries != ColorPrimaries.BT709:
            picture.color_primaries = ColorPrimaries.BT2020
        if picture.color_trc not in HDR:  # the curve stays, whichever it is
            picture.color_trc = ColorTrc.BT709
        transfer, primaries = ColorTrc.BT709, ColorPrimaries.BT709
    return reformatter.reformat(
        picture,
        *size or (picture.width, picture.height),
        format="rgb24",
        src_color_range=picture.color_range,
        dst_color_trc=transfer,
        dst_color_primaries=primaries,
        threads=threads if transfer else 1,  # only the mapping is slow enough to gain from them
    ).to_ndarray()

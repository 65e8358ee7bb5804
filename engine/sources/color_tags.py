"""From a decoded picture with ITU-T H.273 colour tags to sRGB.

Curves and gamuts are converted here: PyAV's wheels lack zscale, and its reformatter only promises to change the tags.
"""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from engine.core.jit import kernel

PQ, HLG = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67
FROM_2020 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
GAMUTS: dict[int, list[list[float]]] = {
    ColorPrimaries.BT2020: FROM_2020,
    ColorPrimaries.SMPTE431: FROM_P3,
    ColorPrimaries.SMPTE432: FROM_P3,
}
WHITE, HLG_PEAK = 203, 1000  # nits, by ITU-R BT.2408
GAMMA = 2.4  # of ordinary video, whose values players show as sRGB
CODES, LEVELS = 1023, 65535  # the largest value that comes in, and the steps of light that go out


def mapped_to_srgb(color: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Of (H, W, 3) uint8 RGB."""
    if transfer not in (PQ, HLG) and primaries not in GAMUTS:
        return color
    return _mapped(
        np.rint(np.arange(256) * CODES / 255).astype(np.uint16)[color.transpose(2, 0, 1)], transfer, primaries
    )


def as_srgb(picture: av.VideoFrame, reformatter: VideoReformatter, size: tuple[int, int] | None = None) -> np.ndarray:
    """(H, W, 3) uint8, at this width and height."""
    width, height = size or (picture.width, picture.height)
    is_plain = picture.color_trc not in (PQ, HLG) and picture.color_primaries not in GAMUTS
    layout = "rgb24" if is_plain else "gbrp10le"
    rgb = reformatter.reformat(picture, width, height, layout, src_color_range=picture.color_range, threads=1)
    if is_plain:
        return rgb.to_ndarray()
    green, blue, red = (np.frombuffer(memoryview(plane), "<u2").reshape(height, -1)[:, :width] for plane in rgb.planes)
    return _mapped(np.stack([red, green, blue]), picture.color_trc, picture.color_primaries)


def _mapped(planes: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    gamut = np.eye(3) if primaries == ColorPrimaries.BT709 else GAMUTS.get(primaries, FROM_2020)
    color = np.empty((*planes.shape[1:], 3), np.uint8)
    _map(np.ascontiguousarray(planes), *_tables(transfer), np.array(gamut, np.float32), color)
    return color


@cache
def _tables(transfer: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The light of each code; the gain at each level of luminance, after which white is 1; and each level's code."""
    codes, levels = np.linspace(0, 1, CODES + 1), np.linspace(0, 1, LEVELS + 1)
    light, gain = codes**GAMMA, np.ones_like(levels)
    if transfer == PQ:  # both curves are ITU-R BT.2100's
        root = codes ** (1 / 78.84375)
        light = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        gain *= 10_000 / WHITE
    elif transfer == HLG:
        light = np.where(codes <= 0.5, codes**2 / 3, (np.exp((codes - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        gain = levels**0.2 * HLG_PEAK / WHITE
    return light.astype(np.float32), gain.astype(np.float32), np.rint(255 * levels ** (1 / GAMMA)).astype(np.uint8)


@kernel
def _map(
    planes: np.ndarray, light: np.ndarray, gain: np.ndarray, coded: np.ndarray, gamut: np.ndarray, out: np.ndarray
) -> None:
    """What is brighter than white is dimmed as a whole, so that sunlit skin keeps its colour."""
    width, zero, top = planes.shape[2], np.float32(0), np.float32(LEVELS)
    row, gains, levels = np.empty((3, width), np.float32), np.empty(width, np.float32), np.empty((3, width), np.uint16)
    (rr, rg, rb), (gr, gg, gb), (br, bg, bb) = gamut[0], gamut[1], gamut[2]
    for y in range(planes.shape[1]):
        for x in range(width):
            r, g, b = light[planes[0, y, x] & CODES], light[planes[1, y, x] & CODES], light[planes[2, y, x] & CODES]
            luminance = np.float32(0.2627) * r + np.float32(0.678) * g + np.float32(0.0593) * b
            row[0, x], row[1, x], row[2, x], gains[x] = r, g, b, gain[np.uint16(min(luminance * top, top))]
        for x in range(width):
            r, g, b = row[0, x] * gains[x], row[1, x] * gains[x], row[2, x] * gains[x]
            r, g, b = rr * r + rg * g + rb * b, gr * r + gg * g + gb * b, br * r + bg * g + bb * b
            scale = top / max(r, g, b, np.float32(1))
            levels[0, x], levels[1, x], levels[2, x] = max(r * scale, zero), max(g * scale, zero), max(b * scale, zero)
        for x in range(width):
            out[y, x, 0], out[y, x, 1], out[y, x, 2] = coded[levels[0, x]], coded[levels[1, x]], coded[levels[2, x]]

"""CIE Lab of 8-bit sRGB, under D65."""

import numpy as np

from engine.jit import inlined, kernel

_ENCODED = np.arange(256) / 255
LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
TO_RELATIVE_XYZ = _TO_XYZ / np.array([[0.95047], [1.0], [1.08883]])


def rgb_to_lab(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) float32 L*, a* and b* of (..., 3) uint8 RGB."""
    return _convert(np.require(rgb, np.uint8, ["C", "W"]).reshape(-1, 3)).reshape(rgb.shape)


@inlined
def _response(red: float, green: float, blue: float, row: int) -> float:
    ratio = TO_RELATIVE_XYZ[row, 0] * red + TO_RELATIVE_XYZ[row, 1] * green + TO_RELATIVE_XYZ[row, 2] * blue
    # Halley's steps toward the cube root: unlike a call of cbrt, they vectorise.
    root = 0.4 + 0.6 * np.sqrt(ratio) - 0.03 / (0.13 + 4 * ratio)
    for _ in range(2):
        cube = root * root * root
        root *= (cube + 2 * ratio) / (2 * cube + ratio)
    return root if ratio > 0.008856 else 7.787 * ratio + 16 / 116


@kernel
def _convert(rgb: np.ndarray) -> np.ndarray:
    lab = np.empty((len(rgb), 3), np.float32)
    source, target = rgb.reshape(-1), lab.reshape(-1)
    for pixel in range(len(rgb)):
        red, green, blue = (LINEAR[source[3 * pixel]], LINEAR[source[3 * pixel + 1]], LINEAR[source[3 * pixel + 2]])
        x, y, z = (_response(red, green, blue, 0), _response(red, green, blue, 1), _response(red, green, blue, 2))
        target[3 * pixel], target[3 * pixel + 1], target[3 * pixel + 2] = (116 * y - 16, 500 * (x - y), 200 * (y - z))
    return lab

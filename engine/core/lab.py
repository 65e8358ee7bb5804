"""CIE Lab of 8-bit RGB."""

from typing import NamedTuple

import numpy as np

from engine.core.jit import inlined, kernel

CHUNK = 8192  # pixels whose intermediate values fit in the cache
ENCODED = np.arange(256) / 255
LINEAR = np.where(ENCODED > 0.04045, ((ENCODED + 0.055) / 1.055) ** 2.4, ENCODED / 12.92)
TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
D65 = np.array([0.95047, 1.0, 1.08883])


class LabRecipe(NamedTuple):
    levels: np.ndarray  # (256,) light for each 8-bit value
    matrix: np.ndarray  # (3, 3) to XYZ over the white's
    slope: float  # of the response near black


STANDARD = LabRecipe(LINEAR, TO_XYZ / D65[:, None], 7.787)
# Angelopoulou et al. name no sRGB decoding, and their rows already sum to 1.
PAPER = LabRecipe(
    ENCODED,
    np.array([[0.433910, 0.376220, 0.189860], [0.212649, 0.715169, 0.072182], [0.017756, 0.109478, 0.872915]]),
    7.7867,
)


def lab_planes(colors: np.ndarray, recipe: LabRecipe = STANDARD) -> np.ndarray:
    """(3, P) float32 L*, a* and b* of (P, 3) uint8 RGB."""
    return _convert(recipe.levels.astype(np.float32).take(colors.T), recipe.matrix.astype(np.float32), recipe.slope)


def rgb_to_lab(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) standard Lab of (..., 3) uint8 sRGB."""
    colors, lab = rgb.reshape(-1, 3), np.empty((rgb.size // 3, 3), np.float32)
    for start in range(0, len(colors), CHUNK):
        lab[start : start + CHUNK] = lab_planes(colors[start : start + CHUNK]).T
    return lab.reshape(rgb.shape)


@inlined
def _response(ratio: float, slope: float) -> float:
    # Halley's steps toward the cube root: unlike a call of cbrt, they vectorise.
    root = 0.4 + 0.6 * np.sqrt(ratio) - 0.03 / (0.13 + 4 * ratio)
    for _ in range(2):
        cube = root * root * root
        root *= (cube + 2 * ratio) / (2 * cube + ratio)
    return root if ratio > 0.008856 else slope * ratio + 16 / 116


@kernel
def _convert(light: np.ndarray, matrix: np.ndarray, slope: float) -> np.ndarray:
    lab = np.empty(light.shape, np.float32)
    red, green, blue = light[0], light[1], light[2]
    for row in range(3):
        r, g, b, out = matrix[row, 0], matrix[row, 1], matrix[row, 2], lab[row]
        for pixel in range(len(out)):
            out[pixel] = _response(r * red[pixel] + g * green[pixel] + b * blue[pixel], slope)
    for pixel in range(len(red)):
        x, y, z = lab[0, pixel], lab[1, pixel], lab[2, pixel]
        lab[0, pixel], lab[1, pixel], lab[2, pixel] = 116 * y - 16, 500 * (x - y), 200 * (y - z)
    return lab

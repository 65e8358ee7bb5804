"""Cast shadows: cells that keep the background's chroma, and are dimmed as evenly as those around them."""

import cv2
import numpy as np

from engine.core.jit import kernel

FLARE = np.float32(8)  # levels that are added to both sides of a ratio, which steadies it in the dark
DEEPEST = np.float32(0.45)  # of the background's brightness; what is darker cannot be told from dark clothes
TINT, TINT_NOISE = np.float32(0.05), np.float32(4)  # how far chroma may move: of the brightness, and in levels
ROUGHEST = np.float32(0.02)  # mean departure of the dimming from its neighbours', relative to it
PENUMBRA = np.ones((5, 5), np.uint8)  # around an even core, the dimming may be uneven
ONE, THIRD = np.float32(1), np.float32(1 / 3)


def find_shadows(colors: np.ndarray, means: np.ndarray, unmatched: np.ndarray) -> np.ndarray:
    """(h, w) uint8, from (3, h, w) float32 colours and the (h, w) bool cells that the mixture does not explain."""
    dimming, is_dimmed = np.empty(unmatched.shape, np.float32), np.empty(unmatched.shape, np.uint8)
    _dimming(colors.reshape(3, -1), means.reshape(3, -1), dimming.ravel(), is_dimmed.ravel())
    return cv2.bitwise_and(cv2.dilate(_even(dimming, is_dimmed & unmatched), PENUMBRA), is_dimmed)


@kernel
def _dimming(colors: np.ndarray, means: np.ndarray, dimming: np.ndarray, is_dimmed: np.ndarray) -> None:
    for cell in range(len(dimming)):
        now = colors[0, cell] + FLARE, colors[1, cell] + FLARE, colors[2, cell] + FLARE
        then = means[0, cell] + FLARE, means[1, cell] + FLARE, means[2, cell] + FLARE
        total = now[0] + now[1] + now[2]
        ratio = total / (then[0] + then[1] + then[2])
        red, green, blue = now[0] - ratio * then[0], now[1] - ratio * then[1], now[2] - ratio * then[2]
        allowed = TINT * THIRD * total
        keeps_chroma = red * red + green * green + blue * blue < allowed * allowed + TINT_NOISE * TINT_NOISE
        dimming[cell], is_dimmed[cell] = ratio, keeps_chroma & (ratio > DEEPEST) & (ratio < ONE)


@kernel
def _even(dimming: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The candidates whose dimming is halfway between that of their opposite neighbours."""
    height, width = dimming.shape
    even = np.zeros((height, width), np.uint8)
    for y in range(height - 2):
        above, row, below = dimming[y], dimming[y + 1], dimming[y + 2]
        for x in range(width - 2):
            twice = row[x + 1] + row[x + 1]
            straight = abs(row[x] + row[x + 2] - twice) + abs(above[x + 1] + below[x + 1] - twice)
            slanted = abs(above[x] + below[x + 2] - twice) + abs(above[x + 2] + below[x] - twice)
            even[y + 1, x + 1] = candidates[y + 1, x + 1] & (straight + slanted < np.float32(4) * ROUGHEST * twice)
    return even

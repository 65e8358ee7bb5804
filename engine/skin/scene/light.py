"""The colour and strength of the light, and pictures as they would look under white light."""

import numpy as np

from engine.skin.lab import LINEAR

BRIGHTEST = 0.1  # share of the picture that is taken to show the light's own colour
CLIPPED = 250
STRONGEST_CAST = 2.5  # times, in any channel against green
MOST_GAIN = 4.0
WELL_LIT = 0.45  # linear light of the brightest parts of a well-exposed picture
_ENCODE = np.rint(np.interp(np.linspace(0, 1, 4096), LINEAR, np.arange(256))).astype(np.uint8)


def white_balance(colors: np.ndarray) -> np.ndarray:
    """Gains on linear R, G and B that make the brightest of (P, 3) colours white, and well exposed.

    Brightness is that of the weakest channel, so that a vivid wall does not pass for white.
    """
    whiteness = colors.min(axis=1)
    bright = colors[whiteness >= np.quantile(whiteness, 1 - BRIGHTEST)]
    if (bright.min(axis=1) >= CLIPPED).mean() < 0.8:  # what is burnt out has lost its colour
        bright = bright[bright.min(axis=1) < CLIPPED]
    white = LINEAR[bright].mean(axis=0) + 1e-3
    cast = np.clip(white[1] / white, 1 / STRONGEST_CAST, STRONGEST_CAST)
    return cast * np.clip(WELL_LIT / white[1], 1, MOST_GAIN)


def relit(colors: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """(P, 3) uint8 colours under light that is `gains` times as strong."""
    curves = _ENCODE[(np.minimum(LINEAR[:, None] * gains, 1) * (len(_ENCODE) - 1)).round().astype(int)]
    return curves[colors, np.arange(3)]

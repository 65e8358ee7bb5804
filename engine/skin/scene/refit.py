"""Fitting the skin and background mixtures to one scene."""

from functools import cache

import cv2
import numpy as np

from engine.skin.classifiers.gaussians import Mixtures
from engine.skin.lab import lab_planes
from engine.skin.mixture import Mixture, fit_mixture
from engine.skin.model import SkinModel
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.light import relit
from engine.skin.spaces import Space

COMPONENTS = 3, 8  # of skin and of background
GENERAL_SHARES = 0.04, 0.1  # kept for the default model, so that a newcomer's skin is still found
ENOUGH_CELLS = 20
DRAWN, ROUNDS = 2000, 12
NARROWEST = np.array([6.0, 1.5, 1.5])  # sigma in L*, a* and b*: room for a hand to turn in the light
PRIOR = 0.4
SPACE = Space("lab", lightness=True)


@cache
def _general_colors() -> list[tuple[np.ndarray, np.ndarray]]:
    """For each mixture of the default model, its weights and (K, S, 3) RGB colours of each component at any lightness."""
    default, normal = SkinModel.default().classifier, np.random.default_rng(0).normal(size=(200, 2))
    assert isinstance(default, Mixtures)
    drawn = []
    for weights, means, covariances in (default.skin.arrays(), default.background.arrays()):
        chroma = means[:, None] + normal @ np.linalg.cholesky(covariances).transpose(0, 2, 1)
        lab = np.dstack([np.broadcast_to(np.linspace(12, 97, len(normal)), chroma.shape[:2]), chroma])
        drawn.append((weights, np.rint(255 * cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2RGB)).astype(np.uint8)))
    return drawn


def general_mixtures(gains: np.ndarray) -> list[Mixture]:
    """The default model's two mixtures, with lightness, as they look in the light that `gains` would correct."""
    mixtures = []
    for weights, colors in _general_colors():
        lab = lab_planes(relit(colors.reshape(-1, 3), 1 / gains)).T.reshape(colors.shape).astype(float)
        offsets = lab - lab.mean(axis=1, keepdims=True)
        covariances = offsets.transpose(0, 2, 1) @ offsets / colors.shape[1] + 0.3 * np.eye(3)
        mixtures.append(Mixture(weights, lab.mean(axis=1), covariances))
    return mixtures


def refit(glimpse: Glimpse, belief: np.ndarray, general: list[Mixture], gains: np.ndarray) -> Mixtures:
    """`belief` is each cell's probability of being skin. Doubtful cells count for little on either side."""
    floor, mixtures = NARROWEST**2 / gains[1] ** (2 / 3), []  # Lab shrinks with the cube root of the light
    for share, components, usual, kept in zip((belief, 1 - belief), COMPONENTS, general, GENERAL_SHARES, strict=True):
        running = np.square(share, dtype=float).cumsum()
        if running[-1] < ENOUGH_CELLS:
            mixtures.append(usual)
            continue
        drawn = glimpse.lab[:, running.searchsorted((np.arange(DRAWN) + 0.5) / DRAWN * running[-1])].astype(float)
        own = fit_mixture(drawn, np.ones(DRAWN), components, floor, ROUNDS)
        kept = kept if not mixtures or mixtures[0] is not general[0] else 0.5  # no skin seen: trust the room less
        weights = np.concatenate([own.weights * (1 - kept), usual.weights * kept])
        mixtures.append(Mixture(weights, np.vstack([own.means, usual.means]), np.vstack([own.covariances, usual.covariances])))
    return Mixtures.of(SPACE, mixtures[0], mixtures[1], PRIOR)

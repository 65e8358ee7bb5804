"""Fitting the skin and background mixtures to one scene."""

from functools import cache

import cv2
import numpy as np

from engine.skin.classifiers.gaussians import Mixtures
from engine.skin.examples import Samples
from engine.skin.lab import lab_planes
from engine.skin.mixture import Mixture, fit_mixture
from engine.skin.model import SkinModel
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.light import relit
from engine.skin.spaces import Space

SKIN_COMPONENTS, BACKGROUND_COMPONENTS = 2, 8
GENERAL_SKIN, GENERAL_BACKGROUND = 0.04, 0.1  # shares kept for the default model, so that a newcomer is still found
TYPICAL = 0.2  # share of the skin whose colours are too unusual to count as its own
ENOUGH_CELLS = 20
FULL = 0.02  # share of the picture; with less that is not skin, it is full of skin
DRAWN, ROUNDS = 2000, 12
NARROWEST = np.array([6.0, 1.5, 1.5])  # sigma in L*, a* and b*: room for a hand to turn in the light
PRIOR = 0.4
SPACE = Space("lab", lightness=True)


@cache
def _general_colors() -> list[tuple[np.ndarray, np.ndarray]]:
    """For each default mixture, its weights and (K, S, 3) RGB colours of each component at any lightness."""
    default, normal = SkinModel.default().classifier, np.random.default_rng(0).normal(size=(200, 2))
    assert isinstance(default, Mixtures)
    drawn = []
    for weights, means, covariances in (default.skin.arrays(), default.background.arrays()):
        chroma = means[:, None] + normal @ np.linalg.cholesky(covariances).transpose(0, 2, 1)
        lab = np.dstack([np.broadcast_to(np.linspace(12, 97, len(normal)), chroma.shape[:2]), chroma])
        drawn.append((weights, np.rint(255 * cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2RGB)).astype(np.uint8)))
    return drawn


def _general_mixtures(gains: np.ndarray) -> list[Mixture]:
    """The default model's two mixtures, with lightness, as they look in the light that `gains` would correct."""
    mixtures = []
    for weights, colors in _general_colors():
        lab = lab_planes(relit(colors.reshape(-1, 3), 1 / gains)).T.reshape(colors.shape).astype(float)
        offsets = lab - lab.mean(axis=1, keepdims=True)
        covariances = offsets.transpose(0, 2, 1) @ offsets / colors.shape[1] + 0.3 * np.eye(3)
        mixtures.append(Mixture(weights, lab.mean(axis=1), covariances))
    return mixtures


def refit(glimpse: Glimpse, belief: np.ndarray, ruled_out: np.ndarray, gains: np.ndarray) -> Mixtures:
    """`belief` is each cell's probability of being skin. Doubtful cells count for little on either side."""
    general = _general_mixtures(gains)
    floor = NARROWEST**2 / gains[1] ** (2 / 3)  # Lab shrinks with the cube root of the light
    weights, doubts = np.square(belief.ravel()), np.square(1 - belief.ravel())
    if (belief < 0.5).mean() < FULL:  # many faint doubts would add up to a background of the skin's own colour
        doubts *= belief.ravel() < 0.5
    skin = _fit(glimpse, weights, SKIN_COMPONENTS, floor)
    if skin is None:
        return Mixtures.of(
            SPACE, general[0], _blend(_fit(glimpse, doubts, BACKGROUND_COMPONENTS, floor), general[1], 0.5), PRIOR
        )
    # Where scenery has the skin's very colour, geometry must remove it: colour could only remove both.
    density = skin.log_density(glimpse.lab)
    alike = density > np.quantile(density, TYPICAL, weights=weights, method="inverted_cdf")
    background = _fit(glimpse, np.where(alike & ruled_out.ravel(), 0, doubts), BACKGROUND_COMPONENTS, floor)
    return Mixtures.of(
        SPACE, _blend(skin, general[0], GENERAL_SKIN), _blend(background, general[1], GENERAL_BACKGROUND), PRIOR
    )


def _fit(glimpse: Glimpse, weights: np.ndarray, components: int, floor: np.ndarray) -> Mixture | None:
    cells = Samples(glimpse.lab, weights.astype(float))
    if cells.counts.sum() < ENOUGH_CELLS:
        return None
    return fit_mixture(cells.draw(DRAWN).astype(float), np.ones(DRAWN), components, floor, ROUNDS)


def _blend(own: Mixture | None, general: Mixture, share: float) -> Mixture:
    if own is None:
        return general
    weights = np.concatenate([own.weights * (1 - share), general.weights * share])
    return Mixture(weights, np.vstack([own.means, general.means]), np.vstack([own.covariances, general.covariances]))

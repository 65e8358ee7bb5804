"""Fitting the skin and background mixtures to the people in one frame."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from engine.backends.protocol import ODDS_LEVELS, ODDS_UNITS
from engine.core.arrays import logistic
from engine.core.lab import lab_planes
from engine.core.thumbnail import Thumbnail, dilate
from engine.people.parts import Face
from engine.skin.classifiers.gaussians import Mixtures
from engine.skin.coverings import without_coverings
from engine.skin.domain_transform import DomainTransformFilter
from engine.skin.examples import Samples
from engine.skin.mixture import Mixture, fit_mixture
from engine.skin.model import SkinModel
from engine.skin.spaces import ColorSpace
from engine.skin.zones import BEHIND_BODY, CORE, ODDS, ROOM

SKIN_COMPONENTS, BACKGROUND_COMPONENTS = 3, 8
DRAWN, STEPS = 1500, 8  # samples and steps of EM for one mixture
NARROWEST = np.array([5.0, 1.5, 1.5])  # sigma in L*, a* and b*: room for a hand to turn in the light
BLACK = np.array([-16, 0, 0])  # Lab shrinks toward this point with the cube root of the light
SHADE, SHADE_SHARE = 0.75, 0.1  # that factor, and the weight, of skin in the shade between fingers
ANYTHING, ANYTHING_SHARE = Mixture(np.ones(1), np.array([[50.0, 0, 0]]), np.diag([35.0, 25, 25])[None] ** 2), 0.05
SURE = 6.0  # log-odds
UNUSUAL = 0.3  # weight of a colour that the default model does not take for skin, in a light that it does not know
REACHED = 3e-4  # share of a cell's neighbourhood on faces and hands from which it counts as joined to them
RIM, FAR_SHARE = 6, 0.1  # cells around the people, and the weight of the room beyond them
SPACE = ColorSpace("lab", lightness=True)


class Fit(NamedTuple):
    model: SkinModel
    odds: np.ndarray  # its table, as a backend takes it


def fit_to_people(
    thumbnail: Thumbnail, zones: np.ndarray, faces: Sequence[Face], roots: np.ndarray, held: np.ndarray
) -> Fit:
    """One round of guessing which cells are skin, and one of correcting that. `held` cells are never background."""
    colors = thumbnail.rgb.reshape(-1, 3)
    lab, usual = lab_planes(colors), SkinModel.default().probability_of(colors).reshape(zones.shape)
    zones = without_coverings(thumbnail, zones, faces, lab, usual)
    is_core, is_room = zones == CORE, zones == ROOM
    spread, counted = DomainTransformFilter(thumbnail, lab), np.where(dilate(~is_room, RIM), 1, FAR_SHARE) * ~held
    if (
        farthest := thumbnail.depth[is_core].max(initial=0)
    ) > 0:  # depth keeps a far wall out, also if it has the skin's colour
        counted[is_room & (thumbnail.depth > farthest + BEHIND_BODY)] *= FAR_SHARE

    # Skin is what lies on faces and hands, and what has a usual colour and is joined to them by no edge.
    nearness, trust = spread(is_core), usual[is_core].sum() / max(is_core.sum(), 1)
    weights = usual + UNUSUAL * (1.1 - trust)
    skin = np.where(is_core, weights, usual * np.minimum(nearness / REACHED, 1) * ~is_room)
    other = np.where(is_room, 1, 1 - 0.95 * usual) * (1 - 20 * nearness).clip(0)
    odds = _log_odds(*_mixtures(lab, skin, other * counted), lab).reshape(zones.shape)

    # The default model has a vote, as far as it knows these faces and hands in this light.
    evidence = odds.clip(-SURE, SURE) + ODDS[zones] + trust * (2 * usual - 1)
    belief = logistic(evidence + 2 * spread(evidence))
    traced = (roots & (belief > 0.5)).view(np.uint8)
    thumbnail.flood(traced, belief > 0.5)
    belief *= traced
    skin, other = belief * (1 + is_core) * weights, np.square(1 - belief) * (1 - 0.5 * usual * ~is_room)
    mixtures = _mixtures(lab, skin, other * counted)
    table = np.clip(np.rint(ODDS_UNITS * _log_odds(*mixtures, _table_colors())), -127, 127).astype(np.int8)
    return Fit(SkinModel("mixture", Mixtures.of(SPACE, *mixtures)), table)


def _log_odds(skin: Mixture, background: Mixture, lab: np.ndarray) -> np.ndarray:
    return skin.log_density(lab) - background.log_density(lab)


@cache
def _table_colors() -> np.ndarray:
    step = 256 // ODDS_LEVELS
    return lab_planes((np.indices((ODDS_LEVELS,) * 3).reshape(3, -1).T * step + step // 2).astype(np.uint8))


def _mixtures(lab: np.ndarray, skin: np.ndarray, other: np.ndarray) -> tuple[Mixture, Mixture]:
    background = _blend(_fit(lab, other, BACKGROUND_COMPONENTS), ANYTHING, ANYTHING_SHARE)
    own = _fit(lab, skin, SKIN_COMPONENTS)
    shaded = Mixture(own.weights, BLACK + SHADE * (own.means - BLACK), own.covariances)
    return _blend(own, shaded, SHADE_SHARE), background


def _fit(lab: np.ndarray, weights: np.ndarray, components: int) -> Mixture:
    cells = Samples(lab, weights.ravel().astype(float))
    if cells.counts.sum() < 1:
        return ANYTHING
    return fit_mixture(cells.draw(DRAWN).astype(float), np.ones(DRAWN), components, NARROWEST**2, STEPS)


def _blend(most: Mixture, rest: Mixture, share: float) -> Mixture:
    weights = np.concatenate([most.weights * (1 - share), rest.weights * share])
    return Mixture(weights, np.vstack([most.means, rest.means]), np.vstack([most.covariances, rest.covariances]))

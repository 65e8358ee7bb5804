"""One close look at a scene: whose skin is in it, under what light, and what only looks like skin."""

from collections.abc import Generator
from dataclasses import dataclass

import cv2
import numpy as np

from engine.skin.classifiers.base import logistic
from engine.skin.model import SkinModel
from engine.skin.scene import cues
from engine.skin.scene.evidence import CONFIDENT, SURE, Evidence, Motion
from engine.skin.scene.faces import search_for_faces
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.light import relit, white_balance
from engine.skin.scene.refit import refit
from engine.skin.scene.spread import Spreader
from engine.skin.scene.surfaces import find_planes

ROUNDS = 2
ANCHOR = 0.6  # weight of the fixed model in each round, against drift
CAST_GAIN = 3  # times as much confident skin that a correction of the light must reveal
MEASURED = 0.2  # share of the picture that must have a depth for depth to count
NOT_SKIN = -0.5  # log-odds below which a cell is scenery


@dataclass(frozen=True, eq=False)
class Study:
    model: SkinModel
    gains: np.ndarray  # that correct the light
    surfaces: np.ndarray  # (h, w) depth of walls and boards, also where something hides them; else 0
    lookalikes: np.ndarray  # (h, w) bool: scenery that colour alone might let through
    motion: Motion
    faces: list[np.ndarray]  # (h, w) bool cells of each


def study(glimpse: Glimpse, fixed: SkinModel, motion: Motion) -> Generator[None, None, Study]:
    """Pauses after each costly step, so that the caller can spread them over frames.

    Only the default model is refitted: another was made for its room, or for something other than skin.
    """
    refits = fixed is SkinModel.default()
    found = (yield from search_for_faces(glimpse)) if refits else []
    yield
    on_plane, surfaces = find_planes(glimpse)
    gains, odds = _light_and_odds(glimpse, fixed, on_plane) if refits else (np.ones(3), _odds(fixed, glimpse.rgb))
    found = [face for face in found if odds[face].mean() > -CONFIDENT]
    faces = np.any([np.zeros_like(on_plane), *found], axis=0)
    spread = Spreader(glimpse)
    evidence = Evidence(glimpse, odds, faces, spread, motion)
    if (glimpse.depth > 0).mean() > MEASURED:
        surfaces = evidence.weigh_depth(on_plane, surfaces)
    else:
        evidence.weigh_picture()

    model, own, ruled_out = fixed, odds, evidence.bias <= cues.RULED_OUT
    for done in range(ROUNDS * refits):
        yield
        belief = logistic(spread((own + ANCHOR * odds if done else odds) + evidence.total(first=not done)))
        model = SkinModel("mixture", refit(glimpse, belief, ruled_out, gains), smooth=True)
        own = _odds(model, glimpse.rgb)
    if refits:
        yield  # the frame that first uses a model also bakes its table
    scenery = ~cues.grown(spread(own + evidence.bias) > NOT_SKIN)
    lookalikes = (scenery & cues.grown(own > -CONFIDENT, 2) & ~motion.moving) | evidence.motion.furniture
    return Study(model, gains, surfaces.astype(np.float32), lookalikes, evidence.motion, found)


def _odds(model: SkinModel, rgb: np.ndarray) -> np.ndarray:
    """(h, w) log-odds of skin, a little smoothed against noise."""
    probability = np.clip(model.probability(rgb), logistic(np.array(-SURE)), logistic(np.array(SURE)))
    return cv2.GaussianBlur(np.log(probability / (1 - probability)), (0, 0), 1)


def _light_and_odds(glimpse: Glimpse, fixed: SkinModel, on_plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correct the light only if that reveals skin. A blue door looks like blue light, and a bright hand like warm."""
    odds, colors = _odds(fixed, glimpse.rgb), glimpse.rgb.reshape(-1, 3)
    outer = np.ones(glimpse.shape, bool)
    outer[*(slice(side // 8, side - side // 8) for side in glimpse.shape)] = False
    neutral = on_plane if on_plane.mean() > 0.15 else outer & (odds < 0)  # where the person is not
    if neutral.mean() > 0.1:
        gains = white_balance(colors[neutral.ravel()])
        corrected = _odds(fixed, relit(colors, gains).reshape(glimpse.rgb.shape))
        if (corrected[~on_plane] > CONFIDENT).sum() > CAST_GAIN * (odds[~on_plane] > CONFIDENT).sum() + 20:
            return gains, corrected
    return np.ones(3), odds

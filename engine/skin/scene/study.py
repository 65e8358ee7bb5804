"""One close look at a scene: whose skin is in it, under what light, and what only looks like skin."""

from collections.abc import Generator
from dataclasses import dataclass

import cv2
import numpy as np

from engine.skin.classifiers.base import logistic
from engine.skin.model import SkinModel
from engine.skin.scene import cues
from engine.skin.scene.faces import find_faces
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.light import relit, white_balance
from engine.skin.scene.refit import general_mixtures, refit
from engine.skin.scene.spread import Spreader
from engine.skin.scene.surfaces import find_planes, label_surfaces, totals

ROUNDS = 2
SURE = 6.0  # log-odds; no colour says more
CONFIDENT = 1.5
CAUTION = -1.3  # most of a room is not skin
ANCHOR = 0.6  # weight of the fixed model in each round, against drift
CAST_GAIN = 3  # times as much confident skin that a correction of the light must reveal
ALIVE = 0.05  # share of a piece that must have moved
MOVING_SKIN = 0.003  # of the picture
NOT_SKIN = -0.5  # log-odds below which a cell is scenery


@dataclass(frozen=True, eq=False)
class Study:
    model: SkinModel
    gains: np.ndarray  # that correct the light
    surfaces: np.ndarray  # (h, w) depth of walls and boards, also where something hides them; else 0
    lookalikes: np.ndarray  # (h, w) bool: scenery that colour alone would let through
    furniture: np.ndarray  # (h, w) bool: those of them that motion has told from skin, also if now hidden
    alive: np.ndarray  # (h, w) bool: skin that has moved, and stands where the background model has it
    saw_skin_move: bool  # so that more motion would tell nothing new


def study(
    glimpse: Glimpse, fixed: SkinModel, moving: np.ndarray, earlier: Study | None
) -> Generator[None, None, Study]:
    """Pauses after each costly step, so that the caller can spread them over frames.

    Only the default model is refitted: another was made for its room, or for something other than skin.
    """
    refits, has_depth = fixed is SkinModel.default(), bool((glimpse.depth > 0).mean() > 0.2)
    found = find_faces(glimpse) if refits else []
    yield
    on_plane, surfaces = find_planes(glimpse)
    gains, odds = _light_and_odds(glimpse, fixed, on_plane) if refits else (np.ones(3), _odds(fixed, glimpse.rgb))
    likely, spread = odds > 0, Spreader(glimpse)
    faces = np.any([np.zeros_like(likely), *(face for face in found if odds[face].mean() > -CONFIDENT)], axis=0)
    yield

    furniture = earlier.furniture if earlier else np.zeros_like(likely)
    unsettled = likely & (moving | ~furniture)
    moved, pieces = (
        unsettled & (moving | (earlier.alive if earlier else False)),
        label_surfaces(glimpse, unsettled, spread.joins),
    )
    alive = unsettled & (totals(pieces, moved) > ALIVE * totals(pieces, unsettled)) & (moved.mean() > MOVING_SKIN)
    sure = faces | (alive & (odds > CONFIDENT))
    # Bias says where skin cannot be. Doubt only steers the fit, so colour can overrule it.
    bias, doubt, shaped = np.zeros(glimpse.shape), np.full(glimpse.shape, CAUTION), np.zeros_like(likely)
    if has_depth:
        bodies = cues.find_bodies(glimpse, likely & ~on_plane)
        if not bodies.any():  # a hand that lies flat on a table is all there is to find
            bodies = _limbs(glimpse, cues.find_bodies(glimpse, odds > CONFIDENT))
            surfaces[cues.grown(bodies, 3)] = 0
        boards = cues.find_boards(glimpse, bodies, sure)
        bodies, surfaces = bodies & ~boards, np.where(boards, glimpse.depth, surfaces)
        behind = cues.far_behind(glimpse, bodies & sure if (bodies & sure).any() else bodies) * ~sure
        near = bodies & (behind == 0)
        bias += cues.RULED_OUT * ((on_plane | boards) & ~cues.grown(bodies)) + behind
        bias += cues.wrong_size(glimpse, likely & ~sure, bodies) + cues.out_of_sight(glimpse, likely, near) * ~sure
        doubt += cues.unmeasured(glimpse, near) * ~sure
        shaped = near & (odds > CONFIDENT)
    else:
        if alive.any():
            living = alive | (unsettled & (totals(pieces, faces) > 0))
            furniture = furniture | (cues.left_behind(glimpse, pieces, unsettled, living) & ~moving)
        bias += cues.RULED_OUT * (furniture & ~moving)
        if not faces.any():
            doubt += cues.on_the_border(glimpse, likely) * ~(alive & moving)
    # Beside a face, the rest must earn its place by having that face's colours, or a body's shape or motion.
    elsewhere = faces.any() & ~sure & ~shaped
    doubt += np.where(faces & likely, SURE, cues.FAIR / 3 * elsewhere)

    model, own = fixed, odds
    if refits:
        general, belief = general_mixtures(gains), logistic(spread(odds + bias + doubt + cues.STRONG * elsewhere))
        for _ in range(ROUNDS):
            yield
            model = SkinModel("mixture", refit(glimpse, belief, bias <= cues.RULED_OUT, general, gains), smooth=True)
            own = _odds(model, glimpse.rgb)
            belief = logistic(spread(own + ANCHOR * odds + bias + doubt))
    scenery = ~cues.grown(spread(own + bias) > NOT_SKIN)
    lookalikes = (scenery & cues.grown(own > -CONFIDENT, 2) & ~moving) | furniture
    return Study(model, gains, surfaces.astype(np.float32), lookalikes, furniture, alive & ~moving, bool(alive.any()))


def _limbs(glimpse: Glimpse, bodies: np.ndarray) -> np.ndarray:
    return bodies & (totals(label_surfaces(glimpse, bodies), glimpse.areas) < cues.LARGEST_LIMB)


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

"""Keeping the colour model fitted to the people, and saying where in each frame their skin can be."""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from engine.backends.cpu.color_table import odds_of
from engine.backends.protocol import ODDS_LEVELS, ODDS_UNITS, Guide
from engine.core.arrays import logistic
from engine.core.thumbnail import Thumbnail, dilate
from engine.core.workers import Workers
from engine.people.parts import Face, People
from engine.skin.fitting import Fit, fit_to_people
from engine.skin.zones import BESIDE, CORE, ODDS, draw_zones

REFIT_EVERY, LAG = 60, 4  # frames between fits when nothing calls for one, and that a fit runs beside the others
DRIFT, JUMP = 0.1, 0.4  # share of faces and hands that the model has come to miss, for a fit soon and at once
MARGIN = 2.0  # log-odds
LINGER = 30  # frames for which skin stays after the networks have lost its owner
RULED_OUT = -20.0
THICKNESS = 3  # depth steps behind its skin at which a cell shows something else
NO_COLOR = np.zeros(ODDS_LEVELS**3, np.int8)
AROUND = np.ones((3, 3), np.uint8)


class SkinAdapter:
    """Work is scheduled by frame count and content, so that runs repeat."""

    def __init__(self, threshold: float, workers: Workers) -> None:
        self._least_odds, self._workers = math.log(threshold / (1 - threshold)), workers
        self.fit: Fit | None = None
        self._next: Callable[[], Fit] | None = None
        self._age, self._missed = 0, 0.0
        self._life = np.zeros((0, 0), np.uint8)  # frames for which each cell's skin may still stay

    def guide(self, thumbnail: Thumbnail, people: People) -> Guide:
        if people.is_new_scene or self._life.shape != thumbnail.shape:
            self.fit, self._next, self._life = None, None, np.zeros(thumbnail.shape, np.uint8)
        zones, roots = draw_zones(thumbnail, people)
        odds = self._fitted_odds(thumbnail, zones, [person.face for person in people.persons], roots)
        if odds is None or self.fit is None:
            return Guide(NO_COLOR, np.full(thumbnail.shape, -128, np.int16), thumbnail.depth, thumbnail.step)
        prior = cv2.LUT(zones, np.resize(ODDS - np.float32(self._least_odds), 256))
        skin = self._trace(thumbnail, roots, odds + prior > 0)
        prior[~(dilate(skin) | (zones >= BESIDE) & dilate(skin, 3))] = RULED_OUT
        farthest = thumbnail.depth
        if thumbnail.frame.depth is not None:
            farthest = cv2.dilate(thumbnail.depth * skin, AROUND, iterations=2)
            farthest += THICKNESS * thumbnail.depth_step(farthest) * (farthest > 0)
        return Guide(self.fit.odds, (ODDS_UNITS * prior).astype(np.int16), farthest, thumbnail.step)

    def _fitted_odds(
        self, thumbnail: Thumbnail, zones: np.ndarray, faces: list[Face], roots: np.ndarray
    ) -> np.ndarray | None:
        self._age += 1
        if self._next and self._age == LAG:
            self.fit, self._next, self._missed = self._next(), None, 1.0
        core, refit = (
            zones == CORE,
            partial(fit_to_people, thumbnail, zones, faces, roots, (self._life > 0) & (self._life < LINGER)),
        )
        odds = _cell_odds(self.fit, thumbnail) if self.fit else None
        if not core.any():
            return odds
        missed = 1.0 if odds is None else _share_missed(odds[core])
        self._missed = min(self._missed, missed)
        if odds is None or missed > self._missed + JUMP:
            self.fit, self._next, self._age = refit(), None, LAG
            odds = _cell_odds(self.fit, thumbnail)
            self._missed = _share_missed(odds[core])
        elif self._next is None and (
            self._age >= REFIT_EVERY or (missed > self._missed + DRIFT and self._age > 3 * LAG)
        ):
            self._next, self._age = self._workers.start(refit), 0
        return odds

    def _trace(self, thumbnail: Thumbnail, roots: np.ndarray, likely: np.ndarray) -> np.ndarray:
        """The likely cells that lead to somebody, or did so a moment ago."""
        life = (roots & likely) * np.uint8(LINGER)
        thumbnail.flood(life, likely)
        rest = likely & (life == 0)
        lingering = (self._life - (self._life > 0)) * rest
        thumbnail.flood(lingering, rest)
        self._life = life | lingering
        return self._life > 0


def _cell_odds(fit: Fit, thumbnail: Thumbnail) -> np.ndarray:
    return odds_of(fit.odds, thumbnail.rgb) / np.float32(ODDS_UNITS)


def _share_missed(odds: np.ndarray) -> float:
    """As if they lay on a limb: skin there is lost well before that of faces and hands."""
    return float(logistic(MARGIN - odds).mean())

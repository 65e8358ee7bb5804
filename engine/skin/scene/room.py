"""Keeping the study of a scene up to date, and applying it to each frame."""

from collections.abc import Generator

import numpy as np

from engine.arrays import thinned
from engine.backends.protocol import MAJORITY, Scenery
from engine.background.model import BackgroundModel
from engine.frame import Frame
from engine.skin.model import SkinModel
from engine.skin.scene.cues import grown
from engine.skin.scene.evidence import Motion
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.light import relit
from engine.skin.scene.study import Study, study
from engine.skin.scene.surfaces import THICKNESS, THICKNESS_GROWTH, thickness

REFRESH_EVERY = 600  # frames, when nothing calls for it sooner
SOONEST, LATEST = 4, 120  # frames before motion starts a study; the wait doubles with each such study
MOTION = 0.005  # of the picture
CLEARLY_SKIN = 0.85
LIGHT_CHANGE, LIGHT_JUMP = 1.15, 1.3  # ratios in any channel since the last study
SLACK = 1.5  # times a plane's thickness


class Room:
    """Studies are scheduled by frame count, so that runs repeat."""

    def __init__(self, fixed: SkinModel) -> None:
        self._fixed = fixed
        self._kind: object = None

    @property
    def model(self) -> SkinModel:
        return self._study.model

    def observe(self, frame: Frame) -> Scenery | None:
        """Take in a frame, and say where its scenery is. `model` is then the one to use for it."""
        glimpse, kind = Glimpse(frame), (frame.color.shape, frame.depth is None, frame.camera)
        moving = self._find_motion(glimpse) if kind == self._kind else None
        if moving is None:  # another scene
            self._kind, self._step, self._wait = None, glimpse.step, SOONEST
            self._background = BackgroundModel(backend="cpu")
            self._held = moving = np.zeros(glimpse.shape, bool)
            self._background.subtract(Frame(glimpse.smoothed, mask=self._held))
            self._begin(glimpse, Motion(moving, moving, moving))
            self._advance(at_once=True)
            self._kind = kind
        else:
            self._age += 1
            gains = self._background.light.gains / self._gains
            light = max(gains.max(), 1 / gains.min())
            if light > LIGHT_JUMP or (self._steps is None and self._is_due(glimpse, light, moving)):
                # Skin that was passing through at the last study has left its cells.
                then = self._study.motion
                self._begin(glimpse, Motion(moving, then.alive & ~then.moving, then.furniture))
            self._advance(at_once=light > LIGHT_JUMP)
        return self._scenery(glimpse, moving)

    def hold(self, mask: np.ndarray) -> None:
        """Keep the observed frame's skin out of the background, however long it rests."""
        self._held = grown(thinned(mask, self._step), 2)

    def _find_motion(self, glimpse: Glimpse) -> np.ndarray | None:
        """None after a cut."""
        pixels = self._background.subtract(Frame(glimpse.smoothed, mask=self._held))
        pixels.vote(MAJORITY)
        return None if self._background.scene_changed else pixels.mask()

    def _is_due(self, glimpse: Glimpse, light: float, moving: np.ndarray) -> bool:
        if light > LIGHT_CHANGE or self._age >= REFRESH_EVERY:
            return True
        if self._age < self._wait or self._age % SOONEST or np.count_nonzero(moving) < MOTION * moving.size:
            return False
        if self._study.motion.alive.any() and not self._misses_skin(glimpse, moving):
            return False
        self._wait = min(2 * self._wait, LATEST)
        return True

    def _misses_skin(self, glimpse: Glimpse, moving: np.ndarray) -> bool:
        """Does something move that is clearly skin to the fixed model, but not to ours? It may be a newcomer."""
        colors = glimpse.rgb[moving][::8]
        clear = self._fixed.probability_of(relit(colors, self._study.gains)) > CLEARLY_SKIN
        return bool(8 * np.count_nonzero(self.model.probability_of(colors[clear]) < 0.5) > 2 * MOTION * moving.size)

    def _begin(self, glimpse: Glimpse, motion: Motion) -> None:
        self._steps: Generator[None, None, Study] | None = study(glimpse, self._fixed, motion)
        self._age, self._gains, self._studied_depth = 0, self._background.light.gains.copy(), glimpse.depth

    def _advance(self, at_once: bool) -> None:
        try:
            while self._steps is not None:
                next(self._steps)
                if not at_once:
                    return
        except StopIteration as finished:
            self._study: Study = finished.value
            self._steps = None
            self._lookalikes = np.flatnonzero(self._study.lookalikes)
            self._their_depth = self._studied_depth.take(self._lookalikes)

    def _scenery(self, glimpse: Glimpse, moving: np.ndarray) -> Scenery | None:
        cells = self._study.surfaces
        if len(self._lookalikes):
            if glimpse.frame.depth is not None:  # a hand may have the very colour of what is behind it
                then, now = self._their_depth, glimpse.depth.take(self._lookalikes)
                moving = moving.copy()
                moving.flat[self._lookalikes[(now > 0) & (now < then - 3 * thickness(then))]] = True
            cells = cells.copy()
            cells.flat[self._lookalikes[~grown(moving).take(self._lookalikes)]] = -1
        elif not cells.any():
            return None
        return Scenery(cells, glimpse.step, SLACK * THICKNESS, SLACK * THICKNESS_GROWTH)

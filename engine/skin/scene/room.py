"""Keeping the study of a scene up to date, and applying it to each frame."""

from collections.abc import Generator

import numpy as np

from engine.arrays import thinned
from engine.backends.protocol import MAJORITY, Scenery
from engine.background.model import BackgroundModel
from engine.frame import Frame
from engine.jit import inlined, kernel
from engine.skin.model import SkinModel
from engine.skin.scene.cues import grown
from engine.skin.scene.evidence import Motion
from engine.skin.scene.glimpse import THICKNESS, THICKNESS_GROWTH, Glimpse
from engine.skin.scene.light import relit
from engine.skin.scene.study import Study, study

LOOK_EVERY = 4  # frames between updates of the background; those between are compared with the last
LEARNING_RATE = 0.002 * LOOK_EVERY
DIFFERENT = 30  # levels, summed over the channels
UPHEAVAL = 0.3  # share of the picture whose change calls for a look at once
REFRESH_EVERY = 600  # frames, when nothing calls for a study sooner
SOONEST, LATEST = 4, 120  # frames before motion starts a study; the wait doubles with each such study
MOTION = 0.005  # of the picture
CLEARLY_SKIN = 0.85
LIGHT_CHANGE, LIGHT_JUMP = 1.15, 1.3  # ratios in any channel since the last study
SLACK, IN_FRONT = 1.5, 3.0  # times a plane's thickness


class Room:
    """Work is scheduled by frame count, so that runs repeat."""

    def __init__(self, fixed: SkinModel) -> None:
        self._fixed = fixed
        self._kind: object = None
        self._faces: list[np.ndarray] = []
        self._age = 0  # frames since the last study began

    @property
    def model(self) -> SkinModel:
        return self._study.model

    def observe(self, glimpse: Glimpse) -> Scenery | None:
        """Take in a frame, and say where its scenery is. `model` is then the one to use for it."""
        frame = glimpse.frame
        kind = frame.color.shape, frame.depth is None, frame.camera
        self._age += 1
        if kind != self._kind:
            self._start(glimpse)
            self._kind = kind
        elif self._age % LOOK_EVERY == 0 or _share_changed(glimpse.smoothed, self._seen) > UPHEAVAL:
            self._look(glimpse)
        self._advance()
        cells = self._study.surfaces
        if len(self._lookalikes):
            then = self._seen, self._studied_depth, self._moving
            cells = _mark_unchanged(cells, self._lookalikes, glimpse.smoothed, glimpse.readings, *then)
        return Scenery(cells, glimpse.step, SLACK * THICKNESS, SLACK * THICKNESS_GROWTH) if self._has_scenery else None

    def take_faces(self) -> list[np.ndarray]:
        """The cells of each face that a study has found since the last call."""
        faces, self._faces = self._faces, []
        return faces

    def hold(self, mask: np.ndarray) -> None:
        """Keep the observed frame's skin out of the background, however long it rests."""
        if self._age % LOOK_EVERY in (0, LOOK_EVERY - 1):
            self._held = grown(thinned(mask, self._step), 2)

    def _start(self, glimpse: Glimpse) -> None:
        """A scene of which nothing is known."""
        self._step, self._wait, self._seen = glimpse.step, SOONEST, glimpse.smoothed
        self._held = self._moving = nothing = np.zeros(glimpse.shape, bool)
        self._background = BackgroundModel(rate=LEARNING_RATE, backend="cpu")
        self._background.subtract(Frame(self._seen, mask=nothing))
        self._begin(glimpse, Motion(nothing, nothing, nothing))
        self._advance(to_the_end=True)

    def _look(self, glimpse: Glimpse) -> None:
        pixels = self._background.subtract(Frame(glimpse.smoothed, mask=self._held))
        if self._background.scene_changed:
            self._start(glimpse)
            return
        pixels.vote(MAJORITY)
        self._seen, self._moving = glimpse.smoothed, pixels.mask()
        gains = self._background.light.gains / self._gains
        light = max(gains.max(), 1 / gains.min())
        if light > LIGHT_JUMP or (self._steps is None and self._is_due(glimpse, light)):
            then = self._study.motion  # skin that was passing through has left its cells since
            self._begin(glimpse, Motion(self._moving, then.alive & ~then.moving, then.furniture))
        if light > LIGHT_JUMP:
            self._advance(to_the_end=True)

    def _is_due(self, glimpse: Glimpse, light: float) -> bool:
        if light > LIGHT_CHANGE or self._age >= REFRESH_EVERY:
            return True
        if self._age < self._wait or np.count_nonzero(self._moving) < MOTION * self._moving.size:
            return False
        if self._study.motion.alive.any() and not self._misses_skin(glimpse):
            return False
        self._wait = min(2 * self._wait, LATEST)
        return True

    def _misses_skin(self, glimpse: Glimpse) -> bool:
        """Does something move that is clearly skin to the fixed model, but not to ours? It may be a newcomer."""
        colors = glimpse.rgb.reshape(-1, 3).take(np.flatnonzero(self._moving)[::8], axis=0)
        clear = self._fixed.probability_of(relit(colors, self._study.gains)) > CLEARLY_SKIN
        missed = 8 * np.count_nonzero(self.model.probability_of(colors[clear]) < 0.5)
        return bool(missed > 2 * MOTION * self._moving.size)

    def _begin(self, glimpse: Glimpse, motion: Motion) -> None:
        self._steps: Generator[None, None, Study] | None = study(glimpse, self._fixed, motion)
        self._age, self._gains, self._next_depth = 0, self._background.light.gains.copy(), glimpse.depth

    def _advance(self, to_the_end: bool = False) -> None:
        try:
            while self._steps is not None:
                next(self._steps)
                if not to_the_end:
                    return
        except StopIteration as finished:
            self._study: Study = finished.value
            self._faces = self._study.faces
            self._steps, self._studied_depth = None, self._next_depth
            self._lookalikes = np.argwhere(self._study.lookalikes).copy(order="C")
            self._has_scenery = len(self._lookalikes) > 0 or self._study.surfaces.any()


@inlined
def _differs(now: np.ndarray, then: np.ndarray, y: int, x: int) -> bool:
    gap = 0
    for channel in range(3):
        gap += abs(np.int16(now[y, x, channel]) - then[y, x, channel])
    return gap > DIFFERENT


@kernel
def _share_changed(now: np.ndarray, then: np.ndarray) -> float:
    changed, count = 0, 0
    for y in range(0, len(now), 5):
        for x in range(0, len(now[0]), 5):
            changed, count = changed + _differs(now, then, y, x), count + 1
    return changed / count


@kernel
def _mark_unchanged(
    surfaces: np.ndarray,
    lookalikes: np.ndarray,
    color: np.ndarray,
    depth: np.ndarray,
    seen_color: np.ndarray,
    studied_depth: np.ndarray,
    moving: np.ndarray,
) -> np.ndarray:
    """Scenery cells: the surfaces, and the lookalikes that nothing has come in front of or next to."""
    cells, (height, width) = surfaces.copy(), surfaces.shape
    for at in range(len(lookalikes)):
        cells[lookalikes[at, 0], lookalikes[at, 1]] = -1
    for at in range(len(lookalikes)):
        y, x = lookalikes[at, 0], lookalikes[at, 1]
        then = studied_depth[y, x]  # a hand may have the very colour of what is behind it
        nearer = 0 < depth[y, x] < then - IN_FRONT * (THICKNESS + THICKNESS_GROWTH * then * then)
        if moving[y, x] | nearer | _differs(color, seen_color, y, x):
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    cells[np.uint32(row), np.uint32(column)] = surfaces[np.uint32(row), np.uint32(column)]
    return cells

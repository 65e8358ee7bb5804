"""The mixture method's steps, for frames of one size."""

import cv2
import numpy as np

from engine.backends.protocol import MAJORITY, Pixels
from engine.background.alignment import find_edges, find_shift
from engine.background.grid import Grid, View, brightness_of
from engine.background.lighting import LightMeter, local_gains
from engine.background.mixture import MATCH, CellMixtures
from engine.background.regions import SQUARE, find_foreground, find_ghosts, pixel_limits
from engine.background.scene_change import scene_has_changed
from engine.background.shadows import find_shadows
from engine.core.jit import kernel
from engine.skin.model import SkinModel

BACKGROUND_RATE = 0.025  # where nothing is found
HIGH_RATE, HIGH_RATE_FRAMES = 0.3, 4  # after a change of scene
GHOST_RATE = 0.5  # the old background keeps half of the weight, in case it comes back
PRUNE_EVERY, RECENTER_EVERY, EDGES_EVERY, GHOSTS_EVERY = 50, 64, 16, 8  # frames


class Subtractor:
    def __init__(self, pixels: Pixels, height: int, width: int) -> None:
        self._grid = Grid(height, width)
        self._previous = view = self._grid.view(pixels)
        self._mixture, self._earlier, self._background = CellMixtures(view.colors), view.colors, view.brightness
        self._covered: np.ndarray = np.zeros(
            view.brightness.shape, np.uint8
        )  # by things and shadows, in the previous frame
        self._meter, self._frames, self._hurry = LightMeter(view.colors), 0, 0

    def apply(self, pixels: Pixels, rate: float, hold_skin: bool) -> None:
        """Make the mask of `pixels` its foreground, and learn from it."""
        view, means = self._aligned_view(pixels), self._mixture.means
        overall = self._meter.gains(view.colors, self._covered)
        distances = self._compare(view, overall)
        unmatched = distances > MATCH
        shadows = find_shadows(view.colors, means, unmatched)
        foreground = find_foreground(distances, shadows, view.brightness, self._background)
        pixels.subtract(self._grid.cells, means, pixel_limits(foreground, view.colors, means))
        pixels.rank_filter(MAJORITY)

        before, now = (overall * cv2.mean(self._previous.picture)[:3]).tolist(), cv2.mean(view.picture)[:3]
        if scene_has_changed(before, now, int(np.count_nonzero(foreground)) / foreground.size):
            self._hurry = HIGH_RATE_FRAMES
        self._frames, self._previous = self._frames + 1, view
        self._learn(view, foreground | (shadows & unmatched), rate, hold_skin)
        if self._frames % PRUNE_EVERY == 0:
            self._mixture.prune(rate)
        if self._frames % RECENTER_EVERY == 0:
            self._recenter(pixels)

    def _aligned_view(self, pixels: Pixels) -> View:
        if self._frames % EDGES_EVERY == 0:
            self._edges = find_edges(self._background)
        view = self._grid.view(pixels)
        has_moved = self._grid.follow(*find_shift(view.brightness, self._background, self._edges))
        return self._grid.view(pixels) if has_moved else view

    def _compare(self, view: View, overall: np.ndarray) -> np.ndarray:
        """Bring the background into the frame's light, and return each cell's squared sigmas from it."""
        mixture = self._mixture
        gains = local_gains(
            view.colors, self._previous.colors, mixture.means, mixture.variances, self._covered, overall
        )
        distances = mixture.compare(view.colors, gains)
        for strip in self._grid.out_of_view():
            distances[strip] = 0
        self._background = brightness_of(mixture.means)
        return distances

    def _learn(self, view: View, changed: np.ndarray, rate: float, hold_skin: bool) -> None:
        if self._hurry:
            self._hurry, self._covered = self._hurry - 1, np.zeros_like(changed)
            rates = np.full(changed.shape, max(rate, HIGH_RATE), np.float32)
        else:
            self._covered = cv2.dilate(changed, SQUARE)
            skin = SkinModel.default().classify(view.picture) if hold_skin else np.zeros(changed.shape, bool)
            # The first frames all weigh the same, so that the variances are soon right.
            in_view = float(max(rate, BACKGROUND_RATE, 1 / (self._frames + 1)))
            rates = _choose_rates(self._covered.ravel(), skin.ravel(), in_view, float(rate)).reshape(changed.shape)
        if self._frames % GHOSTS_EVERY == 0:
            rates[find_ghosts(changed, view.colors, self._earlier, self._mixture.means)] = GHOST_RATE
            self._earlier = view.colors
        for strip in self._grid.out_of_view():
            rates[strip] = 0
        self._mixture.learn(view.colors, rates)

    def _recenter(self, pixels: Pixels) -> None:
        """A camera that was nudged for good would leave a strip of the frame without cells."""
        shift = self._grid.recenter()
        if any(shift):
            self._previous = view = self._grid.view(pixels)
            self._mixture.move(shift, view.colors)
            self._earlier, self._background = view.colors, brightness_of(self._mixture.means)
            self._meter, self._covered = LightMeter(view.colors), np.roll(self._covered, shift, (0, 1))


@kernel
def _choose_rates(covered: np.ndarray, skin: np.ndarray, in_view: float, under_cover: float) -> np.ndarray:
    rates = np.empty(len(covered), np.float32)
    for cell in range(len(covered)):
        slow = np.float32(0) if skin[cell] else np.float32(under_cover)
        rates[cell] = slow if covered[cell] else np.float32(in_view)
    return rates

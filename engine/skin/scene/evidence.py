"""Putting the cues together."""

from dataclasses import dataclass

import numpy as np

from engine.skin.scene import cues
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.spread import Spreader
from engine.skin.scene.surfaces import label_surfaces, totals

SURE, CONFIDENT = 6.0, 1.5  # log-odds
CAUTION = -1.3  # most of a room is not skin
MOVING_SKIN = 0.003  # of the picture
ALIVE = 0.05  # share of a piece that must have moved


@dataclass(frozen=True)
class Motion:
    """What has been seen of the scene over time. Each is (h, w) bool."""

    moving: np.ndarray  # unlike the background
    alive: np.ndarray  # skin that has moved
    furniture: np.ndarray  # skin-coloured background, also where something now hides it


class Evidence:
    """`bias` says where skin cannot be. `doubt` only steers the fit, so colour can overrule it. Both are log-odds."""

    def __init__(self, glimpse: Glimpse, odds: np.ndarray, faces: np.ndarray, spread: Spreader, motion: Motion) -> None:
        self._glimpse, self._odds, self._likely, self._faces = glimpse, odds, odds > 0, faces
        self.bias, self.doubt = np.zeros(glimpse.shape), np.full(glimpse.shape, CAUTION)
        self._unsettled = self._likely & (motion.moving | ~motion.furniture)
        self._pieces = label_surfaces(glimpse, self._unsettled, spread.joins)
        moved = self._unsettled & (motion.moving | motion.alive)
        alive = totals(self._pieces, moved) > ALIVE * totals(self._pieces, self._unsettled)
        self.motion = Motion(motion.moving, alive & (moved.mean() > MOVING_SKIN), motion.furniture)
        self._sure = faces | (self.motion.alive & (odds > CONFIDENT))
        self._shaped = np.zeros_like(faces)

    def weigh_depth(self, on_plane: np.ndarray, planes: np.ndarray) -> np.ndarray:
        """Returns the depth of the surfaces that are scenery, or 0."""
        glimpse, likely, sure = self._glimpse, self._likely, self._sure
        bodies = cues.find_bodies(glimpse, likely & ~on_plane)
        if not bodies.any():  # a hand that lies flat on a table is all there is to find
            bodies = cues.find_bodies(glimpse, self._odds > CONFIDENT, cues.LARGEST_LIMB)
            planes = np.where(cues.grown(bodies, 3), 0, planes)
        boards = cues.find_boards(glimpse, bodies, sure)
        bodies &= ~boards
        behind = cues.far_behind(glimpse, bodies & sure if (bodies & sure).any() else bodies) * ~sure
        near = bodies & (behind == 0)
        self.bias += cues.RULED_OUT * ((on_plane | boards) & ~cues.grown(bodies)) + behind
        self.bias += cues.wrong_size(glimpse, likely & ~sure, bodies) + cues.out_of_sight(glimpse, likely, near) * ~sure
        self.doubt += cues.unmeasured(glimpse, near) * ~sure
        self._shaped = near & (self._odds > CONFIDENT)
        return np.where(boards, glimpse.depth, planes)

    def weigh_picture(self) -> None:
        """The cues that stand in for depth."""
        moving, alive, furniture = self.motion.moving, self.motion.alive, self.motion.furniture
        if alive.any():
            living = alive | (self._unsettled & (totals(self._pieces, self._faces) > 0))
            furniture = furniture | (cues.left_behind(self._glimpse, self._pieces, self._unsettled, living) & ~moving)
        self.motion = Motion(moving, alive, furniture)
        self.bias += cues.RULED_OUT * (furniture & ~moving)
        if not self._faces.any():
            self.doubt += cues.on_the_border(self._glimpse, self._likely) * ~(alive & moving)

    def total(self, first: bool) -> np.ndarray:
        """Beside a face, the rest must earn its place: by a body's shape or motion, or later by that face's colours."""
        elsewhere = self._faces.any() & ~self._sure & ~self._shaped
        beside_faces = np.where(self._faces & self._likely, SURE, (cues.STRONG * first - 1) * elsewhere)
        return self.bias + self.doubt + beside_faces

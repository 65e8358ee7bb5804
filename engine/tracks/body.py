"""What is remembered of one track from frame to frame."""

import math

import numpy as np

from engine.tracks.shapes import Shape
from engine.tracks.track import FACE, HIDDEN, OTHER, OUT_OF_VIEW, SEEN, TOUCHING

COASTING = 20  # frames for which a lost shape is still looked for along its way
DRAG = 0.92  # of its velocity, kept in each of them
WHOLE, SHRUNKEN = 0.93, 0.72  # of its usual radius
LEARNING, SLOW_LEARNING = 0.25, 0.005  # of the usual radius, a frame
COVERED_SHARE, CROWDED = 0.08, 0.05  # of the outline; of the ring around the palm
WIDEST = 2.5  # times the radius of a palm that is seen edge-on
STIFF_FACE = 4.0
VISIBLE = 0.3  # of its cells
SMALLEST_PALM, LONGEST_HAND = 0.024, 0.2  # metres of radius and length; what is within both is fingers
HAND_LENGTH = 4.5  # in the palm's radii


class Body:
    """Places are a column and row in cells, and a depth in metres or 0."""

    def __init__(self, number: int) -> None:
        self.id, self.label, self.state = number, OTHER, SEEN
        self.shape: Shape | None = None  # in this frame
        self.template = np.empty((0, 3), np.float32)  # its cells when it was last seen whole
        self.anchor = self.place = (-1e6, -1e6, 0.0)  # its palm then, and now
        self.shift = self.velocity = (0.0, 0.0, 0.0)  # of the template since then, and in one frame
        self.radius = self.usual = 0.0  # in cells, then; and times depth, on average
        self.widest = 0.0  # the greatest recent `usual`
        self.bulk = 0  # the most cells that it has had
        self.missed = 0  # frames without cells
        self.side = self.side_weight = self.faceness = 0.0

    @property
    def is_sought(self) -> bool:
        return self.missed <= COASTING and len(self.template) > 0

    @property
    def is_partial(self) -> bool:
        return self.shape is None or self.shape.cells is not self.template

    @property
    def stiffness(self) -> float:
        return STIFF_FACE if self.label == FACE and self.is_partial else 1.0

    @property
    def expected_palm(self) -> tuple[float, float, float]:
        return self.place[0], self.place[1], min(self.widest / (self.place[2] or 1), WIDEST * self.radius)

    def expected_shift(self, frames: float) -> tuple[float, float, float]:
        (x, y, z), (dx, dy, dz) = self.shift, self.velocity
        return x + frames * dx, y + frames * dy, z + frames * dz

    def move(self, shift: tuple[float, float, float], frames: float) -> None:
        (x, y, z), (was_x, was_y, was_z), (dx, dy, dz) = shift, self.shift, self.velocity
        new = 0.7 / frames if self.label != FACE else 0.0  # a face must not be carried off by a hand that passes
        self.velocity = 0.3 * dx + new * (x - was_x), 0.3 * dy + new * (y - was_y), 0.3 * dz + new * (z - was_z)
        self.shift, self.place = shift, (self.anchor[0] + x, self.anchor[1] + y, self.anchor[2] and self.anchor[2] + z)

    def lose(self, grid: tuple[int, ...]) -> None:
        if self.state != OUT_OF_VIEW and self.is_sought:
            (x, y, _), margin = self.place, self.radius + math.hypot(*self.velocity[:2])
            self.state = HIDDEN if margin < x < grid[1] - margin and margin < y < grid[0] - margin else OUT_OF_VIEW
        self.shape, self.missed = None, self.missed + 1
        self.velocity = DRAG * self.velocity[0], DRAG * self.velocity[1], DRAG * self.velocity[2]

    def see(self, shape: Shape, is_shared: bool, touches: bool, grid: tuple[int, ...], cell: float) -> None:
        """`is_shared`: its cells were cut from a blob that others have too."""
        self.shape, self.missed, self.bulk = shape, 0, max(self.bulk, len(shape.cells))
        self.state = TOUCHING if is_shared or touches else SEEN
        size = shape.radius * (shape.z or 1)
        share = size / (self.usual or size) if bool(shape.z) == bool(self.anchor[2]) else 1.0
        is_known = self.label != OTHER and len(self.template) > 0
        is_whole = not is_known or not (is_shared or _is_cut_into(shape, share))
        if self.label == FACE:
            if not is_whole and len(shape.cells) < VISIBLE * len(self.template):
                self.state = HIDDEN
        elif self.label != OTHER and self._is_leaving(shape, share, grid, cell):
            self.state = OUT_OF_VIEW
        elif not is_whole:
            is_outlined = shape.free > shape.radius and len(shape.cells) > VISIBLE * len(self.template)
            self.state = TOUCHING if is_shared and is_outlined else HIDDEN

        if self.state != OUT_OF_VIEW and is_whole:
            self.usual = size if share == 1 else self.usual + LEARNING * (size - self.usual)
        elif self.state != OUT_OF_VIEW:  # a hand that holds something must not stay hidden for ever
            is_settled = not (is_shared or shape.is_behind_skin) and math.hypot(*self.velocity[:2]) < self.radius / 2
            self.usual += (LEARNING if is_settled else SLOW_LEARNING) * (size - self.usual)

        self.widest = max(self.usual, (1 - SLOW_LEARNING) * self.widest) * (self.label != OTHER)
        place = shape.x, shape.y, shape.z
        if not is_known or (is_whole and not shape.is_behind_skin):
            self.template, self.shift, self.radius = shape.cells, (0.0, 0.0, 0.0), shape.radius
            self.anchor = self.place = place
        elif share > WHOLE and (is_whole or math.dist(place[:2], self.place[:2]) < self.radius / 3):
            self.place = place  # otherwise, the place of the template as a whole is the better guide

    def _is_leaving(self, shape: Shape, share: float, grid: tuple[int, ...], cell: float) -> bool:
        """Does the picture's edge cut the palm, or leave only fingers?"""
        if not shape.on_edge:
            return False
        if min(shape.x + 1, shape.y + 1, grid[1] - shape.x, grid[0] - shape.y) < shape.radius + 1:
            return True
        length, metres = math.hypot(shape.along_x, shape.along_y), shape.z * cell
        if metres:
            return shape.radius * metres < SMALLEST_PALM and length * metres < LONGEST_HAND
        return share < SHRUNKEN and length * share < HAND_LENGTH * shape.radius

    def restart(self) -> None:
        """It has turned up away from where it was sought."""
        self.template, self.velocity = self.template[:0], (0.0, 0.0, 0.0)


def _is_cut_into(shape: Shape, share: float) -> bool:
    """Is something before its widest place? `share` is its radius over the usual one."""
    if shape.crowding > CROWDED and share < (WHOLE if shape.is_behind_skin else (WHOLE + SHRUNKEN) / 2):
        return True
    return share < SHRUNKEN and shape.covered > COVERED_SHARE * (shape.free + shape.covered)

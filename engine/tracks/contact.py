"""Which faces and hands touch: they adjoin in the image or, with depth, come within 2 cm."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from engine.core.thumbnail import Thumbnail, dilate
from engine.people.landmarks import PALM
from engine.people.outlines import draw_face, draw_hand
from engine.people.parts import Face, Hand
from engine.tracks.hand_model import BALL_RADII, BALLS

CONTACT = 0.02  # metres
NOSE, EARS = 0.05, 0.12  # metres before and behind the middle of a face
FITTED, UNFITTED = 0.03, 0.06  # metres from a hand's balls within which its true skin lies
UNDER_THE_PALM = 0.012  # metres from its skin to its bones


class Solid(NamedTuple):
    """A union of balls, in metres."""

    centres: np.ndarray
    radii: np.ndarray
    doubt: float = 0.0  # how far outside the balls the true skin may lie

    def gaps_to(self, points: np.ndarray) -> np.ndarray:
        """(P,) signed distances from the points to the solid's surface."""
        squares = (
            np.square(points).sum(axis=1)[:, None] - 2 * points @ self.centres.T + np.square(self.centres).sum(axis=1)
        )
        return (np.sqrt(squares.clip(0)) - self.radii).min(axis=1, initial=np.inf)


def adjoining(thumbnail: Thumbnail, owners: np.ndarray, cores: np.ndarray) -> set[int]:
    """The owners of neighbouring cells that are near their parts' own shapes, with no step in depth between them."""
    near, found = owners * dilate(cores > 0, 2), set()
    for one, other in ((np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])):
        meeting = (near[one] != near[other]) & (near[one] > 0) & (near[other] > 0)
        if meeting.any():
            close = np.abs(thumbnail.depth[one][meeting] - thumbnail.depth[other][meeting]) < CONTACT
            found |= {*near[one][meeting][close].tolist(), *near[other][meeting][close].tolist()}
    return found


def solid_hand(thumbnail: Thumbnail, hand: Hand, depth: float, joints: np.ndarray | None) -> Solid:
    """The hand as balls. Without fitted joints, the network's last shape is set at the palm's depth."""
    doubt = UNFITTED if joints is None else FITTED
    if joints is None:
        assert thumbnail.frame.camera is not None
        relief = np.zeros(21) if hand.last_shape is None else hand.last_shape[:, 2] - hand.last_shape[PALM, 2].mean()
        joints = thumbnail.frame.camera.unproject(hand.joints[:, 0], hand.joints[:, 1], depth + UNDER_THE_PALM + relief)
    return Solid(BALLS @ joints, BALL_RADII, doubt)


def solid_face(thumbnail: Thumbnail, face: Face, depth: float, hands: Sequence[Hand]) -> Solid:
    """The face as its depth readings in 3-D, leaving out those under a hand."""
    assert thumbnail.frame.camera is not None
    cells = np.zeros(thumbnail.shape, np.uint8)
    draw_face(thumbnail, cells, face, 1.1, 1)
    for hand in hands:
        draw_hand(thumbnail, cells, hand, 0.3, 0)
    rows, columns = np.nonzero(cells & (thumbnail.depth > max(depth - NOSE, 0)) & (thumbnail.depth < depth + EARS))
    u, v = thumbnail.to_pixels(columns), thumbnail.to_pixels(rows)
    points = thumbnail.frame.camera.unproject(u, v, thumbnail.depth[rows, columns])
    return Solid(points, np.zeros(len(points)))


def in_contact(solids: dict[int, Solid]) -> set[int]:
    found = set()
    for (key, one), (other_key, other) in combinations(solids.items(), 2):
        if (one.gaps_to(other.centres) - other.radii).min(initial=np.inf) < CONTACT:
            found |= {key, other_key}
    return found

"""Pieces of the mask that are neither a face's nor a hand's."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people import landmarks as joint
from engine.people.outlines import draw_face
from engine.people.parts import LEFT, RIGHT, Person
from engine.tracks.track import OTHER, SEEN, Track

SMALLEST, SMALLEST_AREA = 16, 0.003  # cells and square metres of a piece that gets a track
MOST = 12
ELSEWHERE, TRUNK, FIRST_LIMB = 0, 1, 2  # then each person's two arms and two legs
LIMB_WIDTH, SLEEVE = 1.2, 0.5  # face widths, and the share of the upper arm or thigh that goes with the trunk


class OtherPieces:
    """Tracks pieces: one on a known limb has the limb's id, any other that of the last piece it overlaps most."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._last: np.ndarray | None = None  # the id of each cell, or -1
        self._of_limbs: dict[tuple[int, int], int] = {}

    def follow(
        self, thumbnail: Thumbnail, free: np.ndarray, persons: Sequence[Person], hands: Collection[tuple]
    ) -> list[tuple[Track, np.ndarray]]:
        """Each track among the `free` cells, with its cells. `hands` holds the (person, side) of tracked hands."""
        earlier, self._last = self._last, None
        numbers = {person.number for person in persons}
        self._of_limbs = {limb: own for limb, own in self._of_limbs.items() if limb[0] in numbers}
        if not (pieces := _pieces(thumbnail, free)):
            return []
        places, self._last = _places(thumbnail, persons), np.full(free.shape, -1)
        found: dict[int, np.ndarray] = {}
        for cells in pieces:
            place = int(np.bincount(places[cells]).argmax())
            if place == ELSEWHERE:
                under = earlier[cells] if earlier is not None and earlier.shape == cells.shape else np.empty(0, int)
                before, votes = np.unique(under[under >= 0], return_counts=True)
                heirs = [own for own in before[np.argsort(-votes, kind="stable")].tolist() if own not in found]
                self._last[cells] = own = heirs[0] if heirs else next(self._ids)
                found[own] = cells
            elif place != TRUNK:  # a piece on the trunk is a shirt or hair
                at, kind = divmod(place - FIRST_LIMB, 4)
                if (limb := (persons[at].number, kind)) not in hands:  # otherwise it is only a tracked hand's elbow
                    own = self._of_limbs[limb] = self._of_limbs[limb] if limb in self._of_limbs else next(self._ids)
                    found[own] = found.get(own, cells) | cells
        return [(_track(own, thumbnail, cells), cells) for own, cells in found.items()]


def _pieces(thumbnail: Thumbnail, free: np.ndarray) -> list[np.ndarray]:
    """A mask for each connected component that is large enough, largest first."""
    if np.count_nonzero(free) < SMALLEST:
        return []
    _, labels, facts, _ = cv2.connectedComponentsWithStats(free.view(np.uint8))
    sizes = facts[1:, cv2.CC_STAT_AREA]
    pieces = (labels == 1 + at for at in np.argsort(-sizes, kind="stable")[:MOST] if sizes[at] >= SMALLEST)
    return [
        cells
        for cells in pieces
        if not 0 < np.count_nonzero(cells) * (_depth(thumbnail, cells) * thumbnail.cell_side) ** 2 < SMALLEST_AREA
    ]


def _places(thumbnail: Thumbnail, persons: Sequence[Person]) -> np.ndarray:
    places = np.full(thumbnail.shape, ELSEWHERE, np.uint8)
    bodies = [(at, person.face, person.body) for at, person in enumerate(persons) if person.body]
    for _, face, body in bodies:
        places[body.silhouette_in(thumbnail.from_pixels, thumbnail.shape[::-1]) > 0] = TRUNK
        draw_face(thumbnail, places, face, 1.8, TRUNK)
    arms, legs = np.transpose([joint.SHOULDERS, joint.ELBOWS, joint.WRISTS, joint.INDEX_KNUCKLES]), joint.LEGS
    for (at, face, body), (kind, limb) in product(bodies, enumerate([arms[LEFT], arms[RIGHT], *legs])):
        line = body.joints[limb]
        line[0] += SLEEVE * (line[1] - line[0])
        thumbnail.draw_line(places, line, LIMB_WIDTH * face.width, FIRST_LIMB + 4 * at + kind)
    return places


def _depth(thumbnail: Thumbnail, cells: np.ndarray) -> float:
    readings = np.sort(thumbnail.depth[cells & (thumbnail.depth > 0)])
    return float(readings[len(readings) // 2]) if len(readings) else 0.0


def _track(own: int, thumbnail: Thumbnail, cells: np.ndarray) -> Track:
    centre = thumbnail.to_pixels(np.argwhere(cells).mean(axis=0)[::-1])
    return Track(own, OTHER, SEEN, *thumbnail.place(centre, _depth(thumbnail, cells)))

"""From the people in a frame and its mask to tracks."""

from collections.abc import Hashable
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from engine.core.arrays import subsample
from engine.core.radii import radii_of
from engine.core.thumbnail import Thumbnail, dilate
from engine.people.crops import length
from engine.people.landmarks import WRIST
from engine.people.outlines import draw_face, draw_hand, surface_depth
from engine.people.parts import Hand, People, Person, circle_of, is_inside
from engine.tracks.contact import Solid, adjoining, in_contact, solid_face, solid_hand
from engine.tracks.limbs import Limbs
from engine.tracks.pieces import OtherPieces
from engine.tracks.track import FACE, HAND, HIDDEN, LEFT_HAND, OUT_OF_VIEW, RIGHT_HAND, SEEN, TOUCHING, Track
from engine.tracks.track_ids import LastSeen, TrackIds

THICKNESS, PALM_THICKNESS = 0.1, 0.04  # metres to either side of a part's middle
IN_FRONT = 0.06  # metres by which a part's depth must jump for something else to have come before it
FACE_SCALE, HAND_STROKE = (
    0.9,
    0.18,
)  # of a drawn part: the face oval's scale, and a bone's width in hand sizes
COVERED = 0.9  # share of a face
BARE = 0.35  # share of a hand that must be skin, if the hand network has not just seen it
FEWEST_CELLS = 4  # along a palm whose outline is worth measuring
PALM_REACH, PALM_RADII = 0.5, (0.25, 0.75)  # hand sizes: from the joints' middle, and of a circle that is a palm
PALM_RADIUS, TOWARD_WRIST = 0.5, 0.32  # hand sizes; and share of the way to the wrist at which a cut-off palm is widest
BAND = 0.65  # places with this share of the greatest width are averaged


class TrackMap(NamedTuple):
    """One frame's tracks, and where on the picture each is."""

    tracks: list[Track]
    owners: np.ndarray  # (h, w) uint8: 1 + the index into `ids` of each cell, or 0
    ids: list[int]
    step: int  # pixels to a cell
    circles: dict[int, tuple[np.ndarray, float]]  # by id, the centre and radius in pixels that hold a face or hand
    solids: dict[int, Solid]  # by id, the hands that have a depth
    joined: set[int]  # ids of the tracks whose skin adjoins another track's

    def pixels_of(self, track: int, shape: tuple[int, ...]) -> np.ndarray:
        """(H, W) bool: the track's cells, plus unowned neighbours, into which thin fingers reach."""
        own = self.owners == 1 + self.ids.index(track)
        own |= dilate(own, 2) & (self.owners == 0)
        pixels = own.repeat(self.step, axis=1).repeat(self.step, axis=0)
        return np.pad(pixels, [(0, side - filled) for side, filled in zip(shape, pixels.shape, strict=True)], "edge")


class _Part(NamedTuple):
    key: Hashable
    label: str
    person: int | None
    confidence: float
    centre: np.ndarray
    size: float
    depth: float  # 0 if unknown
    cells: np.ndarray  # (h, w) bool
    source: Person | Hand


class Tracker:
    def __init__(self, mirrored: bool, has_joints: bool, has_others: bool = True) -> None:
        self._has_others = has_others
        self._sides, ids = (RIGHT_HAND, LEFT_HAND) if mirrored else (LEFT_HAND, RIGHT_HAND), count()
        self._ids, self._pieces = TrackIds(ids), OtherPieces(ids)
        self._keys: dict[int, Hashable] = {}
        self._limbs = Limbs(mirrored, has_joints)

    def measure(self, thumbnail: Thumbnail, people: People, mask: np.ndarray | None) -> TrackMap:
        """The frame's tracks. Without depth, `mask` may be None, and the parts' outlines stand in for the skin."""
        skin = _outlines(thumbnail, people) if mask is None else subsample(mask, thumbnail.step)
        picture = thumbnail.frame.color
        parts, cores, owners = self._divide(thumbnail, people, skin)
        present, tracks = {part.key for part in parts}, []
        for number, part in enumerate(parts, 1):
            own = self._ids.id_of(part.key, part.label, part.centre, present)
            is_in_view = is_inside(part.centre, picture) or _is_confirmed(part.source)
            is_shown = is_in_view and not self._is_covered(part, parts, cores, number)
            lost = HIDDEN if is_inside(part.centre, picture, -0.6 * part.size) else OUT_OF_VIEW
            track, last = Track(own, part.label, lost, None, None, part.person), self._ids.recall(part.key)
            self._ids.note(part.key, LastSeen(track, part.centre, last.depth if last and not is_shown else part.depth))
            if is_shown:
                place = thumbnail.place(part.centre, part.depth)
                track = Track(own, part.label, SEEN, *place, part.person, part.confidence)
            tracks.append(track)
        tracks = self._limbs.add_to(tracks, [part.source for part in parts], thumbnail, mask, people.time)
        joined = {tracks[number - 1].id for number in adjoining(thumbnail, owners, cores)}
        solids = self._solids(thumbnail, parts, tracks)
        touching = in_contact(solids) if thumbnail.cell_side else joined
        tracks = [one._replace(state=TOUCHING) if one.pixel and one.id in touching else one for one in tracks]
        solids = {track.id: solids[track.id] for track in tracks if track.label != FACE and track.id in solids}
        circles = {track.id: circle_of(part.source) for track, part in zip(tracks, parts, strict=True)}
        hands = {(part.person, part.source.side) for part in parts if isinstance(part.source, Hand)}
        free = skin & (owners == 0)
        for track, cells in self._pieces.follow(thumbnail, free, people.persons, hands) if self._has_others else ():
            tracks.append(track)
            owners[cells] = len(tracks)
        self._keys = {hand.id: self._keys[hand.id] for hand in people.hands if not hand.is_guess}
        ids = [track.id for track in tracks]
        tracks = sorted([*tracks, *self._ids.lost_tracks(present)], key=lambda track: track.id)
        self._limbs.keep_only({track.id for track in tracks})
        return TrackMap(tracks, owners, ids, thumbnail.step, circles, solids, joined)

    def _solids(self, thumbnail: Thumbnail, parts: list[_Part], tracks: list[Track]) -> dict[int, Solid]:
        """Solids for contact tests, by track id. A face gets one only if a hand is near it, even one that hides it."""
        hands = [
            (part.source, track) for part, track in zip(parts, tracks, strict=True) if isinstance(part.source, Hand)
        ]
        solids = {
            track.id: solid_hand(thumbnail, hand, track.position[2], track.joints)
            for hand, track in hands
            if track.position
        }
        for part, track in zip(parts, tracks, strict=True):
            if isinstance(part.source, Person) and (last := self._ids.recall(part.key)) and last.depth:
                near = [hand for hand, _ in hands if length(hand.palm - part.centre) < part.size + 2 * hand.size]
                if near:
                    solids[track.id] = solid_face(thumbnail, part.source.face, last.depth, near)
        return solids

    def _divide(
        self, thumbnail: Thumbnail, people: People, skin: np.ndarray
    ) -> tuple[list[_Part], np.ndarray, np.ndarray]:
        """The parts, and two maps of their 1-based numbers: their drawn shapes, and those flooded over the skin."""
        parts: list[_Part] = []
        cores = np.zeros(thumbnail.shape, np.uint8)

        def take(part: _Part, *maps: np.ndarray) -> None:
            parts.append(part)
            own = part.cells & skin & _near(thumbnail.depth, part.depth, THICKNESS)
            for each in maps:
                each[own] = len(parts)

        def is_bare(part: _Part, taken: np.ndarray) -> bool:
            return bool(np.count_nonzero(part.cells & skin & (taken == 0)) > BARE * np.count_nonzero(part.cells))

        for person in people.persons:  # first, since hands lie in front of faces
            take(_face_part(thumbnail, person, skin), cores)
        for hand in sorted(people.hands, key=lambda hand: hand.is_missed):
            if not hand.is_guess:
                part = self._hand_part(thumbnail, hand, skin)
                is_astray = (
                    part.depth and hand.depth and part.depth > hand.depth + 2 * THICKNESS
                )  # the reading is of the background
                if not is_astray and (not hand.is_missed or is_bare(part, cores)):
                    take(part, cores)
        thumbnail.flood(owners := cores.copy(), skin)
        # Without depth, hands that touch are one piece of skin, so only a face's piece rules a guess out.
        taken = owners if thumbnail.cell_side else cores | owners * (owners <= len(people.persons))
        for hand in people.hands:
            if hand.is_guess and is_bare(part := self._hand_part(thumbnail, hand, skin), taken):
                take(part, cores, owners)
                thumbnail.flood(owners, skin)
        return parts, cores, owners

    def _hand_part(self, thumbnail: Thumbnail, hand: Hand, skin: np.ndarray) -> _Part:
        cells = np.zeros(thumbnail.shape, np.uint8)
        draw_hand(thumbnail, cells, hand, HAND_STROKE, 1)
        label, person = HAND if hand.side is None else self._sides[hand.side], hand.person
        key: Hashable = hand.id if person is None else (person, label)
        if (last := self._keys.get(hand.id, key)) != key and hand.id in (last, key):
            self._ids.rename(last, key)
        self._keys[hand.id] = key
        centre = _middle_of_palm(thumbnail, hand, skin)
        depth = surface_depth(thumbnail, centre, 0.25 * hand.size, skin)
        if not (depth or is_inside(centre, thumbnail.frame.color)):  # palm out of view: use fingers
            depth = surface_depth(thumbnail, centre, hand.size, skin & cells.view(bool))
        return _Part(key, label, person, hand.confidence, centre, hand.size, depth, cells.view(bool), hand)

    def _is_covered(self, part: _Part, parts: list[_Part], cores: np.ndarray, number: int) -> bool:
        """Whether another part occludes this one and gives it a false depth, or almost none of a face shows."""
        last = self._ids.recall(part.key)
        if last and 0 < part.depth < last.depth - IN_FRONT:
            before = (other for other in parts if other is not part and abs(other.depth - part.depth) < IN_FRONT)
            if any((other.cells & part.cells).any() for other in before):
                return True
        under = cores[part.cells]
        return part.label == FACE and bool((under == number).sum() < min((under > 0).sum(), (1 - COVERED) * len(under)))


def _outlines(thumbnail: Thumbnail, people: People) -> np.ndarray:
    """A stand-in mask of face and hand shapes. Guessed hands are left out, since nothing confirms them."""
    cells = np.zeros(thumbnail.shape, np.uint8)
    for person in people.persons:
        draw_face(thumbnail, cells, person.face, FACE_SCALE, 1)
    for hand in people.hands:
        if not hand.is_guess:
            draw_hand(thumbnail, cells, hand, HAND_STROKE, 1)
    return cells.view(bool)


def _is_confirmed(part: Person | Hand) -> bool:
    return isinstance(part, Hand) and part.is_confirmed


def _near(readings: np.ndarray, depth: float, slack: float) -> np.ndarray | bool:
    return not depth or (np.abs(readings - depth) < slack) | (readings == 0)


def _face_part(thumbnail: Thumbnail, person: Person, skin: np.ndarray) -> _Part:
    cells, face = np.zeros(thumbnail.shape, np.uint8), person.face
    draw_face(thumbnail, cells, face, FACE_SCALE, 1)
    depth = surface_depth(thumbnail, face.centre, 0.45 * face.width, skin)
    key = person.number, FACE
    return _Part(key, FACE, person.number, person.confidence, face.centre, face.width, depth, cells.view(bool), person)


def _middle_of_palm(thumbnail: Thumbnail, hand: Hand, skin: np.ndarray) -> np.ndarray:
    """The centre of the widest part of the hand's depth outline, which is steadier than any joint."""
    usual = hand.palm + TOWARD_WRIST * (hand.joints[WRIST] - hand.palm)
    if thumbnail.cell_side and not is_inside(usual, thumbnail.frame.color, -PALM_RADIUS * hand.size):
        return usual  # an outline cut by the image's edge would bias the centre inward
    depth, size = surface_depth(thumbnail, hand.palm, 0.25 * hand.size, skin), hand.size / thumbnail.step
    if not depth or size < FEWEST_CELLS:
        return hand.palm
    window, distances = thumbnail.around(hand.palm, 1.2 * hand.size)
    outline = skin[window] & _near(thumbnail.depth[window], depth, PALM_THICKNESS)
    radii = radii_of(outline).clip(max=size)
    radii *= distances < PALM_REACH * size
    if not PALM_RADII[0] < radii.max() / size < PALM_RADII[1]:
        return hand.palm
    moments = cv2.moments((radii - BAND * radii.max()).clip(0))
    return thumbnail.to_pixels(
        np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (window[1].start, window[0].start)
    )

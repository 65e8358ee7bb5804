"""Finding the people and hands that are not yet followed. A search can run on any thread."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np

from engine.core.workers import Workers
from engine.people import landmarks as joint
from engine.people.crops import Crop, length
from engine.people.detectors import BODIES, FACES, PALMS, Detection, Detector
from engine.people.inference import Inference
from engine.people.landmarks import PRESENT, BodyPose, HandPose
from engine.people.parts import LEFT, RIGHT, Face, Person, gap_to_arm, is_inside, is_same_hand, palm_of, size_of

CONVINCING = 0.85  # presence score needed without supporting evidence
SURE = 0.7  # detector score that counts as supporting evidence
MOST_PEOPLE, MOST_HANDS = 24, 48
CROWDS = (0.45, 3), (0.26, 5)  # closer views: side as a share of the image's, and people needed to try them
SMALL = 0.1  # share of a closer view's side under which a face is small
EDGES = "edges"
MOST_TRIES = 6  # most detections examined from one run of a detector
EDGE_VIEWS = 4  # along each edge
AT_THE_WRIST = 0.4  # face widths within which a known hand is the one that a body shows
OWN_HEAD, NEW_HEAD = 0.6, 0.3  # face widths from a face to its body's head: for a tracked body, and a new one
RIM, UNEXPLAINED = 15, 0.003  # silhouettes' dilation kernel in cells; share of the image that may stay uncovered
MARGIN = 2.0  # zoom-out that brings a close-up to a usual size


class Search:
    """A search of one frame for more than the `people` and `hands` that are already known."""

    def __init__(self, inference: Inference, people: Sequence[Person], hands: Sequence[HandPose]) -> None:
        self._inference, self.picture, self.people, self.hands = inference, inference.picture, [*people], [*hands]
        self._known = len(people), len(hands)
        self._started: dict[Hashable, Callable[[], Any]] = {}

    @property
    def new_people(self) -> list[Person]:
        return self.people[self._known[0] :]

    @property
    def new_hands(self) -> list[HandPose]:
        return self.hands[self._known[1] :]

    def everywhere(self, workers: Workers) -> None:
        """The full search, for a new scene. Unusual views are tried only while nobody is found.

        The result depends on the order of the steps, so other threads only run the detectors in advance.
        """
        whole, *halves = self._usual_views()
        self._start_detecting(workers, BODIES, [whole])
        self._start_detecting(workers, FACES, [whole, *halves])
        figures = workers.start(self._inference.figures)
        for find in (self.palms, self.bodies, self.faces):
            find(whole)
        self._start_detecting(workers, BODIES, halves)
        self._at_wrists(tried := [*self.people])
        lacks_hands = not self._explains(figures())  # the mask can miss small people, so still seek bodies
        if lacks_hands:
            self._start_detecting(workers, PALMS, halves)
            self._started[EDGES] = workers.start(self._palms_at_edges)
        for view, find in product(halves, [self.palms] * lacks_hands + [self.bodies, self.faces]):
            find(view)
        if lacks_hands:
            self.edges()
        for step in self.unusual_steps():
            if not (self.people or self.hands):
                step()
        for zoom, fewest in CROWDS:
            for view in _crowd_views(self.picture, zoom) if len(self.people) >= fewest or self._is_small(zoom) else ():
                self.faces(view)
        self._at_wrists([person for person in self.people if person not in tried])

    def _explains(self, figures: np.ndarray) -> bool:
        """Whether the known bodies cover the person mask `figures`, and every visible arm has a hand."""
        size, covered = figures.shape[::-1], np.zeros(figures.shape, np.uint8)
        from_pixels = np.eye(2, 3) * np.divide(size, self.picture.shape[1::-1])[:, None]
        for person in self.people:
            if person.body:
                covered |= person.body.silhouette_in(from_pixels, size) > 0
        rest = (figures > 0.5) & (cv2.dilate(covered, np.ones((RIM, RIM), np.uint8)) == 0)
        free_arms = (is_arm_free(*arm, self.hands, self.picture) for arm in product(self.people, (LEFT, RIGHT)))
        return bool(covered.any() and rest.mean() < UNEXPLAINED and not any(free_arms))

    def step(self, number: int) -> None:
        """One step of the search for newcomers. While nobody is known, every other one takes the whole picture."""
        steps = list(self._usual_steps())
        if not (self.people or self.hands):
            steps = steps[:2] if number % 2 else [*steps[2:], *self.unusual_steps()]
            number //= 2
        steps[number % len(steps)]()

    def again(self, person: Person, with_silhouette: bool = True) -> Person | None:
        """Re-detect a person. The face detector is more exact; the body network also finds backs and hidden faces."""
        body = self._inference.body(_body_crop(person), None if with_silhouette else person.body)
        head = Face.of_body(body.joints) if body.presence > PRESENT else None
        others = [other for other in self.people if other.number != person.number]
        expected = [head, person.face] if head and person.body else [person.face]
        if found := next(filter(None, map(self._face_near, expected)), None):
            face = Face.of_detection(found)
            is_own = head is not None and _is_under(body, face, OWN_HEAD if person.body else NEW_HEAD)
            return Person(face, body.presence, body) if is_own else Person(face, found.score, None)
        if head and person.body:
            seen = Person(head, body.presence, body, is_faceless=True)
            return None if _is_a_double(seen, others) else seen
        search = Search(self._inference, others, [])  # flow may have lost them
        search.bodies(Crop.whole(self.picture))
        reach = 3 * person.face.width
        return next((new for new in search.new_people if length(new.face.centre - person.face.centre) < reach), None)

    def _usual_views(self) -> list[Crop]:
        return [Crop.whole(self.picture), *_halves(self.picture)]

    def _start_detecting(self, workers: Workers, detector: Detector, views: list[Crop]) -> None:
        for view in views:
            key, job = self._detection(detector, view)
            self._started[key] = workers.start(job)

    def _detection(self, detector: Detector, view: Crop) -> tuple[Hashable, Callable[[], list[Detection]]]:
        """A detection job and its cache key, which changes with the bodies that are painted out."""
        known = [person for person in self.people if person.body and detector is BODIES]
        bodies = [person.body for person in known if person.body]
        return (detector, view, *known), partial(self._inference.detect, detector, view, bodies)

    def _detect(self, detector: Detector, view: Crop) -> list[Detection]:
        key, job = self._detection(detector, view)
        return self._started.pop(key, job)()

    def _usual_steps(self) -> Iterator[Callable[[], None]]:
        for view in self._usual_views():
            yield from (partial(find, view) for find in (self.palms, self.bodies, self.faces))
        yield self.edges

    def unusual_steps(self) -> Iterator[Callable[[], None]]:
        """Search steps for small faces, close-ups, and a camera on its side or upside down."""
        yield from (partial(self.faces, view) for view in _crowd_views(self.picture, CROWDS[0][0]))
        wide = Crop.whole(self.picture, margin=MARGIN)
        yield from (partial(find, wide) for find in (self.faces, self.palms))
        for turns in (1, 3, 2):
            yield from (partial(find, Crop.whole(self.picture, turns)) for find in (self.bodies, self.palms))
        for turns in (0, 1, 3, 2):
            yield partial(self.hand_in, Crop.whole(self.picture, turns, 1.2), CONVINCING)

    def edges(self) -> None:
        for palms in self._started.pop(EDGES, self._palms_at_edges)():
            self._examine(palms, sure=1)

    def _palms_at_edges(self) -> list[list[Detection]]:
        """Detect palms in close views where the person mask meets the border: wider views miss a cut-off hand."""
        figures, size = self._inference.figures() > 0.5, np.array(self.picture.shape[1::-1])
        along = (np.arange(EDGE_VIEWS) + 0.5) / EDGE_VIEWS
        places = [(edge, at) for edge in (0, 1) for at in along] + [(at, edge) for edge in (0, 1) for at in along]
        rims = figures[:, :4].T, figures[:, -4:].T, figures[:4], figures[-4:]
        shares = np.concatenate([rim.reshape(4, EDGE_VIEWS, -1).mean(axis=(0, 2)) for rim in rims])
        reached = np.flatnonzero(shares > 0.1)[:MOST_TRIES]
        views = (Crop(x, y, 0.45 * size.max()) for x, y in np.array(places)[reached] * size)
        return [self._inference.detect(PALMS, view) for view in views]

    def palms(self, view: Crop) -> None:
        self._examine(self._detect(PALMS, view), SURE)

    def _examine(self, palms: list[Detection], sure: float) -> None:
        for palm in palms[:MOST_TRIES]:
            if not any(length(palm.centre - palm_of(hand.joints)) < 0.5 * size_of(hand.joints) for hand in self.hands):
                self.hand_in(joint.crop_of_palm(palm), PRESENT if palm.score > sure else CONVINCING)

    def _at_wrists(self, people: list[Person]) -> None:
        for person, side in product(people, (LEFT, RIGHT)):
            if is_arm_free(person, side, self.hands, self.picture):
                self.hand_on_arm(person, side)

    def hand_on_arm(self, person: Person, side: int) -> None:
        """Search at the end of an arm. If that fails beside a known hand, retry with the known hand painted out."""
        count, rough = len(self.hands), joint.crop_at_wrist(*person.arm_end(side))
        self.hand_in(self._inference.recropped(rough), PRESENT)
        if len(self.hands) == count and (known := hands_in_the_way(rough, self.hands)):
            self.hand_in(self._inference.recropped(rough, known), PRESENT, known)

    def hand_in(self, crop: Crop, needed: float, without: Sequence[HandPose] = ()) -> None:
        """Add the hand in this crop, if a second inference on a crop from its own joints scores above `needed`."""
        pose = self._inference.hand(crop, without)
        if pose.presence > PRESENT and self._is_new(pose):
            pose = self._inference.hand(joint.crop_of_hand(pose.joints), without)
            if pose.presence > needed and self._is_new(pose):
                self.hands.append(pose)

    def _is_new(self, pose: HandPose) -> bool:
        return len(self.hands) < MOST_HANDS and not any(is_same_hand(pose.joints, hand.joints) for hand in self.hands)

    def bodies(self, view: Crop) -> None:
        """The detector finds the most salient person, so repeat with known bodies painted out until none is new."""
        while True:
            count = len(self.people)
            for found in self._detect(BODIES, view)[:MOST_TRIES]:
                if self._has_room_for(found.centre) and (body := self._body_in(joint.body_crop(*found.points[:2]))):
                    self._admit(Person(Face.of_body(body.joints), body.presence, body), found.score)
            if len(self.people) <= count:
                return

    def faces(self, view: Crop) -> None:
        for found in self._detect(FACES, view)[:MOST_PEOPLE]:
            if self._has_room_for(found.centre) and (closer := self._face_near(Face.of_detection(found))):
                face = Face.of_detection(closer)
                body = self._body_in(face.body_crop())
                if body and _is_under(body, face, NEW_HEAD):
                    person = Person(face, body.presence, body)
                else:
                    person = Person(face, closer.score, None)
                if closer.score > SURE or not self._is_on_a_hand(face):
                    self._add(person)

    def _body_in(self, crop: Crop) -> BodyPose | None:
        body = self._inference.body(crop)
        if body.presence > PRESENT:
            body = self._inference.body(joint.body_crop(*body.joints[joint.MIDDLE :]))
        return body if body.presence > PRESENT else None

    def _admit(self, person: Person, score: float) -> None:
        """The body network sees a person in a lone hand, so it needs a face or a confident detector behind it."""
        if self._has_room_for(person.face.centre):
            face = self._face_near(person.face)
            if self._is_on_a_hand(person.face):
                is_real = face is not None and face.score > SURE
            else:
                is_real = face is not None or (score > SURE and person.confidence > CONVINCING)
            if is_real:
                person = replace(person, face=Face.of_detection(face)) if face else replace(person, is_faceless=True)
                self._add(person)

    def _add(self, person: Person) -> None:
        if self._has_room_for(person.face.centre):
            self.people.append(person)
        self.people[self._known[0] :] = [one for one in self.new_people if not _is_a_double(one, self.people)]

    def _is_small(self, zoom: float) -> bool:
        """Whether everything found is so small that others like it would show only in views of this `zoom`."""
        sizes = [person.face.width for person in self.people] + [1.6 * size_of(hand.joints) for hand in self.hands]
        return bool(sizes) and max(sizes) < SMALL * zoom * max(self.picture.shape)

    def _has_room_for(self, head: np.ndarray) -> bool:
        gaps = (length(person.face.centre - head) / person.face.width for person in self.people)
        return len(self.people) < MOST_PEOPLE and min(gaps, default=np.inf) > 0.7

    def _is_on_a_hand(self, face: Face) -> bool:
        sizes = ((size_of(hand.joints), hand.joints.mean(axis=0)) for hand in self.hands)
        return any(length(centre - face.centre) < 1.2 * size and face.width < 1.2 * size for size, centre in sizes)

    def _face_near(self, face: Face) -> Detection | None:
        found = self._inference.detect(FACES, Crop.upright(face.centre, 4 * face.width, face.upward))
        return next((each for each in found if length(each.centre - face.centre) < 0.6 * face.width), None)


def body_again(inference: Inference, person: Person) -> Person | None:
    """The person with newly inferred body joints; None unless the body's head is at their face."""
    body = inference.body(_body_crop(person), person.body)
    return replace(person, body=body) if body.presence > PRESENT and _is_under(body, person.face, OWN_HEAD) else None


def _body_crop(person: Person) -> Crop:
    return person.face.body_crop() if person.body is None else joint.body_crop(*person.body.joints[joint.MIDDLE :])


def _is_under(body: BodyPose, face: Face, reach: float) -> bool:
    return length(Face.of_body(body.joints).centre - face.centre) < reach * face.width


def _is_a_double(person: Person, people: Sequence[Person]) -> bool:
    """The body network can put a second, faceless body on somebody, or across two."""
    return person.is_faceless and any(
        _covers(person, other) or _covers(other, person)
        for other in people
        if other is not person and not other.is_faceless
    )


def _covers(person: Person, other: Person) -> bool:
    """Whether the head or neck of `other` lies on the silhouette of `person`."""
    face = other.face
    points = face.centre - np.outer([0, 1], face.width * face.upward)
    return person.body is not None and any(
        person.body.silhouette_in(np.c_[np.eye(2), -at], (1, 1)) > 0 for at in points
    )


def is_arm_free(person: Person, side: int, hands: Sequence[HandPose], picture: np.ndarray) -> bool:
    """Whether the arm ends in the image with no hand on it. If two arms end at one hand, the farther is free."""
    if not person.shows(joint.WRISTS[side]) or not is_inside(person.arm_end(side)[1], picture):
        return False
    own, other = ([gap_to_arm(hand.joints, person, arm) for hand in hands] for arm in (side, 1 - side))
    near = [gap <= rival for gap, rival in zip(own, other, strict=True) if gap < AT_THE_WRIST]
    return not (any(near) or len(near) > 1)


def hands_in_the_way(crop: Crop, hands: Sequence[HandPose]) -> list[HandPose]:
    return [hand for hand in hands if length(hand.joints[9] - crop[:2]) < 0.5 * crop.side]


def _crowd_views(picture: np.ndarray, zoom: float) -> list[Crop]:
    """Overlapping squares, for small faces. Nothing is gained by enlarging the picture."""
    side = zoom * max(picture.shape)
    spans = [max(extent - side, 0) / 2 for extent in picture.shape[1::-1]]
    offsets = [np.linspace(-span, span, 1 + math.ceil(2.5 * span / side)) for span in spans]
    views = [Crop.whole(picture)._replace(side=side).moved(np.array(offset)) for offset in product(*offsets)]
    return views if side > FACES.size else []


def _halves(picture: np.ndarray) -> list[Crop]:
    """Two overlapping squares that cover a long picture, in which small people are larger."""
    whole, short = Crop.whole(picture), min(picture.shape[:2])
    side, is_wide = max(short, 0.55 * whole.side), picture.shape[1] > picture.shape[0]
    offset = (whole.side - side) / 2 * np.array([is_wide, not is_wide])
    return [whole._replace(side=side).moved(way * offset) for way in (-1, 1)] if whole.side > 1.2 * side else []

"""Keeping up with the people in one stream: networks on staggered keyframes, and flow between them.

The slow networks run beside the frames. Their answers are taken up a fixed number of frames later, so runs repeat.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.core.workers import Workers
from engine.people import landmarks as joint
from engine.people.crops import length
from engine.people.flow import FlowFrame, consensus
from engine.people.hands import HandFollower
from engine.people.identities import Reidentifier, share_out, weigh_side
from engine.people.landmarks import ARMS, HandPose
from engine.people.moving_skin import crop_of_moving_skin
from engine.people.networks import Networks
from engine.people.parts import LEFT, RIGHT, Hand, People, Person, is_inside, steadied
from engine.people.repeats import Repeats
from engine.people.search import Search

BODY_EVERY, SEARCH_EVERY = 6, 20  # frames between looks at a body, and between steps of the search for newcomers
LAG = 3  # frames for which such a look runs beside the others
MISSES = 3  # failed looks that a person outlasts
CERTAIN = 4  # sightings
FALSE_ALARMS = 4  # looks at moving skin, after each so many of which they come a frame later
CUT, PAUSE = 0.35, 0.3  # share of the picture that changes at once, and seconds between frames, that start a new scene


class _Keyframe(NamedTuple):
    picture: FlowFrame
    due: int
    search: Search
    person: Person | None  # who is looked at again; None for a step of the search
    wait: Callable[[], Person | None]


class PeopleFollower:
    def __init__(self, networks: Networks, workers: Workers, has_joints: bool = False) -> None:
        self._has_joints, self._hand_workers = has_joints, workers.another()
        self._networks, self._workers, self._identities, self._hands = networks, workers, Reidentifier(), HandFollower()
        self._persons: list[Person] = []
        self._picture: FlowFrame | None = None
        self._repeats, self._people = Repeats(), People([], [], None, True)
        self._look: _Keyframe | None = None
        self._figures: np.ndarray | None = None
        self._number = self._searched = self._searches = self._false_alarms = 0

    def update(self, thumbnail: Thumbnail) -> People:
        """The frame is kept, and must not change. Call the answer's `await_joints` before the next frame."""
        picture = FlowFrame(thumbnail)
        if self._repeats.is_repeat(picture):  # flow would take it that everybody had stopped
            return self._people._replace(is_new_scene=False, is_repeat=True)
        earlier, self._picture, self._number = self._picture, picture, self._number + 1
        for person in (*self._persons, *self._identities.absent):
            person.unseen += 1
        if is_new_scene := earlier is None or not self._follow(earlier, picture):
            self._start(picture)
        share_out(self._hands.hands, self._persons)
        # Beside people, a hand that is none of theirs is more often a mistake than a stranger's.
        hands = [
            hand
            for hand in self._hands.hands
            if hand.person or not self._persons or (hand.sightings >= CERTAIN and not hand.misses)
        ]
        if self._look is None:
            self._begin_a_look(picture)
        if all(person.body for person in self._persons) and all(hand.person for hand in hands):
            self._figures = None
        elif self._figures is None or is_new_scene or self._number % BODY_EVERY == 0:
            self._figures = joint.figures_in(self._networks, picture.color)
        self._people = people = People(self._persons, [*hands, *self._guesses(picture)], self._figures, is_new_scene)
        if self._has_joints:
            wait = self._hands.start_other_looks(self._networks, self._hand_workers, picture)
            return people._replace(await_joints=wait)
        return people

    def _follow(self, earlier: FlowFrame, picture: FlowFrame) -> bool:
        """False if this is another scene."""
        then, now = earlier.thumbnail.frame.time, picture.thumbnail.frame.time
        if earlier.color.shape != picture.color.shape or (
            then is not None and now is not None and abs(now - then) > PAUSE
        ):
            return False
        changes = picture.changes_since(earlier)
        changed, was_found = np.count_nonzero(changes) / changes.size, self._carry(earlier, picture)
        if changed > CUT or (changed > CUT / 5 and not was_found):
            return False
        self._hands.look(self._networks, self._hand_workers, picture, changes)
        self._look_at_motion(picture, changes)
        if self._look and self._look.due == self._number:
            look, self._look = self._look, None
            self._take_up(look, picture)
        return True

    def _start(self, picture: FlowFrame) -> None:
        for person in self._persons:
            self._identities.leave(person)
        self._persons, self._hands, self._look, self._searched = [], HandFollower(), None, self._number
        search = self._search(picture)
        search.everywhere(self._workers)
        self._admit(search, picture, picture, 0)
        for hand in self._hands.hands:  # a lone picture has no more to come
            hand.sightings = CERTAIN

    def _carry(self, earlier: FlowFrame, picture: FlowFrame) -> bool:
        """Move everything with the flow. False if none of it was found again."""
        (points, expected), count = self._hands.probes(), len(self._hands.hands)
        points += map(_probes, self._persons)
        expected += map(np.zeros_like, points[count:])
        shifts = []
        if points:
            together = picture.shifts_since(earlier, np.concatenate(points), np.concatenate(expected))
            shifts = np.split(together, np.cumsum([len(own) for own in points])[:-1])
        for hand, at in product(self._hands.hands, range(count, len(points))):  # it must not take a face along
            shifts[at][:11][np.hypot(*(points[at][:11] - hand.joints[9]).T) < 1.3 * hand.size] = np.nan
        return any([self._hands.carry(shifts[:count]), *map(_move, self._persons, shifts[count:])])

    def _look_at_motion(self, picture: FlowFrame, changes: np.ndarray) -> None:
        """Only while a hand is missing, and less often the longer it finds none."""
        sure = [hand for hand in self._hands.hands if not hand.misses]
        is_short = len(sure) < 2 * max(len(self._persons), 1)
        if is_short and self._number % min(1 + self._false_alarms // FALSE_ALARMS, BODY_EVERY) == 0:
            if crop := crop_of_moving_skin(picture, changes, self._persons, sure):
                search = self._search(picture)
                search.palms(crop)
                self._false_alarms = 0 if search.new_hands else self._false_alarms + 1
                self._admit(search, picture, picture, 0)
            else:
                self._false_alarms = 0

    def _guesses(self, picture: FlowFrame) -> list[Hand]:
        """Where a body shows a hand that the hand network has not confirmed."""
        taken = {(hand.person, hand.side) for hand in self._hands.hands}
        free = [(person, side) for person in self._persons for side in (LEFT, RIGHT) if (person, side) not in taken]
        guesses = [Hand.guessed(person, side) for person, side in free if person.shows(joint.WRISTS[side])]
        return [guess for guess in guesses if is_inside(guess.palm, picture.color)]

    def _search(self, picture: FlowFrame) -> Search:
        """With copies, since the parts move on while it runs."""
        hands = [HandPose(hand.confidence, hand.joints, 0.5) for hand in self._hands.hands if not hand.misses]
        return Search(self._networks, picture.color, [copy(person) for person in self._persons], hands)

    def _begin_a_look(self, picture: FlowFrame) -> None:
        stalest = max(self._persons, key=lambda person: person.unseen - BODY_EVERY * person.misses, default=None)
        job: Callable[[], Person | None]
        if not (stalest or self._hands.hands) or self._number - self._searched >= SEARCH_EVERY:
            search, stalest = self._search(picture), None
            job, self._searched, self._searches = partial(search.step, self._searches), self._number, self._searches + 1
        elif stalest and stalest.unseen >= BODY_EVERY - LAG:
            search = self._search(picture)
            job = partial(search.again, copy(stalest))
        else:
            return
        self._look = _Keyframe(picture, self._number + LAG, search, stalest, self._workers.start(job))

    def _take_up(self, look: _Keyframe, picture: FlowFrame) -> None:
        seen, person = look.wait(), look.person
        others = [other for other in self._persons if other is not person]
        if (
            person
            and seen
            and all(length(seen.face.centre - other.face.centre) > seen.face.width / 2 for other in others)
        ):
            _catch_up(seen, look.picture, picture)
            person.face = seen.face._replace(centre=steadied(person.face.centre, seen.face.centre, seen.face.width))
            person.body, person.confidence, person.unseen, person.misses = seen.body, seen.confidence, 0, 0
            self._identities.note_clothes(person, picture.color)
            for hand in (own := self._own_hands(person)):
                weigh_side(hand, person, len(own) == 2 or self._hands.has_lost_one)
        elif person and any(
            length(hand.palm - person.face.centre) < person.face.width for hand in self._own_hands(person)
        ):
            person.unseen = 0  # no network knows them behind their own hand
        elif person:
            person.misses, person.confidence = person.misses + 1, person.confidence / 2
            if person.misses > MISSES:
                self._persons = others
                self._identities.leave(person)
        self._admit(look.search, look.picture, picture, LAG)

    def _own_hands(self, person: Person) -> list[Hand]:
        return [hand for hand in self._hands.hands if hand.person is person]

    def _admit(self, search: Search, then: FlowFrame, now: FlowFrame, frames: int) -> None:
        self._identities.enter(search.new_people, then.color)
        for person in search.new_people if frames else ():
            _catch_up(person, then, now)
        self._persons = [*self._persons, *search.new_people]
        for pose in search.new_hands:
            self._hands.add(self._networks, pose, then, now, frames)


def _probes(person: Person) -> np.ndarray:
    """Nine points on the face, and then those of the arms."""
    return person.face.probes() if person.body is None else np.vstack([person.face.probes(), person.body.joints[ARMS]])


def _catch_up(person: Person, then: FlowFrame, now: FlowFrame) -> None:
    _move(person, now.shifts_since(then, _probes(person), np.zeros(2)))


def _move(person: Person, shifts: np.ndarray) -> bool:
    """A hand that passes before a face must not take it along, so the shoulders have a say."""
    head, _ = consensus(shifts[:9])
    if body := person.body:
        trunk, _ = consensus(shifts[6:11])
        trunk = np.zeros(2) if trunk is None else trunk
        if (shoulders := consensus(shifts[9:11])[0]) is not None and length(
            trunk - shoulders
        ) > 0.1 * person.face.width:
            head = trunk = min(trunk, shoulders, key=length)
        moves = np.tile(trunk, (len(body.joints), 1))
        moves[ARMS[2:]] = np.where(np.isnan(shifts[11:]), trunk, shifts[11:])
        moves[joint.LITTLE_KNUCKLES] = moves[joint.INDEX_KNUCKLES] = moves[joint.WRISTS]
        person.body = body._replace(joints=body.joints + moves, crop=body.crop.moved(trunk))
    if head is not None:
        person.face = person.face._replace(centre=person.face.centre + head)
    return head is not None

"""Each person's 33 joints in every picture, although the body network runs only on some.

Between two keyframes the joints are interpolated. Where no later one is known, the last is held until the face, a hand
or an arm has moved, and then the network runs again. Flow only gives that alarm, so it cannot throw a joint off.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import length
from engine.people.landmarks import BodyPose
from engine.people.moments import Moment
from engine.people.parts import Hand, Person
from engine.people.search import body_again

MOVED = 0.25  # face widths
LONGEST_GAP = 0.35  # seconds over which a keyframe is interpolated or held

type Marks = dict[str | int, np.ndarray]  # places that show whether a person has moved


class _Keyframe(NamedTuple):
    time: float
    body: BodyPose
    head: np.ndarray | None  # the middle of the face's landmarks
    marks: Marks

    @classmethod
    def of(cls, moment: Moment, person: Person, marks: Marks) -> "_Keyframe":
        assert person.body is not None
        return cls(moment.time, person.body, _head(moment, person), marks)


class Postures:
    """Interpolates body poses. A keyframe's result may arrive up to `lag` frames late."""

    def __init__(self, lag: int) -> None:
        self._recent: deque[tuple[Moment, dict[int, Marks]]] = deque(maxlen=lag + 1)
        self._last: dict[int, _Keyframe] = {}

    def persons_in(self, moment: Moment, hands: Sequence[Hand], later: Sequence[Moment]) -> list[Person]:
        """The frame's people, with face landmarks and posture filled in. Call it for every frame, in order."""
        if moment.is_new_scene:
            self._recent.clear()
        marks = {person.number: _marks(person, hands) for person in moment.persons if person.body}
        self._last = {number: last for number, last in self._last.items() if number in marks and self._recent}
        self._recent.append((moment, marks))
        for then, known in self._recent:
            for seen in then.keyframes:
                last = self._last.get(seen.number)
                if seen.body and seen.number in known and (last is None or last.time < then.time):
                    self._last[seen.number] = _Keyframe.of(then, seen, known[seen.number] | _arm_marks(seen))
        later = list(takewhile(lambda each: not each.is_new_scene, later))
        return [
            replace(
                person,
                landmarks=moment.faces.get(person.number),
                posture=person.body and self._posture(person, marks[person.number], moment, later),
            )
            for person in moment.persons
        ]

    def _posture(self, person: Person, marks: Marks, moment: Moment, later: Sequence[Moment]) -> BodyPose | None:
        if (last := self._last.get(person.number)) and moment.time - last.time < LONGEST_GAP:
            ahead = (
                _Keyframe.of(then, seen, {})
                for then in later
                for seen in then.keyframes
                if seen.number == person.number and seen.body and then.time - last.time < LONGEST_GAP
            )
            if coming := next(ahead, None):
                share = (moment.time - last.time) / (coming.time - last.time)
                return _between(last, coming, share, _head(moment, person))
            if not _has_moved(last.marks, marks, MOVED * person.face.width):
                return _between(last, last, 0, _head(moment, person))
        if seen := body_again(moment.inference, person):
            self._last[person.number] = _Keyframe.of(moment, seen, marks)
        return seen.body if seen else None


def _head(moment: Moment, person: Person) -> np.ndarray | None:
    pose = moment.faces.get(person.number)
    return pose and pose.middle


def _arm_marks(person: Person) -> Marks:
    return {at: person.body.joints[at] for at in joint.ARMS if person.body and person.shows(at)}


def _marks(person: Person, hands: Sequence[Hand]) -> Marks:
    marks = _arm_marks(person)
    seen = (hand for hand in hands if hand.person == person.number and hand.is_confirmed)
    return marks | {f"hand {hand.side}": hand.joints[joint.WRIST] for hand in seen} | {"face": person.face.centre}


def _has_moved(then: Marks, now: Marks, reach: float) -> bool:
    """Whether any mark moved more than `reach` pixels, or a hand appeared or vanished."""
    both = then.keys() & now.keys()
    has_other_hands = any(isinstance(key, str) for key in then.keys() ^ now.keys())
    return has_other_hands or any(length(now[key] - then[key]) > reach for key in both)


def _between(one: _Keyframe, other: _Keyframe, share: float, head: np.ndarray | None) -> BodyPose:
    """Interpolate two keyframes. The head's joints follow the face landmarks, which every frame has."""

    def mixed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first + share * (second - first)

    names = "joints", "visibility", "relief", "world"
    fields = {name: mixed(getattr(one.body, name), getattr(other.body, name)) for name in names}
    if not (head is None or one.head is None or other.head is None):
        fields["joints"][joint.HEAD] += head - mixed(one.head, other.head)
    return one.body._replace(**fields)  # type: ignore[arg-type]

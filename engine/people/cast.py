"""The people of one scene: propagated by flow and corrected on keyframes."""

from dataclasses import dataclass, replace

import numpy as np

from engine.people.carrying import carry_person
from engine.people.crops import length
from engine.people.identities import Absent, Register, looks_of
from engine.people.kalman import Estimate, Reading, as_place
from engine.people.moments import JITTER, Moment
from engine.people.parts import Face, Person

OUTLASTED = 0.5  # seconds of failed keyframes before a person is dropped
SWAY = 0.3  # a face's usual speed, as a share of a hand's
NEW_LOOKS = 0.1  # one keyframe's weight in the appearance; low, since hands occlude people


@dataclass(eq=False)
class Member:
    person: Person
    motion: Estimate  # of their face
    looks: np.ndarray
    seen: float  # time of the last keyframe that found them; `tried` also counts failures
    tried: float
    outlined: float  # time of the last keyframe that computed their silhouette


class Cast:
    def __init__(self) -> None:
        self.members: list[Member] = []
        self._register = Register()

    @property
    def persons(self) -> list[Person]:
        return [member.person for member in self.members]

    def carry(self, earlier: Moment, moment: Moment) -> bool:
        """Move every person by flow. Returns whether flow followed any face."""
        found = False
        for member in self.members:
            person, shift = carry_person(member.person, earlier.picture, moment.picture, earlier.present)
            member.motion = member.motion.advanced(moment.time - earlier.time, SWAY * person.face.width, shift)
            member.person, found = _placed(person, member.motion), found or bool(shift)
        return found

    def dismiss(self, is_cut: bool) -> None:
        for member in self.members.copy():
            self._leave(member)
        if is_cut:
            self._register.cut()

    def admit(self, persons: list[Person], then: Moment, now: Moment) -> list[Person]:
        """Start tracking the people detected in frame `then`. Returns them with their numbers."""
        looks = [looks_of(person, then.picture.color) for person in persons]
        numbers = self._register.numbers_of([person.face for person in persons], looks, now.time)
        persons = [replace(person, number=number) for person, number in zip(persons, numbers, strict=True)]
        for person, own in zip(persons, looks, strict=True):
            person = _caught_up(person, then, now)
            motion = Estimate.first(_reading(person), SWAY * person.face.width)
            self.members.append(Member(person, motion, own, then.time, then.time, then.time))
        return persons

    def correct(self, member: Member, seen: Person | None, then: Moment, now: Moment) -> Person | None:
        """Update a member from a keyframe's detection. Returns the detection, numbered, or None if it is rejected."""
        face, is_stale, member.tried = member.person.face, member.tried > then.time, max(member.tried, then.time)
        others = [other.person.face for other in self.members if other is not member]
        if seen and not _is_on(seen.face, others):
            seen = replace(seen, number=member.person.number)
            person = _caught_up(seen, then, now)
            person = replace(person, body=member.person.body) if is_stale else person
            member.motion = member.motion.advanced(0.0, SWAY * face.width, None, _reading(person))
            member.person, member.seen = _placed(person, member.motion), then.time
            member.looks = member.looks + NEW_LOOKS * (looks_of(seen, then.picture.color) - member.looks)
            return seen
        if not seen and any(length(hand.motion.point - face.centre) < face.width for hand in now.present):
            member.seen = then.time  # the networks miss a face behind a hand
        elif (now.time - member.seen > OUTLASTED and member.person.is_missed) or (seen and _is_on(face, others)):
            self._leave(member)
        else:
            member.person = replace(member.person, confidence=member.person.confidence / 2, is_missed=True)
        return None

    def _leave(self, member: Member) -> None:
        self.members.remove(member)
        self._register.leave(Absent(member.person.number, member.looks, member.person.face, member.seen))


def _is_on(face: Face, others: list[Face]) -> bool:
    return any(length(face.centre - other.centre) < face.width / 2 for other in others)


def _caught_up(person: Person, then: Moment, now: Moment) -> Person:
    return person if then is now else carry_person(person, then.picture, now.picture, then.present)[0]


def _reading(person: Person) -> Reading:
    return Reading(as_place(person.face.centre), JITTER * person.face.width)


def _placed(person: Person, motion: Estimate) -> Person:
    return replace(person, face=person.face._replace(centre=motion.point))

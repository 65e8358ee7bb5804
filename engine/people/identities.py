"""Whose each hand is, which side it is on, and who has come back."""

from itertools import count

import cv2
import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import Crop, length
from engine.people.parts import LEFT, RIGHT, Hand, Person

AT_THE_WRIST, ARM = 1.2, 8.0  # face widths from a body's wrist, and at most from its face
LARGEST_HAND = 2.5  # face widths of a palm that is held toward the camera
# Looks at the body over which a side is averaged. The body network misreads crossed arms, while two hands that are
# both followed vouch for each other; without depth, one alone may have slipped onto the other.
VOTES, LONE_VOTES, SETTLED_VOTES = 14, 3, 40
SETTLED = 0.7
PLACE, SHAPE, HABIT = 0.7, 0.4, 0.15  # weights beside the arm's 1: where the hand is, what it looks like, what it was
SURE_SIDE = 0.8  # of the hand network alone
REMEMBERED = 8  # people who have gone
OTHER_CLOTHES, MOMENT = 0.3, 60  # difference in colour, as a share; frames within which nobody changes places


class Reidentifier:
    """Numbers people. One who returns is known by their clothes, or within a moment by their place."""

    def __init__(self) -> None:
        self._numbers = count()
        self.absent: list[Person] = []

    def enter(self, people: list[Person], picture: np.ndarray) -> None:
        for person in people:
            person.clothes = _clothes(person, picture)
        costs = [(_unlikeness(new, old), at, old.number) for at, new in enumerate(people) for old in self.absent]
        for cost, at, number in sorted(costs):
            if cost < 1 and people[at].number < 0 and any(old.number == number for old in self.absent):
                people[at].number = number
                self.absent = [old for old in self.absent if old.number != number]
        for person in people:
            person.number = next(self._numbers) if person.number < 0 else person.number

    def note_clothes(self, person: Person, picture: np.ndarray) -> None:
        """Slowly, since hands pass before them."""
        person.clothes = person.clothes + 0.1 * (_clothes(person, picture) - person.clothes)

    def leave(self, person: Person) -> None:
        self.absent = [*self.absent, person][-REMEMBERED:]


def _clothes(person: Person, picture: np.ndarray) -> np.ndarray:
    face = person.face
    chest = Crop.upright(face.centre, 1.6 * face.width, face.upward, -2 * face.width)
    return np.median(chest.cut(picture, 12, cv2.BORDER_REPLICATE), axis=(0, 1))


def _unlikeness(new: Person, old: Person) -> float:
    """Under 1 if they may be one person."""
    by_clothes = np.abs(new.clothes - old.clothes).max() / (max(*new.clothes, *old.clothes) + 60) / OTHER_CLOTHES
    by_place = length(new.face.centre - old.face.centre) / old.face.width
    return float(min(by_clothes + min(0.02 * by_place, 0.2), by_place if old.unseen < MOMENT else np.inf))


def weigh_side(hand: Hand, person: Person, is_paired: bool) -> None:
    """By which of the body's arms ends at it, and less by the side of the person that it is on."""
    left, right = (min(_gap_to_wrist(hand, person, side), AT_THE_WRIST) for side in (LEFT, RIGHT))
    face = person.face
    leftward = np.subtract(*person.body.joints[joint.SHOULDERS]) if person.body else face.upward[::-1] * (-1, 1)
    place = np.clip((hand.palm - face.centre) @ leftward / (length(leftward) * face.width or 1), -1, 1)
    vote = np.clip(2 * (right - left) + PLACE * place, -1, 1)
    if hand.depth and hand.votes > 1 and abs(hand.side_by_arm) > SETTLED:  # depth shows that it stays the same hand
        hand.votes = SETTLED_VOTES
    hand.votes = min(hand.votes + 1, SETTLED_VOTES if hand.depth else VOTES if is_paired else LONE_VOTES)
    hand.side_by_arm += (float(vote) - hand.side_by_arm) / hand.votes


def _leftness(hand: Hand) -> float:
    habit = 0 if hand.side is None else HABIT if hand.side == LEFT else -HABIT
    return (hand.side_by_arm if hand.person else 0) + SHAPE * hand.side_by_shape + habit


def _gap_to_wrist(hand: Hand, person: Person, side: int) -> float:
    if person.body is None:
        return ARM
    wrist, knuckles = person.arm_end(side)
    gap = length(hand.joints[joint.WRIST] - wrist) + length(hand.palm - (0.3 * wrist + 0.7 * knuckles))
    return gap / 2 / person.face.width + 0.3 * (not person.shows(joint.WRISTS[side]))


def _claim(hand: Hand, person: Person) -> float:
    """The lower, the likelier that it is this person's. Infinite if it cannot be."""
    width = person.face.width
    if hand.size > LARGEST_HAND * width or length(hand.palm - person.face.centre) > ARM * width:
        return np.inf
    gap = min(_gap_to_wrist(hand, person, side) for side in (LEFT, RIGHT))
    return min(gap, 2 * AT_THE_WRIST) + 0.1 * gap - AT_THE_WRIST * (hand.person is person) + ARM * bool(hand.misses)


def share_out(hands: list[Hand], people: list[Person]) -> None:
    """Give each person at most two hands, one for each side."""
    claims = [
        (_claim(hand, person), at, number) for at, hand in enumerate(hands) for number, person in enumerate(people)
    ]
    owned: list[list[Hand]] = [[] for _ in people]
    free = set(range(len(hands)))
    for claim, at, number in sorted(claims):
        if claim < np.inf and at in free and len(owned[number]) < 2:
            free.remove(at)
            owned[number].append(hands[at])
    for person, own in zip(people, owned, strict=True):
        for hand in own:
            if hand.person is not person:
                hand.person = person
                weigh_side(hand, person, len(own) == 2)
        own.sort(key=_leftness, reverse=True)
        for at, hand in enumerate(own):
            hand.side = at if len(own) == 2 else LEFT if _leftness(hand) > 0 else RIGHT
    for at in free:
        hand = hands[at]
        hand.person = None
        if abs(hand.side_by_shape) > SURE_SIDE and not hand.votes:
            hand.side = LEFT if hand.side_by_shape > 0 else RIGHT

"""The hands reported for a frame: tracklets smoothed over later frames, and assigned to a person and side."""

from collections.abc import Sequence
from itertools import product, takewhile
from typing import NamedTuple

import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import length
from engine.people.evidence import NOBODY, owner_of
from engine.people.markov import IS_HAND, IS_LEFT, Odds, probability, stepped, together
from engine.people.matching import matched
from engine.people.moments import SURE_SIDE, Moment, Sighting, Step
from engine.people.parts import LEFT, RIGHT, VISIBLE, Hand, Person, is_inside

COASTING, BRIDGED = 0.075, 0.35  # seconds for which a missed hand stays, and the longest gap between two sightings
GUESSED = 0.8  # the visibility from which a body's wrist stands in for a hand
ON_A_FACE = 0.6  # face widths from its middle
JUST_SEEN = 0.51  # the least confidence of a hand that is not missed


class _Candidate(NamedTuple):
    key: int
    step: Step
    joints: np.ndarray
    palm: np.ndarray
    beliefs: Odds
    ahead: Sighting | None  # its sighting in the next frame


def hands_in(moment: Moment, later: Sequence[Moment]) -> list[Hand]:
    found = (_in_hindsight(key, [moment, *later]) for key in moment.steps)
    candidates = [each for each in found if each and each.beliefs[IS_HAND] > 0]
    places = list(product(moment.persons, (LEFT, RIGHT)))
    taken = matched([[_cost(each, *place) for place in places] for each in candidates], 1000)
    sureness = {places[taken[at]]: _on_side(candidates[at], places[taken[at]][1]) for at in taken}
    hands = []
    for at, each in enumerate(candidates):
        if at in taken:
            person, side = places[taken[at]]
            hands.append(_hand(each, person.number, side, sureness[person, side] + sureness.get((person, 1 - side), 0)))
        elif _is_a_stranger_s(each, moment):
            hands.append(_nobody_s(each))
    free = (place for at, place in enumerate(places) if at not in taken.values())
    guesses = (
        Hand.guessed(person, side)
        for person, side in free
        if person.body and person.body.visibility[joint.WRISTS[side]] > GUESSED
    )
    return hands + [guess for guess in guesses if is_inside(guess.palm, moment.picture.color, -guess.size)]


def _in_hindsight(key: int, moments: Sequence[Moment]) -> _Candidate | None:
    """A tracklet in the first of `moments`, smoothed backward over the rest. None if its hand counts as gone."""
    own = list(takewhile(lambda moment: key in moment.steps, moments))
    now, step = own[0].time, own[0].steps[key]
    again = next((moment.steps[key].last for moment in own if moment.steps[key].is_seen), None)
    if step.is_missed:
        is_bridged = again and again.time - step.last.time < BRIDGED
        is_open = moments[-1].time - step.last.time < COASTING
        if not (is_bridged or is_open):
            return None
    motion = own[-1].steps[key].motion
    news: Odds = {}
    for after, moment in zip(own[:0:-1], own[-2::-1], strict=True):
        coming, here = after.steps[key], moment.steps[key]
        news = stepped(together(news, coming.evidence), coming.switching, {})
        motion = here.motion.smoothed(motion, after.time - moment.time, here.last.size)
    palm, ahead = motion.point, own[1].steps[key].last if own[1:] and own[1].steps[key].is_seen else None
    joints = step.last.pose.joints if step.is_seen else step.last.joints_at(palm)
    if again and not step.is_seen:
        joints = joints + (again.joints_at(palm) - joints) * (now - step.last.time) / (again.time - step.last.time)
    return _Candidate(key, step, joints, palm, together(step.beliefs, news), ahead)


def _on_side(candidate: _Candidate, side: int) -> float:
    return candidate.beliefs[IS_LEFT] * (1 if side == LEFT else -1)


def _cost(candidate: _Candidate, person: Person, side: int) -> float:
    """The cost of assigning a hand to this person and side. Missed hands pay extra, so that seen ones win."""
    beliefs = candidate.beliefs
    theirs, on_side = beliefs.get(person.number, 0.0), _on_side(candidate, side)
    if theirs < NOBODY:
        return np.inf
    rivals = np.logaddexp.reduce([0.0, *(belief for question, belief in beliefs.items() if isinstance(question, int))])
    by_person = rivals - theirs
    return by_person + np.logaddexp(0, [-on_side, -beliefs[IS_HAND]]).sum() + 3 * candidate.step.is_missed


def _is_a_stranger_s(candidate: _Candidate, moment: Moment) -> bool:
    """Whether an unassigned hand is kept. Nobody has a third hand, and one on a face is usually the cheek."""
    if owner_of(candidate.beliefs, moment) is not None or (moment.persons and candidate.step.is_missed):
        return False
    return not any(
        one.body and length(candidate.palm - one.face.centre) < ON_A_FACE * one.face.width for one in moment.persons
    )


def _nobody_s(candidate: _Candidate) -> Hand:
    leftness = candidate.beliefs[IS_LEFT]
    if abs(leftness) > SURE_SIDE:
        return _hand(candidate, None, LEFT if leftness > 0 else RIGHT, abs(leftness))
    return _hand(candidate, None, None, np.inf)


def _hand(candidate: _Candidate, person: int | None, side: int | None, sureness: float) -> Hand:
    """`sureness` is the log-odds that `person` and `side` are right."""
    step, last = candidate.step, candidate.step.last
    return Hand(
        candidate.key,
        candidate.joints,
        candidate.palm,
        last.pose.presence * VISIBLE
        if step.is_missed
        else min(last.pose.presence, max(probability(sureness), JUST_SEEN)),
        person,
        side,
        candidate.beliefs[IS_LEFT] > 0 if side is None else side == LEFT,
        last.pose.shape if step.is_seen else None,
        last.pose.relief if step.is_seen else None,
        last.pose.shape,
        (candidate.ahead.time, candidate.ahead.pose) if candidate.ahead else None,
        last.depth,
        step.motion.spread / last.size,
        step.is_missed,
    )

"""What one picture says of each hand: whether it is a hand at all, whose it is, and on which side.

Evidence is a log-likelihood ratio. A network repeats its errors while the picture hardly changes, so a reading counts
in full only if the last was `FRESH` seconds before it.
"""

import math

import numpy as np

from engine.people import landmarks as joint
from engine.people.carrying import BEHIND, neighbours
from engine.people.crops import length
from engine.people.markov import Odds, chance_of_switching, log_odds, stepped
from engine.people.moments import Moment, Step
from engine.people.parts import LEFT, RIGHT, Person, gap_to_arm

IS_HAND, IS_LEFT = "hand", "left"  # two questions; a person's number asks whether it is theirs
FRESH = 0.2
SUREST_SHAPE, SUREST_PRESENCE = 3.0, 2.0
BY_SHAPE = 1.5
CLEAR = 6
USUAL_PRESENCE = 0.8  # at which hands and other things are equally common
AT_THE_WRIST, STRAY = 0.35, 0.03  # face widths by which a body's wrist is usually off, and how often it is elsewhere
ARM, LARGEST_HAND = 8.0, 2.5  # face widths: at most from a face to its hand, and of a palm held toward the camera
USUAL_REACH = 3.5
BY_PLACE = 1.0  # for a hand that is a face's width to one side
ALONE, MEETING, LOST = 0.01, 1.0, 0.7  # how often a second a tracklet slips onto another hand


def update(moment: Moment, earlier: Moment | None) -> None:
    """Run each tracklet's filters into this picture. It can be done again when more is known."""
    seconds, before = (moment.time - earlier.time, earlier.steps) if earlier else (0.0, {})
    for key, step in moment.steps.items():
        if prior := before.get(key):
            if not step.is_seen:
                step.last = prior.last
            seen = step.last.reading if step.is_seen else None
            step.motion = prior.motion.advanced(seconds, prior.last.size, step.shift, seen)
    for key, step in moment.steps.items():
        step.evidence = _evidence(step, before.get(key), moment)
        step.switching = chance_of_switching(_slipping(step, moment), seconds)
    _oppose_pairs(moment, before)
    for key, step in moment.steps.items():
        step.beliefs = stepped(before[key].beliefs if key in before else {}, step.switching, step.evidence)


def _slipping(step: Step, moment: Moment) -> float:
    rate, depth = LOST if step.is_missed else ALONE, step.last.depth
    for other in neighbours(step, moment):
        if not (depth and other.last.depth) or abs(depth - other.last.depth) < BEHIND:
            rate += MEETING * math.exp(-((abs(other.motion.place - step.motion.place) / step.last.size) ** 2))
    return rate


def _evidence(step: Step, prior: Step | None, moment: Moment) -> Odds:
    evidence: Odds = {IS_HAND: 0.0, IS_LEFT: 0.0}
    if step.is_missed:
        return evidence
    if step.is_seen:
        share, pose = min((moment.time - prior.last.time) / FRESH, 1) if prior else 1, step.last.pose
        clarity = pose.presence**CLEAR * step.last.in_view
        evidence[IS_LEFT] = share * clarity * BY_SHAPE * log_odds(pose.leftness, SUREST_SHAPE)
        evidence[IS_HAND] = share * min(log_odds(pose.presence) - log_odds(USUAL_PRESENCE), SUREST_PRESENCE)
    inferred = {person.number: person for person in moment.keyframes}
    is_new = prior is None or prior.is_missed
    fits = []
    for person in moment.persons:
        # A body that flow has carried only repeats its keyframe, which a hand that was not there has not had.
        share = 1.0 if person.number in inferred else 0.5 if is_new or person.number not in prior.beliefs else 0.0
        fits.append((*_fit(step, inferred.get(person.number, person), moment), share) if share or inferred else None)
        if fits[-1] and share:
            evidence[person.number] = share * fits[-1][0]
    if best := max(filter(None, fits), default=None):
        theirs, is_left, share = best
        evidence[IS_LEFT] += share * is_left
        evidence[IS_HAND] += share * max(theirs, -1.5)
    return evidence


def _fit(step: Step, person: Person, moment: Moment) -> tuple[float, float]:
    """The evidence that the hand is theirs, and that it is then their left."""
    face, body, palm = person.face, person.body, step.motion.point
    reach = length(palm - face.centre) / face.width
    if step.last.size > LARGEST_HAND * face.width or reach > ARM:
        return -4.0, 0.0
    leftward = np.subtract(*body.joints[joint.SHOULDERS]) if body else face.upward[::-1] * (-1, 1)
    place = BY_PLACE * max(-2, min(2, (palm - face.centre) @ leftward / (length(leftward) * face.width or 1)))
    by_reach = -((reach / USUAL_REACH) ** 2) / 2
    if body is None:
        return 1.5 + by_reach, place
    # An arm ends at one hand, so a clearer one beside this takes its share of that arm.
    rivals = [one for one in neighbours(step, moment) if not one.is_missed and one.last.pose.presence > step.last.pose.presence]
    free = np.ones(2)
    for rival in rivals:
        claims = np.array([_on_arm(rival, person, side) for side in (LEFT, RIGHT)])
        free[claims.argmax()] *= 1 - min(2 * claims.max(), 1)
    left, right = (STRAY + _on_arm(step, person, side) for side in (LEFT, RIGHT))
    theirs = 2 * STRAY + free @ (left - STRAY, right - STRAY)
    return math.log(theirs / (4 * STRAY)) + by_reach, math.log(left / right) + place


def _on_arm(step: Step, person: Person, side: int) -> float:
    """From 0 to 1. A wrist that the body network only supposes may be much farther off."""
    assert person.body is not None
    visibility = float(person.body.visibility[joint.WRISTS[side]])
    off = (gap_to_arm(step.joints, person, side) / AT_THE_WRIST) ** 2
    return visibility / (1 + off / 2) ** 2 + 0.2 * (1 - visibility) / (1 + off / 18) ** 2


def _oppose_pairs(moment: Moment, before: dict[int, Step]) -> None:
    """Of one person's two hands, what speaks for one being the left speaks for the other being the right."""
    owned: dict[int | None, list[Step]] = {}
    for key, step in moment.steps.items():
        known = before[key].beliefs if key in before else step.evidence
        if not step.is_missed and known[IS_HAND] > 0:
            claim, owner = max(((known.get(one.number, 0.0), one.number) for one in moment.persons), default=(0, None))
            owned.setdefault(owner if claim > 0 else None, []).append(step)
    for owner, steps in owned.items():
        if len(steps) == 2 and owner is not None:
            one, other = (step.evidence for step in steps)
            one[IS_LEFT], other[IS_LEFT] = one[IS_LEFT] - other[IS_LEFT], other[IS_LEFT] - one[IS_LEFT]

"""One frame's evidence on each hand: whether it is a hand at all, whose it is, and on which side.

Evidence is a log-likelihood ratio. A network repeats its errors while the picture hardly changes, so a reading counts
in full only if the last was `FRESH` seconds before it.
"""

import math
from typing import NamedTuple

from engine.people import landmarks as joint
from engine.people.carrying import neighbours
from engine.people.crops import length
from engine.people.markov import IS_HAND, IS_LEFT, Odds, bounded, log_odds, stepped
from engine.people.moments import Moment, Step
from engine.people.parts import LEFT, RIGHT, Person, gap_to_arm

FRESH = 0.2
NOBODY = -3.0  # log-odds under which a hand is not a given person's
STRONGEST = 3.0  # most nats that one reading can give
USUAL_PRESENCE = 0.8  # presence score at which true and false hands are equally common
CLEAR = 6  # handedness is weighted by presence to this power, since blur misleads it
BESIDE_ARMS, ALONE = 0.5, 1.5  # weight of the network's handedness: on a known person, and otherwise
AT_THE_WRIST, STRAY = 0.35, 0.03  # face widths by which a body's wrist is usually off, and how often it is elsewhere
UNCROSSED = 2.0  # nats at most for arms that are read as uncrossed, since crossed ones often are
REOPENED = 0.1  # the probability of switching when a hand's body is first found
SUPPOSED = 0.1  # weight of a wrist that the body network marks as not visible
OFF_ARMS = -1.0  # nats at most against a hand on no known arm, since it may be a stranger's
USUAL_REACH, ARM = 3.5, 8.0  # face widths from a face to its hand: the standard deviation, and the most
LARGEST_HAND = 2.5  # face widths of a palm that is held toward the camera
BY_PLACE, STILL_BY_PLACE = 1.5, 0.3  # nats for each face width to one side: for a new hand, and after that


class _Fit(NamedTuple):
    is_theirs: float
    is_left: float  # log-likelihood ratio, from the arms
    leftward: float  # face widths toward the person's left


def update(moment: Moment, earlier: Moment | None) -> None:
    """Advance each tracklet's motion and belief filters to this frame. Safe to repeat when more is known."""
    seconds, before = (moment.time - earlier.time, earlier.steps) if earlier else (0.0, {})
    for key, step in moment.steps.items():
        if prior := before.get(key):
            step.last, seen = (step.last, step.last.reading) if step.is_seen else (prior.last, None)
            step.motion = prior.motion.advanced(seconds, prior.last.size, step.shift, seen)
    for key, step in moment.steps.items():
        prior = before.get(key)
        step.evidence, step.weighed = {IS_HAND: 0.0, IS_LEFT: 0.0}, prior.weighed if prior else -math.inf
        if not step.is_missed:
            _weigh_arms(step, prior, moment)
        if step.is_seen:
            _weigh_shape(step, prior, moment)
    _oppose_pairs(moment, before)
    for key, step in moment.steps.items():
        step.beliefs = stepped(before[key].beliefs if key in before else {}, step.switching, step.evidence)


def _weigh_shape(step: Step, prior: Step | None, moment: Moment) -> None:
    share, pose = min((moment.time - prior.last.time) / FRESH, 1) if prior else 1, step.last.pose
    known = prior.beliefs if prior else step.evidence
    weight = BESIDE_ARMS if any(known.get(one.number, 0.0) > NOBODY for one in moment.persons) else ALONE
    clarity = pose.presence**CLEAR * step.last.in_view
    step.evidence[IS_LEFT] += share * weight * clarity * bounded(log_odds(pose.leftness), STRONGEST)
    step.evidence[IS_HAND] += share * bounded(log_odds(pose.presence) - log_odds(USUAL_PRESENCE), 2)


def _weigh_arms(step: Step, prior: Step | None, moment: Moment) -> None:
    """Add the arms' evidence. A body moved by flow only repeats its keyframe, so it counts only for new pairings."""
    is_new, inferred = prior is None or prior.is_missed, {person.number: person for person in moment.keyframes}
    unasked = {one.number for one in moment.persons if is_new or not prior or one.number not in prior.beliefs}
    if not (inferred or unasked):
        return
    fresh = 1.0 if is_new else min((moment.time - step.weighed) / FRESH, 1)
    shares = dict.fromkeys(unasked, 0.5) | dict.fromkeys(inferred, fresh)
    fits = {one.number: _fit(step, inferred.get(one.number, one), moment) for one in moment.persons}
    step.evidence |= {number: shares[number] * fit.is_theirs for number, fit in fits.items() if number in shares}
    number = max(fits, key=fits.__getitem__, default=None)
    if number in shares:
        fit, share, step.weighed = fits[number], shares[number], moment.time
        if prior and number not in prior.beliefs and fit.is_theirs > 0:  # handedness may have misled until now
            step.switching = max(step.switching, REOPENED)
        step.evidence[IS_HAND] += share * max(fit.is_theirs, OFF_ARMS)
        if fit.is_theirs < NOBODY and not (prior or moment.is_new_scene):  # likelier false than a stranger's
            step.evidence[IS_HAND] -= STRONGEST / 2
        step.evidence[IS_LEFT] += share * fit.is_left + fit.leftward * (STILL_BY_PLACE * share if prior else BY_PLACE)


def _fit(step: Step, person: Person, moment: Moment) -> _Fit:
    face, body, palm = person.face, person.body, step.motion.point
    reach = length(palm - face.centre) / face.width
    if step.last.size > LARGEST_HAND * face.width or reach > ARM:
        return _Fit(-4.0, 0.0, 0.0)
    across = body.joints[joint.SHOULDERS[LEFT]] - body.joints[joint.SHOULDERS[RIGHT]] if body else face.leftward
    leftward = bounded((palm - face.centre) @ across / (length(across) * face.width or 1), 2)
    by_reach = -((reach / USUAL_REACH) ** 2) / 2
    if body is None:
        return _Fit(STRONGEST / 2 + by_reach, 0.0, leftward)
    own = _on_arms(step, person)
    free = own.copy()
    for rival in neighbours(step, moment):  # an arm ends at one hand, so a more confident neighbour takes it
        if not rival.is_missed and rival.last.pose.presence > step.last.pose.presence:
            claims = _on_arms(rival, person)
            free[claims.index(max(claims))] *= 1 - min(2 * max(claims), 1)
    is_left = math.log((STRAY + own[LEFT]) / (STRAY + own[RIGHT]))
    is_left = bounded(is_left, UNCROSSED) if is_left * leftward > 0 else is_left
    return _Fit(math.log(0.5 + sum(free) / (4 * STRAY)) + by_reach, is_left, leftward)


def _on_arms(step: Step, person: Person) -> list[float]:
    """The hand's fit to each arm, 0 to 1, by Student's t. A wrist that is not visible gets a wider spread."""
    assert person.body is not None
    offs = ((gap_to_arm(step.joints, person, side) / AT_THE_WRIST) ** 2 for side in (LEFT, RIGHT))
    return [
        visibility / (1 + off / 2) ** 2 + SUPPOSED * (1 - visibility) / (1 + off / 18) ** 2
        for off, visibility in zip(offs, person.body.visibility[joint.WRISTS].tolist(), strict=True)
    ]


def owner_of(beliefs: Odds, moment: Moment) -> int | None:
    claim, owner = max(((beliefs.get(one.number, 0.0), one.number) for one in moment.persons), default=(0, None))
    return owner if claim > 0 else None


def _oppose_pairs(moment: Moment, before: dict[int, Step]) -> None:
    """Of one person's two hands, what speaks for one being the left speaks for the other being the right."""
    owned: dict[int | None, list[Odds]] = {}
    for key, step in moment.steps.items():
        known = before[key].beliefs if key in before else step.evidence
        if not step.is_missed and known[IS_HAND] > 0:
            owned.setdefault(owner_of(known, moment), []).append(step.evidence)
    for one, other in (pair for owner, pair in owned.items() if len(pair) == 2 and owner is not None):
        one[IS_LEFT] = (one[IS_LEFT] - other[IS_LEFT]) / 2
        other[IS_LEFT] = -one[IS_LEFT]

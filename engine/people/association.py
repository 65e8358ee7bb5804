"""Data association: matching a frame's hand sightings to tracklets."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from engine.people.kalman import Estimate, as_place
from engine.people.landmarks import HandPose
from engine.people.markov import probability
from engine.people.matching import matched
from engine.people.moments import Moment, Sighting, Step, is_other_hand
from engine.people.parts import is_same_hand

GATE = 7.0  # cost in nats above which a sighting starts a new tracklet
LEAST_IN_VIEW = 0.15  # share of a hand's joints
LEAST_SPREAD = 0.3  # hand sizes; a floor, since motion errors have long tails
BY_SHAPE, BY_SIZE, BY_SIDE = (
    2.0,
    3.0,
    2.0,
)  # nats for a joint error of one hand size, a size ratio of e, and opposite handedness
ANYWHERE = 3.0  # association cost of an untracked hand
DECISIVE = 5.0  # scales a cost difference to log-odds, which the long tails understate
LEAP, TOWARD = 0.1, 0.5  # largest change in depth: metres at once (at 1 m), and metres a second while missed


def associate(
    moment: Moment, poses: Sequence[HandPose], tried: Collection[int | None], ids: Iterator[int]
) -> list[int]:
    """Match poses to tracklets not yet seen in this frame, or start new ones. Returns the new and recovered ids."""
    known, sightings = [step.last.pose for step in moment.steps.values() if step.is_seen], []
    for pose in sorted(poses, key=lambda pose: -pose.presence):
        seen = moment.sighting(pose)
        if seen.in_view > LEAST_IN_VIEW and not any(is_same_hand(pose.joints, other.joints) for other in known):
            known.append(pose)
            sightings.append(seen)
    free = [(key, step) for key, step in moment.steps.items() if not step.is_seen]
    costs = [[cost(step, seen) for _, step in free] for seen in sightings]
    pairs = matched(costs, GATE)
    found = []
    for at, seen in enumerate(sightings):
        key, step = free[pairs[at]] if at in pairs else (next(ids), None)
        if step is None or step.is_missed:
            found.append(key)
        if step:
            step.switching = switching(moment, step, seen)
        note(moment, key, seen)
    for key, step in free:
        step.is_missed = not step.is_seen and (step.is_missed or key in tried)
    return found


def switching(moment: Moment, step: Step, seen: Sighting) -> float:
    """The probability that the sighting belongs to the other hand, not to this tracklet."""
    others = [other for other in moment.steps.values() if is_other_hand(step, other)]
    rival = min((cost(other, seen) for other in others), default=ANYWHERE)
    return min(probability(DECISIVE * (cost(step, seen) - rival)), 0.5)


def note(moment: Moment, key: int, seen: Sighting) -> None:
    step = moment.steps.setdefault(key, Step(seen, Estimate.first(seen.reading, seen.size)))
    step.last, step.is_seen, step.is_missed = seen, True, False
    step.motion = step.motion._replace(place=seen.reading.value)  # until the filter runs


def cost(step: Step, seen: Sighting) -> float:
    """The negative log-likelihood of the sighting, if it is this tracklet's."""
    last = step.last
    if last.depth and seen.depth:
        reach = LEAP * max(last.depth, 1) + TOWARD * step.is_missed * abs(seen.time - last.time)
        if abs(last.depth - seen.depth) > reach:
            return math.inf
    variance = step.motion.place_variance / last.size**2 + LEAST_SPREAD**2
    gap = abs(as_place(seen.palm) - step.motion.place) / last.size
    by_place = 2 * math.log1p(gap**2 / (2 * variance)) + math.log(variance / LEAST_SPREAD**2) / 2
    by_shape = np.hypot(*(last.joints_at(seen.palm) - seen.pose.joints).T).mean() / last.size
    by_side = abs(last.pose.leftness - seen.pose.leftness)
    return by_place + BY_SHAPE * by_shape + BY_SIZE * abs(math.log(seen.size / last.size)) + BY_SIDE * by_side

"""Tracking a newly found hand backward through the frames that are still buffered."""

from collections.abc import Sequence

from engine.people import landmarks as joint
from engine.people.association import GATE, LEAST_IN_VIEW, cost, note
from engine.people.kalman import Estimate
from engine.people.moments import Moment, Step
from engine.people.parts import is_same_hand
from engine.people.planning import RETRIED
from engine.people.requests import HandAt


def follow_back(key: int, moments: Sequence[Moment]) -> int:
    """Extend a tracklet backward from the last of `moments`. Returns the index of its earliest sighting."""
    earliest = len(moments) - 1
    seen = moments[-1].steps[key].last
    step = Step(seen, Estimate.first(seen.reading, seen.size))
    for at in range(len(moments) - 2, -1, -1):
        moment, after = moments[at], moments[at + 1]
        is_followed = key in moment.steps and not moment.steps[key].is_missed
        is_lost = at + 1 < earliest and step.last.time - moment.time > RETRIED
        if after.is_new_scene or is_followed or is_lost:
            break
        seconds, before = after.time - moment.time, step.motion
        step.motion = before.advanced(seconds, step.last.size, None)
        poses = HandAt(joint.crop_of_hand(step.joints)).infer(moment.inference)
        others = [other.joints for other in moment.present]
        if poses and not any(is_same_hand(poses[0].joints, other) for other in others):
            seen = moment.sighting(poses[0])
            if seen.in_view > LEAST_IN_VIEW and cost(step, seen) < GATE:
                step.last, step.motion = seen, before.advanced(seconds, seen.size, None, seen.reading)
                note(moment, key, seen)
                for between in moments[at + 1 : earliest]:
                    between.steps.setdefault(key, Step(seen, step.motion, is_missed=True))
                earliest = at
    return earliest

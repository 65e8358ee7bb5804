"""Scheduling hand inference. The plan depends only on the frames' timestamps and content."""

from collections.abc import Sequence
from itertools import product

from engine.people import landmarks as joint
from engine.people.carrying import neighbours
from engine.people.crops import length
from engine.people.evidence import ARM
from engine.people.landmarks import HandPose
from engine.people.markov import IS_HAND
from engine.people.moments import Moment, Step
from engine.people.parts import LEFT, RIGHT, Person
from engine.people.requests import HandAt, HandOnArm
from engine.people.search import hands_in_the_way, is_arm_free

LONGEST_UNSEEN = 0.25  # seconds for which flow alone may carry a hand
RETRIED = 0.11  # seconds after its last sighting for which a missed hand is retried
DOUBTFUL, ASTRAY = 0.11, 0.4  # hand sizes of uncertainty that call for the network, and for a wider crop
BESIDE_ANOTHER = 0.6  # scales DOUBTFUL beside another hand, which flow may follow instead


def known_hands(moment: Moment) -> list[HandPose]:
    return [step.last.pose._replace(joints=step.joints) for step in moment.present]


def at_tracklets(moment: Moment, has_joints: bool) -> list[HandAt]:
    """Requests for the tracklets that are due. Without `has_joints`, only those where flow may have drifted."""

    def is_due(step: Step) -> bool:
        unseen = moment.time - step.last.time
        if step.is_missed:
            return unseen < RETRIED
        if has_joints or unseen > LONGEST_UNSEEN:
            return True
        doubtful = DOUBTFUL * (BESIDE_ANOTHER if neighbours(step, moment) else 1)
        return step.motion.spread > doubtful * step.last.size

    return [
        HandAt(joint.crop_of_hand(step.joints), key, step.is_missed or step.motion.spread > ASTRAY * step.last.size)
        for key, step in moment.steps.items()
        if is_due(step)
    ]


def behind_others(moment: Moment, tried: Sequence[HandAt]) -> list[HandAt]:
    """Retries for the hands that were missed beside a visible hand, with the visible one painted out."""
    missed = [each for each in tried if each.tracklet is not None and moment.steps[each.tracklet].is_missed]
    known = known_hands(moment) if missed else []
    again = (each._replace(is_rough=False, without=hands_in_the_way(each.crop, known)) for each in missed)
    return [each for each in again if each.without]


def at_wrists(moment: Moment, persons: Sequence[Person]) -> list[HandOnArm]:
    known, arms = known_hands(moment), product(persons, (LEFT, RIGHT))
    return [HandOnArm(*arm, known) for arm in arms if is_arm_free(*arm, known, moment.picture.color)]


def in_doubt(moment: Moment, earlier: Moment) -> list[Person]:
    """The people near whom a hand was just lost or found. Their arms best show where it went, or whose it is."""
    doubted = []
    for key, step in moment.steps.items():
        prior = earlier.steps.get(key)
        if step.is_missed != (prior is None or prior.is_missed) and (step.is_seen or step.beliefs[IS_HAND] > 0):
            reach = [(length(step.motion.point - one.face.centre) / one.face.width, one) for one in moment.persons]
            doubted += [one for gap, one in sorted(reach, key=lambda pair: pair[0])[:1] if one.body and gap < ARM]
    return list(dict.fromkeys(doubted))

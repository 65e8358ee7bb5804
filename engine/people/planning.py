"""Which hands the networks are asked about in a picture. It goes by the frames' times and content alone."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from engine.people import landmarks as joint
from engine.people.carrying import neighbours
from engine.people.crops import length
from engine.people.landmarks import HandPose
from engine.people.moments import Moment, Step
from engine.people.parts import LEFT, RIGHT, Person, is_inside
from engine.people.requests import HandAt, HandOnArm
from engine.people.search import AT_THE_WRIST

LONGEST_UNSEEN = 0.25  # seconds for which flow alone may carry a hand
RETRIED = 0.11  # seconds after its last sighting for which a missed hand is asked about
DOUBTFUL, ASTRAY = 0.11, 0.4  # hand sizes of uncertainty that call for the network, and for a wider crop


def known_hands(moment: Moment) -> list[HandPose]:
    return [step.last.pose._replace(joints=step.joints) for step in moment.steps.values() if not step.is_missed]


def at_tracklets(moment: Moment, has_joints: bool) -> list[HandAt]:
    """Without joints, only where flow may have strayed."""

    def is_due(step: Step) -> bool:
        unseen = moment.time - step.last.time
        if step.is_missed:
            return unseen < RETRIED
        return has_joints or unseen > LONGEST_UNSEEN or step.motion.spread > DOUBTFUL * step.last.size

    return [
        HandAt(joint.crop_of_hand(step.joints), key, step.is_missed or step.motion.spread > ASTRAY * step.last.size)
        for key, step in moment.steps.items()
        if is_due(step)
    ]


def at_wrists(moment: Moment, persons: Sequence[Person]) -> list[HandOnArm]:
    """Where these people's arms end at no known hand."""
    known, requests = known_hands(moment), []
    for person, side in product(persons, (LEFT, RIGHT)):
        if person.shows(joint.WRISTS[side]):
            wrist, knuckles = person.arm_end(side)
            gap = min((length(hand.joints[joint.WRIST] - wrist) for hand in known), default=np.inf)
            if is_inside(knuckles, moment.picture.color) and gap > AT_THE_WRIST * person.face.width:
                requests.append(HandOnArm(person, side, known))
    return requests

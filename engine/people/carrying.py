"""Propagating people and hands to a later frame by optical flow."""

import math
from dataclasses import replace

import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import length
from engine.people.flow import FlowFrame, consensus
from engine.people.kalman import Reading, as_place
from engine.people.moments import Moment, Step
from engine.people.parts import Person

FOLLOWED = [0, 1, 2, 5, 6, 9, 10, 13, 14, 17, 18]  # the joints of a hand that flow carries
# Flow's standard deviation, in part sizes: at rest; per size moved; per size off the predicted course, as when flow
# catches on the background; and when all the part's pixels change.
AT_REST, BY_TRAVEL, BY_JOLT, BY_CHANGE = 0.004, 0.1, 0.5, 0.2
OVERLAP, FAST = 1.2, 12.0  # overlap distance, in both hands' sizes summed; passing speed, in sizes a second
BEHIND = 0.05  # metres


def carry_hands(earlier: Moment, moment: Moment, changes: np.ndarray) -> dict[int, Step]:
    """Advance each tracklet. Flow misses plain skin and fingers, so it counts for less where many pixels changed."""
    seconds, picture = moment.time - earlier.time, moment.picture
    # Flow would sweep a hand along with one that it passes, and follows nothing that the network has lost.
    carried = {key: step for key, step in earlier.steps.items() if not (step.is_missed or is_passing(step, earlier))}
    shifts: dict[int, Reading | None] = {}
    if carried:
        points = np.concatenate([step.joints[FOLLOWED] for step in carried.values()])
        expected = np.repeat([step.motion.velocity * seconds for step in carried.values()], len(FOLLOWED))
        found = picture.shifts_since(earlier.picture, points, expected.view(float).reshape(-1, 2))
        for (key, step), own in zip(carried.items(), found.reshape(len(carried), -1, 2), strict=True):
            size, (shift, scatter) = step.last.size, consensus(own)
            blindness = BY_CHANGE * size * picture.share_near(changes, step.motion.point, size)
            jolt = 0 if shift is None else BY_JOLT * abs(as_place(shift) - step.motion.velocity * seconds)
            shifts[key] = shift_of(shift, math.hypot(scatter, blindness, jolt), size)
    return {
        key: Step(
            step.last,
            step.motion.advanced(seconds, step.last.size, shifts.get(key)),
            shifts.get(key),
            is_missed=step.is_missed,
            beliefs=step.beliefs,
        )
        for key, step in earlier.steps.items()
    }


def shift_of(shift: np.ndarray | None, doubt: float, size: float) -> Reading | None:
    if shift is None:
        return None
    return Reading(as_place(shift), math.hypot(AT_REST * size, BY_TRAVEL * length(shift), doubt))


def neighbours(step: Step, moment: Moment) -> list[Step]:
    """The other tracklets that overlap this one."""
    return [
        other
        for other in moment.steps.values()
        if other is not step
        and abs(other.motion.place - step.motion.place) < OVERLAP * (other.last.size + step.last.size)
    ]


def is_passing(step: Step, moment: Moment) -> bool:
    """Whether the hand is behind another or, without depth, crosses one at speed."""
    return any(
        other.last.depth < step.last.depth - BEHIND
        if other.last.depth and step.last.depth
        else abs(other.motion.velocity - step.motion.velocity) > FAST * step.last.size
        for other in neighbours(step, moment)
        if not other.is_missed
    )


def carry_person(person: Person, then: FlowFrame, now: FlowFrame, hands: list[Step]) -> tuple[Person, Reading | None]:
    """The person moved by flow, and the face's shift or None. Flow under a hand must not drag the face along."""
    face, body = person.face, person.body
    points = face.probes() if body is None else np.vstack([face.probes(), body.joints[joint.ARMS]])
    shifts = now.shifts_since(then, points, np.zeros(2))
    for hand in hands:
        shifts[:11][np.hypot(*(points[:11] - hand.joints[9]).T) < 1.3 * hand.last.size] = np.nan
    head, scatter = consensus(shifts[:9])
    if body:
        trunk, shoulders = consensus(shifts[6:11])[0], consensus(shifts[9:11])[0]
        trunk = np.zeros(2) if trunk is None else trunk
        if shoulders is not None and length(trunk - shoulders) > 0.1 * face.width:
            head = trunk = min(trunk, shoulders, key=length)
            scatter = 0.1 * face.width
        moves = np.tile(trunk, (len(body.joints), 1))
        moves[joint.ARMS[2:]] = np.where(np.isnan(shifts[11:]), trunk, shifts[11:])
        moves[joint.LITTLE_KNUCKLES] = moves[joint.INDEX_KNUCKLES] = moves[joint.WRISTS]
        body = body._replace(joints=body.joints + moves, crop=body.crop.moved(trunk))
    face = face if head is None else face._replace(centre=face.centre + head)
    return replace(person, face=face, body=body), shift_of(head, scatter, face.width)

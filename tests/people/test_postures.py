"""Faces and bodies in the pictures between keyframes."""

import numpy as np

from engine.people import landmarks as joint
from puppets import HandPuppet, Puppet, Stage, gap, moved

PERSON = Puppet()


def reaching(at):
    palm = (200 + 6 * at, 150)
    return Puppet(palms=(palm, None)), HandPuppet(palm)


def wrist_error(people, things):
    return gap(people.persons[0].posture.joints[joint.WRISTS[0]], things[0].joints[joint.WRISTS[0]])


def test_a_moving_arm_is_never_far_behind_and_a_still_one_costs_no_more():
    stage, plain = Stage(has_joints=True), Stage()
    assert max(wrist_error(stage.show(*reaching(at)), reaching(at)) for at in range(14)) < 0.3 * PERSON.width
    still = Stage(has_joints=True)
    for each in (still, plain):
        each.show(PERSON, frames=30)
    assert still.asked.count("body") == plain.asked.count("body")
    assert (still.asked.count("face"), plain.asked.count("face")) == (31, 0)


def test_in_hindsight_joints_are_interpolated_between_keyframes():
    casts = [reaching(at) for at in range(16)]
    errors = list(map(wrist_error, Stage(has_joints=True).in_hindsight(casts), casts))
    assert max(errors[:10]) < 0.01


def test_the_head_s_joints_keep_up_with_the_face():
    stage = Stage(has_joints=True)
    for at in range(8):
        (person,) = stage.show(now := moved(PERSON, 2 * at)).persons
        np.testing.assert_allclose(person.posture.joints[joint.NOSE], now.joints[joint.NOSE], atol=0.01)


def test_landmarks_that_the_network_has_lost_are_empty_until_it_finds_them_again():
    stage = Stage(has_joints=True)
    seen = [stage.show(moved(PERSON, 0, face_score=score)).persons[0].landmarks for score in (0.9, 0.1, 0.9)]
    assert [pose is not None for pose in seen] == [True, False, True]

"""Fingers and arms: what is measured, and what is left empty."""

import numpy as np
import pytest

from engine.people import landmarks as joint
from engine.people.parts import LEFT
from engine.tracks.tracker import Tracker
from puppets import HandPuppet, Prop, Puppet, box, measure, placed
from support import disc

PERSON, HAND = Puppet(), HandPuppet((260, 130), 32)
LEFT_SHOULDER, LEFT_ELBOW, LEFT_WRIST = 0, 2, 4


def track_of(part, *things):
    (track,) = placed(measure(Tracker(mirrored=False, has_joints=True), things, [part]))
    return track


def test_fingers_that_only_flow_has_placed_are_left_empty():
    assert track_of(HAND.known(), HAND).joints_px.shape == (21, 2)
    assert track_of(HAND.known(shape=None), HAND).joints_px is None


def test_a_palm_s_normal_goes_by_the_hand_s_side():
    left, right = (track_of(HAND.known(looks_left=is_left), HAND).normal for is_left in (True, False))
    assert left == pytest.approx(np.negative(right), abs=0.05)


def test_joints_that_are_hidden_or_outside_the_picture_are_left_empty():
    at_the_edge = Puppet((260, 50))
    arms = track_of(at_the_edge, at_the_edge).arms_px
    assert np.isnan(arms[:, 0]).tolist() == [False, False, True, False, True, True]


def test_a_hand_before_a_shoulder_does_not_give_it_its_depth():
    hand = Prop(disc(*PERSON.joints[joint.SHOULDERS[LEFT]], 12), depth=0.78)
    assert np.isnan(track_of(PERSON, PERSON, hand).arms[LEFT_SHOULDER]).all()


def test_an_elbow_at_the_arm_s_outline_is_measured_on_the_arm_and_not_on_the_wall():
    x, y = np.int32(PERSON.joints[joint.ELBOWS[LEFT]])
    wall = Prop(box(x - 1, y - 20, 320, y + 20), depth=2.5)
    assert track_of(PERSON, PERSON, wall).arms[LEFT_ELBOW, 2] == pytest.approx(PERSON.depth, abs=0.1)


def test_a_wrist_that_no_forearm_could_reach_is_left_empty():
    stretched = Puppet(palms=((20, 200), None))
    arms = track_of(stretched, stretched).arms
    assert np.isnan(arms[[LEFT_ELBOW, LEFT_WRIST], 0]).tolist() == [False, True]

"""Following hands by flow and by the hand network, which fails and errs as each test says."""

from dataclasses import replace

import numpy as np
import pytest

from puppets import HandPuppet, Stage, confirmed, gap, moved

HAND = HandPuppet((100, 120), 30)
A_WHILE = 60  # frames


def watching(*puppets, **options):
    (stage := Stage(**options)).show(*puppets)
    return stage


def test_a_hand_that_gathers_speed_keeps_its_tracklet():
    stage = watching(small := HandPuppet((20, 120), 20))
    for shift in np.cumsum(np.arange(1, 9) * 7):
        (hand,) = stage.show(puppet := moved(small, shift)).hands
        assert (hand.id, gap(hand.palm, puppet.at) < 3) == (0, True)


def test_a_missed_hand_keeps_its_course_for_a_moment_with_half_its_confidence():
    stage = watching(HAND)
    for step in range(1, 5):
        stage.show(moved(HAND, 10 * step))
    (hand,) = stage.show().hands
    assert (gap(hand.palm, moved(HAND, 50).at) < 4, hand.confidence <= 0.5, hand.shape) == (True, True, None)
    assert stage.show(frames=3).hands == []


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_a_still_hand_is_inferred_about_four_times_a_second_at_any_frame_rate(rate):
    stage = Stage()
    shown = [stage.show(HAND, time=at / rate) for at in range(3 * rate)]
    assert 6 <= sum(people.hands[0].shape is not None for people in shown[rate:]) <= 10


def test_a_hand_that_travels_is_inferred_more_often_than_one_that_rests():
    def inferred(speed):
        stage = watching(HAND)
        return sum(stage.show(moved(HAND, speed * step)).hands[0].shape is not None for step in range(1, 14))

    assert inferred(14) > inferred(0)


def test_with_joints_every_frame_is_inferred():
    stage = watching(HAND, has_joints=True)
    assert all(stage.show(moved(HAND, step)).hands[0].shape is not None for step in range(1, 6))


def test_a_hand_that_leaps_is_found_in_a_wider_crop():
    stage = watching(HAND, has_joints=True)
    (hand,) = stage.show(leapt := moved(HAND, 45, is_painted=False)).hands
    assert (hand.id, gap(hand.palm, leapt.at) < 2) == (0, True)


def test_a_hand_that_has_left_the_picture_is_gone_though_the_network_still_sees_it():
    stage = watching(HAND)
    assert [stage.show(moved(HAND, -8 * step)).hands for step in range(1, 22)][-1] == []


def test_two_that_come_to_lie_on_one_hand_are_one():
    stage = watching(HAND, moved(HAND, 60), has_joints=True)
    for step in range(1, 21):
        stage.show(HAND, moved(HAND, 60 - 3 * step))
    assert len(stage.show(HAND, frames=5).hands) == 1


def test_a_hand_is_still_seen_when_a_plainer_one_touches_it():
    stage = watching(HAND, plain := moved(HAND, 80, is_plain=True), has_joints=True)
    for step in range(1, 21):
        hands = confirmed(stage.show(HAND, moved(plain, -3 * step)))
        assert [(hand.id, hand.is_missed) for hand in hands] == [(0, False), (1, False)]


@pytest.mark.parametrize("has_depth", [True, False])
def test_hands_that_pass_each_other_keep_their_tracklets(has_depth):
    back, front = HandPuppet((60, 120), 26, 0.9), HandPuppet((260, 120), 32, 0.7)
    stage = watching(back, front, has_depth=has_depth)
    for step in range(1, 15):
        people = stage.show(moved(back, 14 * step), moved(front, -14 * step))
    assert [hand.id for hand in confirmed(people)] == [1, 0]


def test_a_tracklet_does_not_leap_to_a_hand_far_behind_it():
    stage = watching(HAND, has_depth=True, has_joints=True)
    assert [hand.id for hand in stage.show(replace(HAND, depth=1.3), frames=5).hands] == [1]


def test_the_network_s_jitter_hardly_shakes_a_still_palm():
    stage, rng, picture = watching(HAND), np.random.default_rng(0), replace(HAND, presence=0)
    seen = [moved(HAND, *rng.uniform(-0.5, 0.5, 2), is_painted=False) for _ in range(2 * A_WHILE)]
    palms = [stage.show(picture, each).hands[0].palm for each in seen]
    assert np.abs(np.diff(palms[A_WHILE:], axis=0)).max() < 0.2


def test_an_answer_is_not_changed_by_later_frames():
    stage = watching(HAND)
    (hand,) = stage.show(HAND).hands
    joints, palm = hand.joints.copy(), hand.palm.copy()
    stage.show(moved(HAND, 9), frames=10)
    assert np.array_equal(hand.joints, joints)
    assert np.array_equal(hand.palm, palm)

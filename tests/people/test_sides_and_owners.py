"""Whether a hand is one, whose it is, and which side it is on."""

from dataclasses import replace

import numpy as np
import pytest

from engine.people.markov import IS_HAND, IS_LEFT
from engine.people.parts import LEFT, RIGHT
from puppets import HandPuppet, Puppet, Stage, confirmed, moved

MIDDLE = HandPuppet((160, 150))
HOLDS_LEFT, HOLDS_RIGHT = Puppet(palms=(MIDDLE.at, None)), Puppet(palms=(None, MIDDLE.at))
UNSEEN = {"face_score": 0, "score": 0, "presence": 0}
PAIR = HandPuppet((90, 150)), HandPuppet((230, 150))
PLAIN, MISREAD = Puppet(palms=(PAIR[1].at, PAIR[0].at)), Puppet(palms=(PAIR[0].at, PAIR[1].at))


def sides(people):
    return [hand.side for hand in confirmed(people)]


@pytest.mark.parametrize(("at", "side"), [((130, 150), LEFT), ((190, 150), RIGHT)])
def test_a_hand_across_the_body_is_that_of_the_arm_that_ends_at_it(at, side):
    assert sides(Stage().show(Puppet(palms=(at, None) if side == LEFT else (None, at)), HandPuppet(at))) == [side]


@pytest.mark.parametrize(("at", "side"), [((270, 60), LEFT), ((50, 60), RIGHT)])
def test_with_no_arm_at_it_a_hand_is_that_of_the_side_that_it_is_on(at, side):
    assert sides(Stage().show(Puppet(), HandPuppet(at))) == [side]


@pytest.mark.parametrize(("leftness", "side"), [(0.9, LEFT), (0.1, RIGHT)])
def test_in_the_middle_a_hand_s_shape_decides_but_not_confidently(leftness, side):
    (hand,) = Stage().show(Puppet(), HandPuppet((160, 130), leftness=leftness)).hands
    assert (hand.side, 0.5 < hand.confidence < 0.8) == (side, True)


@pytest.mark.parametrize(("leftness", "side"), [(0.98, LEFT), (0.02, RIGHT), (0.7, None)])
def test_a_lone_hand_has_a_side_only_if_its_shape_is_clear(leftness, side):
    assert sides(Stage().show(replace(MIDDLE, leftness=leftness))) == [side]


def test_a_shape_that_is_only_fairly_clear_gives_a_side_in_time():
    assert sides(Stage().show(replace(MIDDLE, leftness=0.7), frames=30)) == [LEFT]


def test_one_misread_shape_does_not_turn_a_lone_hand_s_side():
    (stage := Stage(has_joints=True)).show(replace(MIDDLE, leftness=0.99), frames=10)
    assert sides(stage.show(replace(MIDDLE, leftness=0.0))) == [LEFT]


def after_misreading(hands, before, after):
    (stage := Stage()).show(before, *hands, frames=90)
    unpainted = replace(after, is_painted=False)
    return sides(stage.show(replace(before, presence=0, face_score=0), unpainted, *hands, frames=45))


def test_two_hands_vouch_for_each_other_while_arms_are_misread():
    assert after_misreading(PAIR, PLAIN, MISREAD) == [RIGHT, LEFT]


def test_one_hand_alone_may_have_slipped_onto_the_other():
    assert after_misreading([MIDDLE], HOLDS_LEFT, HOLDS_RIGHT) == [RIGHT]


def test_a_body_that_is_found_late_overrules_a_long_misread_shape():
    (stage := Stage()).show(hand := replace(MIDDLE, leftness=0.1), unseen := replace(HOLDS_LEFT, **UNSEEN), frames=150)
    stage.frames_until(lambda people: people.persons, unseen, hand, seen := replace(HOLDS_LEFT, is_painted=False))
    assert sides(stage.show(unseen, hand, seen, frames=30)) == [LEFT]


def test_a_person_s_two_hands_have_two_sides_though_both_look_left():
    assert sides(Stage().show(PLAIN, *(replace(hand, leftness=0.99) for hand in PAIR))) == [RIGHT, LEFT]


@pytest.mark.parametrize("hand", [HandPuppet((150, 170), 70), HandPuppet((290, 200), 14)], ids=["large", "far"])
def test_a_hand_that_cannot_be_theirs_is_nobody_s(hand):
    assert [each.person for each in Stage().show(Puppet((60, 40), 24), hand).hands] == [None]


def believed(hand, leftness):
    """The hands that are decided on, where the evidence has come to say that this one is a hand and nobody's."""
    (stage := Stage()).push(Puppet((60, 40), 24), hand)
    (step,) = stage.stage._moments[-1].steps.values()
    step.beliefs = {IS_HAND: np.float64(3), IS_LEFT: np.float64(leftness), 0: np.float64(-4)}
    return [(each.person, each.side) for each in confirmed(stage.stage.pop())]


@pytest.mark.parametrize(("leftness", "side"), [(3, LEFT), (-3, RIGHT), (0.5, None)])
def test_a_stranger_s_hand_beside_a_person_has_the_side_that_is_believed(leftness, side):
    assert believed(HandPuppet((280, 190)), leftness) == [(None, side)]


def test_a_hand_on_a_face_that_is_nobody_s_is_only_the_cheek():
    assert believed(HandPuppet((64, 44), 14, is_painted=False), 3) == []


def test_a_hand_is_that_of_the_person_whose_wrist_is_at_it_and_not_of_the_nearer():
    people = Stage().show(Puppet((120, 50), 30), Puppet((250, 50), 30, palms=(None, MIDDLE.at)), MIDDLE)
    assert [hand.person for hand in confirmed(people)] == [
        max(people.persons, key=lambda one: one.face.centre[0]).number
    ]


def test_a_cheek_that_the_hand_network_keeps_taking_for_a_hand_is_none():
    cheek = HandPuppet((172, 58), presence=0.75, is_painted=False)
    (stage := Stage(has_joints=True)).show(PLAIN, PAIR[0], cheek)
    assert all(len(confirmed(stage.show(PLAIN, PAIR[0], cheek))) == 1 for _ in range(60))


def test_a_person_has_no_third_hand():
    assert sides(Stage().show(PLAIN, *PAIR, moved(PAIR[1], 14, presence=0.9), frames=3)) == [RIGHT, LEFT]

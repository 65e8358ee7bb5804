"""Whose a hand is, which side it is on, and who has come back."""

from dataclasses import replace

import pytest

from engine.people.identities import Reidentifier, share_out, weigh_side
from engine.people.parts import LEFT, RIGHT
from puppets import HandPuppet, Puppet, moved, paint

PERSON, RED = Puppet((80, 50), 24), (190, 20, 20)
MIDDLE = HandPuppet((160, 150))
HOLDS_LEFT, HOLDS_RIGHT = Puppet(palms=(MIDDLE.at, None)), Puppet(palms=(None, MIDDLE.at))
LONG = 600  # frames


def entered(register, *puppets):
    people = [puppet.known(number=-1) for puppet in puppets]
    register.enter(people, paint(*puppets).color)
    return people


def numbers_on_return(before, after, away):
    register = Reidentifier()
    for person in entered(register, *before):
        person.unseen = away
        register.leave(person)
    return [person.number for person in entered(register, *after)]


@pytest.mark.parametrize(("away", "number"), [(5, 0), (LONG, 1)])
def test_within_a_moment_one_is_known_by_their_place_whatever_is_before_their_chest(away, number):
    assert numbers_on_return([PERSON], [replace(PERSON, clothes=RED)], away) == [number]


def test_two_who_are_dressed_alike_are_told_apart_by_their_places():
    other = moved(PERSON, 160)
    assert numbers_on_return([replace(PERSON, grain=0), replace(other, grain=0)], [replace(other, grain=0)], LONG) == [
        1
    ]


def test_something_that_passes_before_the_chest_is_not_taken_for_the_clothes():
    register = Reidentifier()
    (person,) = entered(register, PERSON)
    register.note_clothes(person, paint(replace(PERSON, clothes=RED)).color)
    register.leave(person)
    assert entered(register, moved(PERSON, 160))[0].number == person.number


def test_a_stream_of_passers_by_does_not_pile_up():
    register = Reidentifier()
    for person in entered(register, *[PERSON] * 40):
        register.leave(person)
    assert len(register.absent) < 40


def side_of(hand, puppet=None):
    share_out([hand], [puppet.known()] if puppet else [])
    return hand.side


@pytest.mark.parametrize(("at", "side"), [((120, 150), LEFT), ((200, 150), RIGHT)])
def test_a_hand_across_the_body_is_that_of_the_arm_that_ends_at_it(at, side):
    assert side_of(HandPuppet(at).known(), Puppet(palms=(at, None) if side == LEFT else (None, at))) == side


@pytest.mark.parametrize(("at", "side"), [((290, 60), LEFT), ((30, 60), RIGHT)])
def test_with_no_arm_at_it_a_hand_is_that_of_the_side_that_it_is_on(at, side):
    assert side_of(HandPuppet(at).known(), Puppet()) == side


@pytest.mark.parametrize(("leftness", "side"), [(0.9, LEFT), (0.1, RIGHT)])
def test_in_the_middle_a_hand_s_shape_decides(leftness, side):
    assert side_of(HandPuppet((160, 100), leftness=leftness).known(), Puppet()) == side


def test_a_slight_doubt_does_not_turn_a_hand_s_side():
    assert side_of(HandPuppet((160, 100), leftness=0.4).known(side=LEFT), Puppet()) == LEFT


def test_a_wrist_that_the_body_network_sees_outweighs_one_that_it_supposes():
    person, hand = Puppet(palms=((168, 150), (158, 150))).known(), MIDDLE.known()
    person.body.visibility[16] = 0.1
    share_out([hand], [person])
    assert hand.side == LEFT


@pytest.mark.parametrize(("leftness", "side"), [(0.98, LEFT), (0.02, RIGHT), (0.7, None)])
def test_a_lone_hand_has_a_side_only_if_its_shape_is_clear(leftness, side):
    assert side_of(replace(MIDDLE, leftness=leftness).known()) == side


def test_a_hand_whose_body_is_lost_keeps_the_side_that_its_arm_gave():
    hand = replace(MIDDLE, leftness=0.02).known()
    assert (side_of(hand, HOLDS_LEFT), side_of(hand)) == (LEFT, LEFT)


def side_after(agreeing, misread, is_paired, depth=0.0):
    """A left hand's, after so many looks at the body of each kind."""
    hand, person, wrong = MIDDLE.known(depth=depth), HOLDS_LEFT.known(), HOLDS_RIGHT.known().body
    share_out([hand], [person])
    for look in range(agreeing + misread):
        person.body = person.body if look < agreeing else wrong
        weigh_side(hand, person, is_paired)
        share_out([hand], [person])
    return hand.side


def test_two_hands_vouch_for_each_other_while_arms_are_misread_but_one_alone_may_have_slipped():
    assert (side_after(20, 6, is_paired=True), side_after(20, 6, is_paired=False)) == (LEFT, RIGHT)


def test_depth_settles_a_side_after_a_few_looks():
    assert side_after(3, 12, is_paired=False, depth=0.8) == LEFT


@pytest.mark.parametrize("puppet", [HandPuppet((90, 150), 80), HandPuppet((300, 200), 14)], ids=["large", "far"])
def test_a_hand_that_cannot_be_theirs_is_nobody_s(puppet):
    share_out([hand := puppet.known()], [PERSON.known()])
    assert hand.person is None


def test_a_hand_is_that_of_the_person_whose_wrist_is_at_it():
    other, owner = Puppet((130, 50)).known(), Puppet((250, 50), palms=(None, MIDDLE.at)).known(1)
    share_out([hand := MIDDLE.known()], [other, owner])
    assert hand.person is owner


def test_a_hand_stays_its_owner_s_when_another_s_wrist_comes_nearer():
    owner, other = (
        Puppet((90, 50), palms=((150, 150), None)).known(),
        Puppet((230, 50), palms=(None, MIDDLE.at)).known(1),
    )
    share_out([hand := MIDDLE.known(person=owner, side=LEFT)], [other, owner])
    assert hand.person is owner


def test_a_person_has_two_hands_and_a_missed_one_gives_way():
    person = Puppet(palms=((240, 150), (80, 150))).known()
    hands = [HandPuppet((x, 150)).known(misses=misses) for x, misses in ((240, 1), (80, 0), (270, 0))]
    share_out(hands, [person])
    assert [hand.person for hand in hands] == [None, person, person]

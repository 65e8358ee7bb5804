"""What later frames change in the people stage's answer, beside the answer that it gives at once."""

from dataclasses import replace

import pytest

from engine.people.parts import LEFT, RIGHT
from puppets import HandPuppet, Puppet, Stage, confirmed, gap, moved

HAND = HandPuppet((60, 120), 30)
PATH = [moved(HAND, 8 * step) for step in range(20)]


def both_ways(casts):
    """Each frame's hands: at once, and in hindsight."""
    live = Stage(has_joints=True)
    answers = [live.show(*things) for things in casts], Stage(has_joints=True).in_hindsight(casts)
    return [[confirmed(people) for people in each] for each in answers]


def test_a_hand_is_followed_back_to_where_it_entered():
    live, late = both_ways([[], *([replace(hand, score=0.9 * (at > 8))] for at, hand in enumerate(PATH))])
    assert not any(live[:10])
    assert late[0] == []
    assert all(gap(hand.palm, true.at) < 1 for (hand,), true in zip(late[1:], PATH, strict=True))
    assert len({hand.id for (hand,) in late[1:]}) == 1


def test_blur_is_bridged_with_half_the_confidence_and_no_joints():
    live, late = both_ways([[replace(hand, presence=0.95 * (not 8 <= at < 13))] for at, hand in enumerate(PATH)])
    assert live[12] == []
    for (hand,), true in zip(late[8:13], PATH[8:13], strict=True):
        assert (gap(hand.palm, true.at) < 3, hand.confidence <= 0.5, hand.shape) == (True, True, None)


def test_a_hand_that_never_comes_back_does_not_coast():
    live, late = both_ways([[hand] for hand in PATH[:5]] + [[]] * 10)
    assert (len(live[5]), late[5]) == (1, [])


def test_a_long_absence_is_a_gap():
    _, late = both_ways([[replace(HAND, presence=0.95 * (not 3 <= at < 16))] for at in range(40)])
    assert not any(late[3:16])


def test_a_side_that_becomes_clear_was_that_side_from_the_start():
    live, late = both_ways([[replace(hand, leftness=0.3 if at < 3 else 0.99)] for at, hand in enumerate(PATH)])
    assert (live[0][0].side, {hand.side for (hand,) in late}) == (None, {LEFT})


def test_a_first_misreading_of_the_arms_is_put_right():
    hand = HandPuppet((160, 150))
    live, late = both_ways([[Puppet(palms=(hand.at, None)), hand]] + [[Puppet(palms=(None, hand.at)), hand]] * 29)
    assert (live[0][0].side, {hand.side for (hand,) in late}) == (LEFT, {RIGHT})


def test_a_phantom_that_seemed_sure_at_first_is_dropped():
    ghost = HandPuppet((50, 60), is_painted=False)
    live, late = both_ways([[Puppet(), replace(ghost, presence=0.6 if at else 0.95)] for at in range(30)])
    assert (len(live[0]), any(late)) == (1, False)


@pytest.mark.parametrize("has_joints", [False, True])
def test_nothing_is_followed_back_across_a_cut(has_joints):
    stage = Stage(has_joints)
    stage.push(replace(HAND, score=0), wall=(200, 200, 200))
    stage.push(replace(HAND, score=0))
    stage.push(moved(HAND, 20))
    assert [len(stage.stage.pop().hands) for _ in range(3)] == [0, 1, 1]

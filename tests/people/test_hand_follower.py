"""Following hands by flow and by the hand network, which fails and errs as each test says."""

from dataclasses import replace

import numpy as np
import pytest

from engine.core.workers import Workers
from engine.people.flow import FlowFrame
from engine.people.hands import HandFollower
from engine.people.identities import share_out, weigh_side
from engine.people.parts import LEFT, RIGHT
from puppets import HandPuppet, Puppet, StandInNetworks, gap, moved

HAND = HandPuppet((100, 120), 30)
A_WHILE = 90  # frames, in which the network has looked several times


class Watch:
    """The follower alone: nothing searches for a hand that it loses."""

    def __init__(self, networks, *puppets, **options):
        self.networks, self.follower, self.options = networks, HandFollower(), options
        self.picture = FlowFrame(networks.show(*puppets, **options))
        for puppet in puppets:
            self.add(puppet)

    @property
    def hands(self):
        return self.follower.hands

    def add(self, puppet):
        self.follower.add(self.networks, puppet.pose(), self.picture, self.picture)
        return self.hands[-1]

    def carry(self, *things):
        """By flow alone. Returns the pixels that have changed."""
        earlier, self.picture = self.picture, FlowFrame(self.networks.show(*things, **self.options))
        probes = zip(*self.follower.probes(), strict=True)
        self.follower.carry([self.picture.shifts_since(earlier, *probe) for probe in probes])
        return self.picture.changes_since(earlier)

    def look(self, changes):
        self.follower.look(self.networks, Workers(1), self.picture, changes)

    def show(self, *things, frames=1):
        for _ in range(frames):
            self.look(self.carry(*things))
        return self.hands

    def lose(self):
        """Frames with nothing in them, until no hand is followed."""
        assert any(not self.show() for _ in range(A_WHILE))


@pytest.fixture
def watching(monkeypatch):
    networks = StandInNetworks(monkeypatch)
    return lambda *puppets, **options: Watch(networks, *puppets, **options)


def swept(still, passing, speed):
    """How far a still hand moves in a frame in which flow sees only the other."""
    follower = HandFollower()
    follower.hands, start = [still, passing], still.palm
    passing.velocity = np.array([speed, 0.0])
    follower.carry([np.tile(passing.velocity, (len(points), 1)) for points in follower.probes()[0]])
    return gap(still.palm, start)


def test_a_hand_behind_another_is_not_swept_along_but_one_that_is_held_in_it_goes_with_it():
    assert [swept(HAND.known(depth=depth), moved(HAND, 20).known(depth=0.7), 5) for depth in (0.9, 0.7)] == [0, 5]


def test_without_depth_only_a_fast_hand_is_taken_to_pass_another():
    assert [swept(HAND.known(), moved(HAND, 20).known(), speed) for speed in (20, 5)] == [0, 5]


def test_flow_keeps_up_with_a_hand_that_gathers_speed(watching):
    watch = watching(small := HandPuppet((20, 120), 20))
    for shift in np.cumsum(np.arange(1, 9) * 7):
        watch.carry(puppet := moved(small, shift))
        assert gap(watch.hands[0].palm, puppet.at) < 3


def test_a_hand_that_is_lost_for_a_frame_keeps_its_course(watching):
    watch = watching(HAND)
    for step in range(1, 5):
        watch.show(moved(HAND, 10 * step))
    (hand,) = watch.show()
    assert gap(hand.palm, moved(HAND, 50).at) < 4


def test_a_change_around_a_palm_that_flow_finds_still_is_looked_into_at_once(watching):
    watch = watching(HAND)
    watch.look(np.ones_like(watch.carry(replace(HAND, presence=0.8))))
    assert watch.hands[0].confidence == pytest.approx(0.8)


def test_a_hand_that_travels_is_looked_at_sooner_than_one_that_rests(watching):
    def frames_until_looked_at(speed):
        watch = watching(HAND, wall=(165, 165, 165))  # as bright as the hand, so that few pixels change
        steps = (watch.show(moved(HAND, speed * step, presence=0.8)) for step in range(1, A_WHILE))
        return next(at for at, (hand,) in enumerate(steps) if hand.confidence < 0.9)

    assert frames_until_looked_at(12) < frames_until_looked_at(0)


def test_a_hand_that_flow_loses_is_looked_for_at_once_and_more_widely(watching):
    faint = replace(HAND, grain=18)
    watch = watching(faint, wall=(165, 165, 165))
    leapt = moved(faint, 45, is_painted=False)
    watch.show(leapt)
    (hand,) = watch.show(leapt)
    assert gap(hand.palm, leapt.at) < 2


def test_a_hand_that_flow_cannot_see_is_followed_by_the_network_alone(watching):
    watch = watching(unseen := HandPuppet((20, 120), 14, is_painted=False))
    for shift in np.cumsum([5, 10, *[15] * 14]):
        (hand,) = watch.show(puppet := moved(unseen, shift))
    assert hand.velocity == pytest.approx((15, 0), abs=3)
    assert gap(hand.palm, puppet.at) < 2


def test_a_hand_that_leaves_the_picture_is_gone_though_the_network_still_sees_it(watching):
    watch = watching(HAND)
    for step in range(1, 20):
        watch.show(moved(HAND, -8 * step))
    assert watch.hands == []


def test_two_that_come_to_lie_on_one_hand_are_one(watching):
    watch = watching(HAND)
    watch.follower.hands = [*watch.hands, moved(HAND, 3).known()]
    assert len(watch.show(HAND)) == 1


def test_where_a_look_finds_the_other_hand_the_first_waits_for_its_own(watching):
    other = moved(HAND, 20, is_painted=False)
    watch = watching(unseen := replace(HAND, is_painted=False), other)
    first, second = watch.hands
    watch.show(other)
    assert watch.show(unseen, other) == [first, second]
    assert gap(first.palm, HAND.at) < 2


def test_a_hand_does_not_leap_to_one_that_is_far_behind_it(watching):
    watch = watching(HAND, has_depth=True)
    assert watch.show(replace(HAND, depth=1.3), frames=A_WHILE) == []


def test_a_hand_that_is_found_again_is_not_added_again(watching):
    watch = watching(HAND)
    watch.add(moved(HAND, 2))
    assert len(watch.hands) == 1


def added_late(watch, then, now):
    earlier, later = (FlowFrame(watch.networks.show(*things)) for things in (then, now))
    watch.follower.add(watch.networks, then[0].pose(), earlier, later, 3)
    return watch.hands


def test_a_hand_that_was_found_some_frames_ago_is_placed_where_it_is_now(watching):
    (hand,) = added_late(watching(), [HAND], [now := moved(HAND, 12)])
    assert gap(hand.palm, now.at) < 2


def test_a_hand_that_has_gone_since_it_was_found_is_not_added(watching):
    assert added_late(watching(), [HAND], []) == []


@pytest.mark.parametrize(
    ("changes", "wait", "side"),
    [
        ({}, 0, LEFT),
        ({"at": (280, 120)}, 0, None),
        ({"at": (150, 120), "size": 12}, 0, None),
        ({"at": (150, 120), "leftness": 0.0}, 0, None),
        ({}, A_WHILE, None),
    ],
    ids=["the same", "far off", "another size", "another shape", "much later"],
)
def test_a_hand_that_has_just_been_lost_hands_its_side_on(watching, changes, wait, side):
    watch = watching(left := replace(HAND, leftness=1.0, is_painted=False))
    watch.hands[0].side = LEFT
    watch.lose()
    watch.show(frames=wait)
    assert watch.add(replace(left, **changes)).side == side


def test_without_depth_a_side_that_was_handed_on_is_soon_put_right(watching):
    watch, person = watching(HAND), Puppet(palms=(HAND.at, None)).known()
    share_out(watch.hands, [person])
    for _ in range(20):
        weigh_side(watch.hands[0], person, True)
    watch.lose()
    hand, person.body = watch.add(HAND), Puppet(palms=(None, HAND.at)).known().body
    for _ in range(6):
        weigh_side(hand, person, True)
    share_out([hand], [person])
    assert hand.side == RIGHT


def test_the_network_s_jitter_does_not_shake_a_still_palm(watching):
    watch, rng, picture = watching(HAND), np.random.default_rng(0), replace(HAND, presence=0)
    seen = (moved(HAND, *rng.uniform(-0.5, 0.5, 2), is_painted=False) for _ in range(A_WHILE))
    assert np.ptp([watch.show(picture, each)[0].palm for each in seen], axis=0).max() < 0.1


def test_one_misread_look_does_not_turn_a_lone_hand_s_side(watching):
    watch = watching(left := replace(HAND, leftness=1.0))
    share_out(watch.hands, [])
    misread = replace(left, leftness=0.0, presence=0.8)
    assert any(watch.show(misread)[0].confidence < 0.9 for _ in range(A_WHILE))
    share_out(watch.hands, [])
    assert watch.hands[0].side == LEFT

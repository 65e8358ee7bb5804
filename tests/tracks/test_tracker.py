"""The tracks of painted people whose places are given."""

from dataclasses import replace

import numpy as np
import pytest

from engine.core.thumbnail import dilate
from engine.people.parts import GUESS, LEFT, RIGHT
from engine.tracks.tracker import Tracker
from puppets import HandPuppet, Prop, Puppet, area_of, band, box, gap, measure, moved, placed
from support import SHAPE, disc

PERSON, HAND = Puppet(), HandPuppet((260, 130), 32)
FORGIVING = Prop(disc(*HAND.at, 40), depth=HAND.depth)  # skin under all of the hand


@pytest.fixture
def tracker():
    return Tracker(mirrored=False, has_joints=False)


def states(track_map):
    return [track.state for track in track_map.tracks if track.label != "other"]


@pytest.mark.parametrize("at", [(312, 130), (160, 246)], ids=["cut", "outside"])
def test_a_hand_whose_fingers_are_in_view_is_seen_at_its_palm_s_estimated_place(tracker, at):
    hand = replace(HAND, at=at)
    (track,) = placed(measure(tracker, [hand], [hand]))
    assert (track.state, gap(track.pixel, at) < 8, track.position[2]) == ("seen", True, pytest.approx(hand.depth))


def test_a_missed_hand_whose_palm_is_outside_the_picture_is_out_of_view(tracker):
    hand = replace(HAND, at=(160, 246))
    assert states(measure(tracker, [Prop(box(100, 180, 220, 240))], [hand.known(is_missed=True)])) == ["out_of_view"]


def test_a_face_does_not_take_the_depth_of_a_hand_before_it(tracker):
    person, hand, fist = PERSON.known(), HandPuppet((174, 68)).known(), Prop(disc(164, 56, 24), depth=0.8)
    measure(tracker, [PERSON], [person])
    for _ in range(3):
        assert states(measure(tracker, [PERSON, fist], [person, hand]))[0] == "hidden"


def test_a_face_that_leans_forward_is_not_hidden(tracker):
    measure(tracker, [PERSON], [PERSON])
    assert states(measure(tracker, [replace(PERSON, depth=0.9)], [PERSON])) == ["seen"]


def test_without_depth_a_face_is_hidden_once_a_hand_covers_it(tracker):
    hand = HandPuppet((160, 58), 90)
    assert states(measure(tracker, [PERSON, hand], [PERSON, hand], has_depth=False))[0] == "hidden"


def test_a_face_s_depth_is_that_of_its_skin(tracker):
    cup = Prop(disc(160, 54, 16), depth=0.7)
    (face,) = placed(measure(tracker, [PERSON, cup], [PERSON], skin=PERSON.face() & ~cup.where))
    assert face.position[2] == pytest.approx(PERSON.depth)


def test_skin_far_behind_a_hand_s_fingers_is_not_the_hand_s(tracker):
    behind, hand = Prop(box(230, 60, 300, 105), depth=1.2), HAND
    palm = Prop(area_of(hand) & ~behind.where, depth=hand.depth)
    track_map = measure(tracker, [palm, behind], [hand])
    assert not track_map.pixels_of(placed(track_map)[0].id, SHAPE)[60:95].any()


def test_a_hand_that_has_slipped_onto_skin_behind_it_is_not_placed(tracker):
    assert placed(measure(tracker, [replace(FORGIVING, depth=1.2)], [HAND.known(depth=0.8)])) == []


@pytest.mark.parametrize("doubt", [{"is_missed": True}, {"id": GUESS}], ids=["missed", "guessed"])
def test_a_hand_that_no_network_confirms_is_placed_only_on_skin(tracker, doubt):
    assert [len(placed(measure(tracker, things, [HAND.known(**doubt)]))) for things in ([], [HAND])] == [0, 1]


def test_a_missed_hand_does_not_share_the_skin_of_a_confirmed_one(tracker):
    hands = [HAND.known(is_missed=True, side=LEFT), HAND.known(side=RIGHT)]
    assert [track.label for track in placed(measure(tracker, [HAND], hands))] == ["right_hand"]


@pytest.mark.parametrize(("has_depth", "hands"), [(True, 1), (False, 2)])
def test_a_guess_on_skin_that_joins_a_hand_is_its_arm_if_depth_says_so(tracker, has_depth, hands):
    guess, skin = moved(HAND, -70), Prop(box(150, 80, 300, 170), depth=HAND.depth)
    assert len(placed(measure(tracker, [skin], [HAND, guess.known(id=GUESS)], has_depth=has_depth))) == hands


def test_without_depth_a_guess_on_a_bare_chest_is_no_hand(tracker):
    chest, guess = Prop(box(130, 60, 190, 190)), HandPuppet((160, 150)).known(id=GUESS)
    found = placed(measure(tracker, [PERSON, chest], [PERSON, guess], has_depth=False))
    assert [track.label for track in found] == ["face"]


@pytest.mark.parametrize("things", [[], [Prop(box(200, 60, 320, 200), depth=0.87)]], ids=["alone", "before skin"])
def test_with_depth_the_outline_corrects_where_the_network_puts_a_palm(tracker, things):
    one, other = (placed(measure(tracker, [*things, HAND], [moved(HAND, error)]))[0] for error in (-4, 4))
    assert gap(one.pixel, other.pixel) < 2


def test_a_palm_that_merges_with_more_skin_stays_where_the_network_puts_it(tracker):
    (track,) = placed(measure(tracker, [Prop(box(170, 50, 272, 210), depth=HAND.depth)], [HAND]))
    assert gap(track.pixel, HAND.at) < 1


def test_a_palm_of_a_few_cells_moves_smoothly(tracker):
    steps = [moved(HAND, shift, size=7) for shift in np.arange(0, 4, 0.25)]
    assert max(gap(placed(measure(tracker, [hand], [hand]))[0].pixel, hand.at) for hand in steps) < 0.3


@pytest.mark.parametrize(("depth", "state"), [(0.99, "touching"), (0.9, "seen")])
def test_a_hand_at_the_cheek_touches_it_unless_it_is_before_it(tracker, depth, state):
    hand = HandPuppet((190, 70), 32, depth)
    assert states(measure(tracker, [PERSON, hand], [PERSON, hand])) == [state] * 2


def test_cells_without_readings_between_a_hand_and_a_face_are_no_contact(tracker):
    person, hand = Puppet(), HandPuppet((185, 60), depth=0.83)
    shadow = Prop(dilate(area_of(hand), 5), depth=0)
    assert {track.state for track in measure(tracker, [person, shadow, hand], [person, hand]).tracks} == {"seen"}


def test_hands_do_not_touch_because_their_bare_arms_do(tracker):
    other = moved(HAND, -120)
    arms = Prop(band(HAND.at, (200, 230), other.at, width=16), depth=HAND.depth)
    assert states(measure(tracker, [arms, HAND, other], [HAND, other])) == ["seen"] * 2


def test_a_track_s_pixels_hold_its_thin_fingers_too(tracker):
    track_map = measure(tracker, [HAND], [HAND])
    assert track_map.pixels_of(placed(track_map)[0].id, SHAPE)[area_of(HAND)].all()

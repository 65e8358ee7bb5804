"""Which id a hand or another piece of skin has from frame to frame."""

from dataclasses import replace

import pytest

from engine.people.parts import LEFT, RIGHT
from engine.tracks.tracker import Tracker
from puppets import HandPuppet, Prop, Puppet, band, box, measure, moved, placed
from support import disc

PERSON, HAND, OTHER_HAND = Puppet(), HandPuppet((260, 130)), HandPuppet((60, 130))


@pytest.fixture
def tracker():
    return Tracker(mirrored=False, has_joints=False)


def hand_ids(tracker, *parts):
    return [track.id for track in placed(measure(tracker, [], parts)) if track.label != "face"]


def test_a_hand_keeps_its_id_when_its_body_is_found_and_lost(tracker):
    hand, person = HAND.known(side=LEFT), PERSON.known()
    first = hand_ids(tracker, hand)
    assert hand_ids(tracker, person, replace(hand, person=0)) == first
    assert hand_ids(tracker, hand) == first


def test_a_stranger_s_hand_does_not_take_the_id_of_a_person_s_lost_one(tracker):
    person = PERSON.known()
    assert hand_ids(tracker, person, HAND.known(person=0, side=LEFT)) != hand_ids(tracker, HAND.known(side=LEFT))


def test_a_person_s_hand_has_its_old_id_again_once_it_is_known_as_theirs(tracker):
    person, again = PERSON.known(), HAND.known(side=LEFT)
    first = hand_ids(tracker, person, HAND.known(person=0, side=LEFT))
    assert hand_ids(tracker, person, again) != first
    assert hand_ids(tracker, person, replace(again, person=0)) == first


def test_a_lone_hand_that_returns_takes_the_id_of_the_nearest_lost_one(tracker):
    _, second = hand_ids(tracker, HAND, OTHER_HAND)
    assert hand_ids(tracker, moved(OTHER_HAND, 20)) == [second]


def test_its_side_counts_for_more_than_its_place(tracker):
    _, right = hand_ids(tracker, HAND.known(side=LEFT), OTHER_HAND.known(side=RIGHT))
    assert hand_ids(tracker, HAND.known(side=RIGHT)) == [right]


def test_the_tracks_of_passers_by_do_not_pile_up(tracker):
    for number in range(60):
        tracks = measure(tracker, [], [PERSON.known(number, has_body=False)]).tracks
    assert 1 < len(tracks) < 40
    assert tracks[-1].person == 59


def pieces(tracker, *areas, depth=1.0, has_depth=True):
    """Their ids, from left to right."""
    tracks = measure(tracker, [Prop(area, depth=depth) for area in areas], [], has_depth=has_depth).tracks
    return [track.id for track in sorted(tracks, key=lambda track: track.pixel)]


def test_specks_get_no_track(tracker):
    assert len(pieces(tracker, disc(50, 50, 3), disc(150, 50, 20), has_depth=False)) == 1


@pytest.mark.parametrize(("depth", "count"), [(0.4, 0), (1.5, 1)])
def test_with_depth_a_speck_is_known_by_its_real_size(tracker, depth, count):
    assert len(pieces(tracker, disc(50, 50, 12), depth=depth)) == count


def test_of_a_great_many_pieces_the_largest_are_followed(tracker):
    many = [disc(x, y, 6) for x in range(20, 300, 30) for y in range(20, 140, 30)]
    tracks = measure(tracker, [Prop(area) for area in (*many, disc(160, 200, 20))], [], has_depth=False).tracks
    assert len(tracks) < len(many) / 2
    assert max(track.pixel[1] for track in tracks) == pytest.approx(200, abs=2)


def test_a_piece_takes_the_id_of_the_one_that_it_overlaps_most(tracker):
    _, second = pieces(tracker, box(20, 20, 100, 100), box(120, 20, 180, 100))
    assert pieces(tracker, box(90, 20, 180, 100)) == [second]


def test_when_a_piece_splits_the_larger_part_keeps_its_id(tracker):
    (whole,) = pieces(tracker, box(20, 20, 200, 100))
    smaller, larger = pieces(tracker, box(20, 20, 60, 100), box(80, 20, 200, 100))
    assert larger == whole != smaller


def others(tracker, *areas, hands=()):
    """Of these pieces of skin on a person whose hands are not in view."""
    tracks = measure(tracker, [PERSON, *map(Prop, areas)], [PERSON, *hands], has_depth=False).tracks
    return [track.id for track in tracks if track.label == "other"]


UPPER_ARM, FOREARM = band((226, 144), (236, 162), width=16), band((236, 190), (236, 215), width=16)


def test_a_bare_arm_has_one_id_however_it_breaks_up_and_flickers(tracker):
    (first,) = others(tracker, UPPER_ARM)
    assert [others(tracker, *areas) for areas in ([], [FOREARM], [UPPER_ARM, FOREARM])] == [[], [first], [first]]


def test_the_elbow_of_a_followed_hand_is_no_track(tracker):
    assert others(tracker, UPPER_ARM, hands=[HandPuppet((280, 90)).known(person=0, side=LEFT)]) == []


@pytest.mark.parametrize("patch", [disc(160, 150, 14), disc(194, 40, 7)], ids=["shirt", "hair"])
def test_a_patch_on_a_trunk_or_beside_a_face_is_no_track(tracker, patch):
    assert others(tracker, patch) == []

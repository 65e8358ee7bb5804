"""Whom a search finds, and which of the networks' mistakes it sees through."""

from dataclasses import replace

import numpy as np
import pytest

from engine.core.workers import Workers
from engine.people.detectors import PALMS
from engine.people.search import Search
from puppets import HandPuppet, Puppet, Sight, gap, moved

PERSON, HAND = Puppet(), HandPuppet((70, 120))
BACK, FACE_ALONE = Puppet(face_score=0), Puppet(score=0, presence=0)
CUT_HAND = HandPuppet((6, 90), 30, views=(0, 160))
LARGE_HAND = HandPuppet((160, 70), 50)


@pytest.fixture
def search_of():
    return lambda *things, known=(), size=(240, 320): Search(Sight(things, np.empty((*size, 3), np.uint8)), known, [])


@pytest.fixture
def found(search_of):
    def search_everywhere(*things, **options):
        (search := search_of(*things, **options)).everywhere(Workers(1))
        return search

    return search_everywhere


def counts(search):
    return len(search.people), len(search.hands)


def test_what_every_view_and_detector_shows_is_found_once(found):
    assert counts(found(replace(PERSON, palms=(None, (76, 126))), HAND)) == (1, 1)


def test_a_hand_that_two_arms_point_at_is_one_hand(found):
    assert counts(found(replace(PERSON, palms=((56, 126), (84, 126))), HAND)) == (1, 1)


def test_a_person_too_small_for_the_whole_view_is_found(found):
    assert counts(found(Puppet((60, 50), 20, views=(0, 250)))) == (1, 0)


@pytest.mark.parametrize(("others", "is_sought"), [((), False), ((HandPuppet((290, 200)),), True)])
def test_palms_are_sought_from_close_by_only_while_a_figure_is_unexplained(others, is_sought):
    sight = Sight([PERSON, *others], np.empty((240, 320, 3), np.uint8))
    Search(sight, [], []).everywhere(Workers(1))
    assert (sight.asked.count(PALMS) > 1) == is_sought


def test_the_small_faces_of_a_crowd_are_found(found):
    crowd = [Puppet((x, 40), 20) for x in (50, 160, 270)]
    assert counts(found(*crowd, Puppet((105, 150), 10, views=(0, 300)), size=(480, 640))) == (4, 0)


def test_a_grid_of_faces_that_no_usual_view_shows_is_found(found):
    grid = [replace(FACE_ALONE, at=(160 + 320 * (at % 4), 60 + 180 * (at // 4)), views=(0, 600)) for at in range(16)]
    assert counts(found(*grid, size=(720, 1280))) == (16, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_a_faceless_body_on_somebody_is_nobody(found, order):
    assert [person.is_faceless for person in found(*[moved(BACK, 0, 60), PERSON][::order]).people] == [False]


def test_a_hand_that_a_plainer_one_touches_is_found_on_its_arm(found):
    plain, other = HandPuppet((150, 150), is_plain=True), HandPuppet((166, 150), score=0)
    assert counts(found(replace(PERSON, palms=(other.at, plain.at)), plain, other)) == (1, 2)


def test_a_close_up_is_found_at_once_and_also_by_steps(found, search_of):
    close_up = HandPuppet((160, 150), 40, views=(500, np.inf))
    assert counts(found(close_up)) == (0, 1)
    search = search_of(close_up)
    for number in range(60):
        search.step(number)
    assert counts(search) == (0, 1)


def test_a_hand_that_fills_the_picture_needs_no_detector(found):
    assert counts(found(HandPuppet((160, 150), 90, score=0))) == (0, 1)


def test_a_hand_that_only_a_turned_view_shows_is_found(found):
    assert counts(found(replace(HAND, turn=np.pi))) == (0, 1)


def test_beside_somebody_what_only_an_unusual_view_shows_is_not_believed(found):
    assert counts(found(PERSON, replace(HAND, turn=np.pi, is_painted=False))) == (1, 0)


def test_a_hand_that_the_edge_cuts_is_found(found):
    assert counts(found(CUT_HAND)) == (0, 1)


@pytest.mark.parametrize("doubt", [{"is_painted": False}, {"presence": 0.7}], ids=["no figure", "unconvincing"])
def test_a_doubtful_hand_at_the_edge_is_left_out(found, doubt):
    assert counts(found(replace(CUT_HAND, **doubt))) == (0, 0)


def test_a_body_s_wrist_leads_to_a_hand_that_the_detector_misses(found):
    assert counts(found(replace(PERSON, palms=(None, HAND.at)), replace(HAND, score=0))) == (1, 1)


@pytest.mark.parametrize(("score", "presence", "hands"), [(0.6, 0.7, 0), (0.9, 0.7, 1), (0.6, 0.95, 1)])
def test_of_the_detector_and_the_hand_network_one_must_be_sure(found, score, presence, hands):
    assert counts(found(replace(HAND, score=score, presence=presence))) == (0, hands)


def test_a_hand_must_hold_up_in_a_crop_of_its_own(found):
    ghost = HandPuppet((160, 150), 30, is_painted=False, holds_up=False)
    assert counts(found(ghost)) == (0, 0)


def test_a_face_must_hold_up_from_close_by(found):
    assert counts(found(replace(FACE_ALONE, views=(200, np.inf)))) == (0, 0)


def test_a_plain_person_does_not_hide_another_from_the_detector(found):
    assert counts(found(*(Puppet((x, 50), 20, face_score=0) for x in (110, 210)))) == (2, 0)


@pytest.mark.parametrize(("score", "presence", "people"), [(0.9, 0.95, 1), (0.6, 0.95, 0), (0.9, 0.7, 0)])
def test_a_body_with_no_face_must_be_convincing(found, score, presence, people):
    assert counts(found(replace(BACK, score=score, presence=presence))) == (people, 0)


@pytest.mark.parametrize("ghost", [BACK, replace(FACE_ALONE, face_score=0.65)], ids=["body", "face"])
def test_a_person_that_is_seen_in_a_hand_is_nobody(found, ghost):
    assert counts(found(LARGE_HAND, replace(ghost, is_painted=False))) == (0, 1)


def test_a_clear_face_behind_a_hand_is_somebody(found):
    assert counts(found(FACE_ALONE, LARGE_HAND)) == (1, 1)


def test_the_face_detector_places_a_face_better_than_the_body_network(found):
    (person,) = found(replace(PERSON, head_error=(8, 0))).people
    assert gap(person.face.centre, PERSON.at) < 1


def test_a_face_is_not_given_a_body_whose_head_is_elsewhere(found, search_of):
    puppet = Puppet(score=0, head_error=(20, 0))
    (person,) = found(puppet).people
    assert person.body is None
    assert search_of(puppet, known=[person]).again(person).body is None


def test_one_who_turns_their_back_is_still_seen(search_of):
    person = PERSON.known()
    assert gap(search_of(replace(BACK, score=0), known=[person]).again(person).face.centre, PERSON.at) < 1


def test_one_whom_flow_has_lost_is_found_nearby_but_not_across_the_room(search_of):
    puppet = Puppet((60, 50), 24)
    near, far = (search_of(moved(puppet, by), known=[puppet.known()]).again(puppet.known()) for by in (55, 200))
    assert gap(near.face.centre, (115, 50)) < 1
    assert far is None

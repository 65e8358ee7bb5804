"""Where skin is expected, and from where it is traced, before any colour is looked at."""

from typing import NamedTuple

import numpy as np
import pytest

from engine.core.thumbnail import Thumbnail
from engine.people import landmarks as joint
from engine.people.parts import GUESS, LEFT
from engine.skin.zones import CORE, ODDS, draw_zones
from puppets import HandPuppet, Prop, Puppet, band, box, paint, people_of
from support import disc

SITTING, STANDING, HAND = Puppet(), Puppet((160, 24), 24), HandPuppet((160, 120), 48)
CHEST, ROOM = (160, 150), (10, 10)


class Expected(NamedTuple):
    odds: float
    is_root: bool
    is_example: bool


def expectations(people, *things):
    """At any pixel. There is depth if there are things."""
    thumbnail = Thumbnail(paint(*things, has_depth=bool(things)))
    zones, roots = draw_zones(thumbnail, people)

    def at(pixel):
        column, row = np.rint(thumbnail.to_cells(np.array(pixel))).astype(int)
        near = roots[row - 1 : row + 2, column - 1 : column + 2]
        return Expected(ODDS[zones[row, column]], near.any(), zones[row, column] == CORE)

    return at


def test_skin_is_likeliest_on_a_face_then_at_its_rim_on_the_neck_the_chest_and_in_the_room():
    at = expectations(people_of(SITTING))
    odds = [at(pixel).odds for pixel in (SITTING.at, (178, 50), (170, 90), CHEST, ROOM)]
    assert (np.diff(odds) < 0).all()


def test_a_face_without_a_body_has_a_rim_a_neck_and_hair():
    at = expectations(people_of(SITTING.known(has_body=False)))
    odds = [at(pixel).odds for pixel in (SITTING.at, (178, 50), (170, 90), (160, 16), ROOM)]
    assert (np.diff(odds) < 0).all()


def test_skin_is_likeliest_on_a_palm_then_at_its_rim_and_wrist_around_it_and_in_the_room():
    at, (wrist, knuckle) = expectations(people_of(HAND)), HAND.joints[[0, 17]]
    for rim in (knuckle + np.array([6, 0]), wrist + np.array([0, 18])):
        odds = [at(pixel).odds for pixel in (HAND.at, rim, knuckle + np.array([20, 6]), ROOM)]
        assert (np.diff(odds) < 0).all()


@pytest.mark.parametrize("limb", [joint.ELBOWS, joint.KNEES], ids=["arm", "leg"])
def test_a_limb_may_be_bare(limb):
    at, bone = expectations(people_of(STANDING)), STANDING.joints[limb[LEFT]]
    assert at(bone).is_root
    assert at(bone + np.array([6, -3])).odds > at((160, 90)).odds


def test_skin_is_traced_from_the_neck_and_not_from_the_chest():
    at = expectations(people_of(SITTING))
    assert (at((160, 90)).is_root, at(CHEST).is_root) == (True, False)


def test_the_room_beside_a_body_s_outline_is_not_the_body():
    at = expectations(people_of(SITTING))
    assert at((254, 190)) == at(ROOM)


def test_a_forearm_that_has_outrun_the_body_s_outline_may_be_bare():
    person, hand = SITTING.known(), HandPuppet((290, 80))
    at = expectations(people_of(person, hand.known(person=0, side=LEFT)))
    assert at((person.body.joints[joint.ELBOWS[LEFT]] + hand.joints[0]) / 2).odds > at(CHEST).odds


def test_the_figure_beside_a_lone_hand_is_its_arm_and_beside_a_face_its_clothes():
    figure, place = band((160, 120), (160, 240), width=40), (160, 220)
    arm = expectations(people_of(HAND, figures=figure))(place)
    clothes, room = map(expectations(people_of(SITTING.known(has_body=False), figures=figure)), (place, ROOM))
    assert arm.odds > clothes.odds > room.odds
    assert (arm.is_root, clothes.is_root) == (True, False)


def test_what_is_seen_through_a_hand_is_no_example_of_skin():
    chest = Prop(disc(*HAND.joints[11], 6), depth=HAND.depth + 0.3)
    at = expectations(people_of(HAND), HAND, chest)
    assert (at(HAND.at).is_example, at(HAND.joints[11]).is_example) == (True, False)


def test_a_far_wall_within_a_body_s_outline_is_the_room():
    at = expectations(people_of(SITTING), SITTING, Prop(box(200, 140, 280, 180), depth=2.5))
    assert at(SITTING.joints[joint.ELBOWS[LEFT]]) == at(ROOM)


@pytest.mark.parametrize(
    ("puppet", "doubt"),
    [(SITTING, {"is_missed": True}), (HAND, {"is_missed": True}), (HAND, {"id": GUESS})],
    ids=["missed face", "missed hand", "guessed hand"],
)
def test_a_part_that_no_network_confirms_may_be_skin_but_is_no_example_of_it(puppet, doubt):
    sure, unsure = (expectations(people_of(puppet.known(**fields)))(puppet.at) for fields in ({}, doubt))
    assert (sure.is_example, unsure.is_example, unsure.is_root) == (True, False, True)


def test_the_edge_of_a_palm_may_be_skin_though_no_finger_is_near():
    at, edge = expectations(people_of(HAND)), HAND.joints[[0, 17]].mean(axis=0) + np.array([5, 0])
    assert at(edge).odds == at(HAND.joints[17] + np.array([6, 0])).odds


def test_a_hand_that_may_have_moved_is_given_more_room():
    beside = HAND.joints[17] + (12, 4)
    sure, doubtful = (expectations(people_of(HAND.known(doubt=doubt)))(beside) for doubt in (0, 0.4))
    assert doubtful.odds > sure.odds

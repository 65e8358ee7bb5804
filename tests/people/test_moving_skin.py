"""Where a hand that enters is looked for."""

from dataclasses import replace

import numpy as np
import pytest

from engine.core.thumbnail import Thumbnail
from engine.people.flow import FlowFrame
from engine.people.moving_skin import crop_of_moving_skin
from puppets import HandPuppet, Prop, Puppet, band, gap, moved, paint
from support import disc

PERSON, HAND, ENTERING = Puppet(), HandPuppet((260, 90)), HandPuppet((30, 170))
GREEN = (90, 210, 90)


def crop_for(before, after, persons=(), hands=()):
    earlier, picture = (FlowFrame(Thumbnail(paint(*things))) for things in (before, after))
    return crop_of_moving_skin(picture, picture.changes_since(earlier), persons, hands)


def test_a_hand_that_enters_is_looked_at_with_its_top_away_from_the_elbow():
    crop = crop_for([PERSON], [PERSON, ENTERING], [PERSON.known()])
    assert gap(crop[:2], ENTERING.at) < ENTERING.size
    assert crop.angle == pytest.approx(-np.pi / 2, abs=0.5)


@pytest.mark.parametrize(
    "thing",
    [replace(ENTERING, color=GREEN), replace(ENTERING, color=(78, 28, 0)), Prop(disc(30, 170, 3))],
    ids=["another colour", "far darker", "a speck"],
)
def test_what_cannot_be_their_hand_is_not_looked_at(thing):
    assert crop_for([PERSON], [PERSON, thing], [PERSON.known()]) is None


def test_something_still_of_the_skin_s_colour_is_not_looked_at():
    assert crop_for([PERSON, ENTERING], [PERSON, ENTERING], [PERSON.known()]) is None


def test_a_known_face_hand_and_arm_may_move():
    person, arm = PERSON.known(), Prop(band((204, 102), (236, 162), HAND.joints[0], width=20))
    assert crop_for([moved(PERSON, -20)], [PERSON, arm, HAND], [person], [HAND.joints]) is None


def test_a_lone_hand_gives_the_colour_of_the_other():
    assert crop_for([HAND], [HAND, ENTERING], hands=[HAND.joints]) is not None
    assert crop_for([HAND], [HAND, replace(ENTERING, color=GREEN)], hands=[HAND.joints]) is None


def test_with_nobody_known_anything_that_moves_is_looked_at():
    assert gap(crop_for([], [replace(ENTERING, color=GREEN)])[:2], ENTERING.at) < ENTERING.size

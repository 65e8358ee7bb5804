"""What one picture teaches about the colours of its people's skin, where their places are given."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from engine import Frame
from masking import Masks, photograph
from puppets import SHIRT, WALL, HandPuppet, Prop, Puppet, area_of, band, box, moved, people_of
from support import SKIN

DARK, LIGHT = (110, 70, 50), (240, 200, 180)
PERSON, HAND = Puppet(grain=2), HandPuppet((50, 110), 40, grain=2)
ARM = (204, 102), (236, 162), (236, 218)


def overlap(skin, others=(), color=SKIN, clothes=SHIRT, wall=WALL, has_depth=False):
    """Of the mask with a person's face and this other skin."""
    person = replace(PERSON, color=color, clothes=clothes)
    mask = Masks()(photograph(person, *skin, *others, wall=wall, has_depth=has_depth), people_of(person))
    truth = area_of(person, *skin)
    return (mask & truth).sum() / (mask | truth).sum()


def arm(color):
    return [Prop(band(*ARM, width=22), color, grain=2)]


def neck_and_arm(start, end):
    """Bare from the chin on, and changing colour on the way."""
    limb = band((160, 70), (160, 100), *ARM, width=22) & ~PERSON.face()
    colors = np.linspace(start, end, 41)
    return [Prop(limb & box(0, 70 + 3 * at, 320, 240), color, grain=2) for at, color in enumerate(colors)]


@pytest.mark.parametrize(
    ("face", "color"),
    [(DARK, (75, 50, 35)), (DARK, (75, 50, 40)), (SKIN, (155, 120, 95)), (SKIN, (235, 170, 140))],
    ids=["dark and shaded", "dark in a cooler shade", "shaded", "brighter"],
)
def test_an_arm_in_another_light_than_the_face_is_skin(face, color):
    assert overlap(arm(color), color=face, has_depth=True) > 0.95


def test_skin_that_fades_into_deep_shade_is_followed_from_the_face():
    assert overlap(neck_and_arm(SKIN, (100, 75, 60))) > 0.95


@pytest.mark.parametrize(("face", "clothes"), [(SKIN, (215, 140, 130)), (DARK, (80, 45, 50))], ids=["pink", "brown"])
def test_clothes_that_the_default_model_takes_for_skin_are_left_out(face, clothes):
    assert overlap([], color=face, clothes=clothes) > 0.95


def test_beige_clothes_beside_a_light_face_are_mostly_left_out():
    assert overlap([], color=LIGHT, clothes=(230, 200, 160)) > 0.91


def test_depth_lets_clothes_count_for_more_than_a_far_wall():
    assert overlap([], color=LIGHT, clothes=(205, 170, 155), has_depth=True) > 0.95


def test_shaded_skin_holds_where_it_blurs_into_a_cream_wall():
    person, shade = replace(PERSON, color=LIGHT, clothes=(160, 180, 160)), np.multiply(LIGHT, 0.7)
    hand = replace(HAND, color=shade)
    sharp, truth = photograph(person, hand, *arm(shade), wall=(240, 240, 200)), area_of(person, hand, *arm(shade))
    mask = Masks()(Frame(cv2.GaussianBlur(sharp.color, (0, 0), 2)), people_of(person, hand))
    assert (mask & truth).sum() / (mask | truth).sum() > 0.94


def test_the_wall_under_a_misplaced_hand_is_not_learned_as_skin():
    mask = Masks()(photograph(PERSON, HAND), people_of(PERSON, moved(HAND, 8)))
    assert mask[area_of(HAND)].mean() > 0.95
    assert mask[~area_of(PERSON, HAND)].sum() < 50


def test_a_hand_in_a_coloured_light_is_skin_beside_a_face_in_a_plain_one():
    hand = replace(HAND, color=(90, 130, 200))
    assert Masks()(photograph(PERSON, hand), people_of(PERSON, hand))[area_of(hand)].mean() > 0.95


@pytest.mark.parametrize("color", [(230, 30, 30), (250, 220, 40)], ids=["red", "yellow"])
def test_a_cup_of_a_colour_that_was_never_seen_is_not_skin(color):
    masks, cup = Masks(), Prop(box(150, 72, 175, 98), color)
    masks(photograph(PERSON), people_of(PERSON))
    assert not masks(photograph(PERSON, cup), people_of(PERSON))[cup.where].any()


@pytest.mark.parametrize("color", [(150, 195, 225), (235, 235, 235), (25, 25, 28)], ids=["blue", "white", "black"])
@pytest.mark.parametrize("tone", [DARK, LIGHT])
def test_cloth_over_the_mouth_is_not_learned_as_skin(tone, color):
    person, cloth = replace(PERSON, color=tone), Prop(box(0, 50, 320, 240) & PERSON.face(), color, grain=2)
    mask = Masks()(photograph(person, cloth), people_of(person))
    assert mask[cloth.where].mean() < 0.05
    assert mask[person.face() & ~cloth.where].mean() > 0.9

"""The mask over time, where the people's places are given."""

from dataclasses import replace

import numpy as np

from masking import Masks, photograph
from puppets import HandPuppet, Prop, Puppet, area_of, band, box, moved, people_of
from support import SKIN, disc

PERSON, HAND, NOBODY = Puppet(grain=2), HandPuppet((60, 100), 40, grain=2), people_of()
KNOWN, BLUISH = people_of(PERSON), (120, 125, 150)
ARM = Prop(band((204, 102), (236, 162), (236, 218), width=22))


def test_skin_that_leads_to_nobody_is_left_out():
    badge = Prop(disc(160, 150, 10))
    mask = Masks()(photograph(PERSON, ARM, badge), KNOWN)
    assert mask[PERSON.face() | ARM.where].mean() > 0.97
    assert not mask[badge.where].any()


def test_skin_is_kept_to_its_very_outline():
    assert Masks()(photograph(PERSON, ARM), KNOWN)[ARM.where].mean() > 0.995


def test_a_fingertip_that_is_thinner_than_a_cell_is_kept():
    hand = HandPuppet((160, 140), 48)
    x, y = np.int32(hand.joints[12])
    tip = Prop(box(x - x % 2, y - 8, x - x % 2 + 1, y))
    assert Masks()(photograph(hand, tip), people_of(hand))[tip.where].mean() > 0.8


def test_a_wall_of_the_skin_s_colour_gives_a_hand_no_halo():
    hand = area_of(HAND)
    mask = Masks()(photograph(HAND, has_depth=True, wall=SKIN), people_of(HAND))
    assert mask[hand].mean() > 0.9
    assert not mask[~hand].any()


def test_a_higher_threshold_asks_for_more():
    fading = [Prop(box(20, 130 + 2 * at, 100, 132 + 2 * at), np.add(SKIN, (-at, 0, at))) for at in range(30)]
    before, after, people = photograph(HAND), photograph(HAND, *fading), people_of(HAND)
    areas = []
    for masks in (Masks(0.1), Masks(0.99)):
        masks(before, people)
        areas.append(masks(after, people).sum())
    assert areas[0] > areas[1] > 0


def test_skin_that_the_networks_have_lost_is_followed_for_a_moment_and_not_for_ever():
    masks, large = Masks(), replace(HAND, size=60)
    masks(photograph(large), people_of(large))
    for step in range(1, 6):
        mask = masks(frame := photograph(hand := moved(large, 8 * step)), NOBODY)
    assert mask[area_of(hand)].mean() > 0.9
    assert not masks(frame, NOBODY, frames=90).any()


def test_nothing_lingers_into_a_new_scene():
    masks, frame = Masks(), photograph(HAND)
    assert masks(frame, people_of(HAND)).any()
    assert not masks(frame, people_of(is_new_scene=True)).any()


def test_a_lost_hand_is_not_learned_as_background_while_it_lingers():
    masks, hand = Masks(), replace(HAND, size=60)
    masks(frame := photograph(PERSON, hand), people_of(PERSON, hand))
    masks(frame, KNOWN, frames=2)
    newcomer = HandPuppet((270, 90), 50, color=(70, 140, 90))
    mask = masks(photograph(PERSON, hand, newcomer), people_of(PERSON, newcomer))
    assert mask[area_of(newcomer)].mean() > 0.9
    assert mask[area_of(hand)].mean() > 0.9


def test_a_sudden_change_of_light_costs_no_frame():
    masks = Masks()
    masks(photograph(PERSON), KNOWN, frames=2)
    assert masks(photograph(replace(PERSON, color=BLUISH)), KNOWN)[PERSON.face()].mean() > 0.95


def test_a_hand_in_another_light_is_learned_within_a_second():
    masks, hand = Masks(), HandPuppet((60, 100), 16, color=BLUISH, grain=2)
    masks(photograph(PERSON), KNOWN)
    assert masks(photograph(PERSON, hand), people_of(PERSON, hand), frames=30)[area_of(hand)].mean() > 0.9


def test_a_change_of_light_that_the_face_would_bear_does_not_cost_the_arm():
    masks, redder = Masks(), (205, 140, 120)
    masks(photograph(PERSON, replace(ARM, grain=2)), KNOWN)
    frame = photograph(replace(PERSON, color=redder), replace(ARM, color=redder, grain=2))
    assert masks(frame, KNOWN, frames=25)[ARM.where].mean() > 0.95


def test_clothes_that_are_put_on_later_are_learned_in_the_end():
    masks, chest = Masks(), box(140, 130, 180, 200)
    masks(photograph(PERSON), KNOWN)
    assert not masks(photograph(replace(PERSON, clothes=(175, 130, 110))), KNOWN, frames=200)[chest].any()

"""What is taken from a mask, and added to it, after the colours have decided."""

import numpy as np
import pytest

from engine import Frame
from puppets import box
from support import CAMERA, SHAPE, by_color, disc, painted

PATCH = disc(150, 120, 60)


def cleaned(skin, depth=None):
    return by_color(mesh=False).process(Frame(painted(skin), depth, CAMERA)).mask


def test_skin_that_noise_has_riddled_is_whole():
    rows, columns = np.indices(SHAPE)
    assert cleaned(PATCH & ((rows + 2 * columns) % 4 > 0))[disc(150, 120, 55)].all()


def test_a_thread_is_cut_off():
    assert not cleaned(PATCH | box(200, 119, 300, 121))[:, 215:].any()


def test_a_speck_goes_and_a_far_hand_stays():
    mask = cleaned(box(20, 20, 26, 26) | box(60, 20, 69, 29))
    assert (mask[23, 23], mask[24, 64]) == (False, True)


@pytest.mark.parametrize("depth", [None, np.full(SHAPE, 0.7)], ids=["colour", "depth"])
def test_an_eye_is_filled_and_a_patch_of_cloth_is_not(depth):
    mask = cleaned(PATCH & ~disc(120, 120, 4) & ~disc(170, 120, 20), depth)
    assert (mask[120, 120], mask[120, 170]) == (True, False)


def test_the_gap_between_two_fingers_stays_open():
    assert not cleaned(box(100, 60, 140, 160) & ~box(119, 60, 121, 130))[65:125, 119:121].any()


def test_specks_go_an_eye_is_filled_and_a_view_through_the_hand_is_not():
    eye, gap = disc(130, 120, 4), disc(170, 120, 4)
    skin = (disc(150, 120, 60) | disc(20, 20, 2)) & ~eye & ~gap
    mask = by_color().process(Frame(painted(skin), np.where(gap, 1.5, 0.7), CAMERA)).mask
    assert mask[eye].all()
    assert not mask[120, 170]
    assert not mask[20, 20]

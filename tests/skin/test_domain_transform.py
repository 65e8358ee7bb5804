"""Evidence flows over a surface, and stops at its edges."""

import numpy as np
import pytest

from engine.core.lab import rgb_to_lab
from engine.core.thumbnail import Thumbnail
from engine.skin.domain_transform import DomainTransformFilter
from puppets import Prop, box, paint
from support import BLUE, SHAPE, SKIN

SOURCE, EVERYTHING = box(80, 100, 100, 120), Prop(np.ones(SHAPE, bool))


def reached(pixel, *things):
    thumbnail = Thumbnail(paint(*things, has_depth=True))
    spread = DomainTransformFilter(thumbnail, rgb_to_lab(thumbnail.rgb).reshape(-1, 3).T.copy())
    return spread(SOURCE[:: thumbnail.step, :: thumbnail.step])[pixel[1] // thumbnail.step, pixel[0] // thumbnail.step]


@pytest.mark.parametrize(("color", "depth"), [(BLUE, 1.0), (SKIN, 1.3)], ids=["colour", "depth"])
def test_evidence_does_not_cross_an_edge(color, depth):
    beyond = Prop(box(104, 0, 320, 240), color, depth)
    assert reached((110, 110), EVERYTHING, beyond) < 0.01 * reached((110, 110), EVERYTHING)


def test_evidence_fades_with_distance():
    assert reached((250, 110), EVERYTHING) < 0.1 * reached((110, 110), EVERYTHING)


def test_evidence_goes_round_the_bend_of_an_arm():
    assert reached((120, 70), Prop(box(80, 100, 130, 120) | box(110, 60, 130, 120))) > 0.005

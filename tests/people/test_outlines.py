"""The depth at which a face or hand is."""

import numpy as np
import pytest

from engine import Frame
from engine.core.thumbnail import Thumbnail
from engine.people.outlines import surface_depth, within_range
from puppets import HandPuppet, Puppet, box, paint, people_of
from support import CAMERA, SHAPE

MIDDLE = np.array([160.0, 120.0])


def showing(depth):
    return Thumbnail(Frame(np.zeros((*SHAPE, 3), np.uint8), depth, CAMERA))


def test_the_wall_beside_a_surface_does_not_pull_its_depth():
    assert surface_depth(showing(np.where(box(0, 0, 166, 240), 0.8, 2.0)), MIDDLE, 12) == pytest.approx(0.8)


def test_the_depth_of_a_rough_surface_changes_smoothly_along_it():
    thumbnail = showing(np.random.default_rng(0).normal(1, 0.005, SHAPE))
    depths = [surface_depth(thumbnail, MIDDLE + np.array([shift, 0]), 4) for shift in np.arange(0, 10, 0.05)]
    assert np.abs(np.diff(depths)).max() < 0.0002


def test_a_part_smaller_than_a_cell_has_a_depth():
    assert surface_depth(showing(np.ones(SHAPE)), MIDDLE, 0.5) == pytest.approx(1)


def test_only_those_who_are_measured_outside_the_range_are_left_out():
    puppets = Puppet(depth=2.2), HandPuppet((40, 100), depth=0.8), HandPuppet((280, 100), depth=0)
    people = within_range(people_of(*puppets), Thumbnail(paint(*puppets, has_depth=True)), (0.1, 2.0))
    assert (len(people.persons), len(people.hands)) == (0, 2)

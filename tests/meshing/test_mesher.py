"""Where the mesher spends its nodes."""

import numpy as np

from engine import Camera
from engine.backends import select_backend
from engine.meshing.mesher import Focus, Mesher
from puppets import box
from support import SHAPE, disc, frame_of

COLUMNS, PATCH = np.indices(SHAPE)[1], box(100, 70, 220, 170)


def pixels_of_vertices(frame, budget, focus=None):
    points = (mesher := Mesher(budget, 0)).points_of(select_backend("cpu").upload(frame), frame)
    return frame.project(mesher.update(points, frame, focus).vertices)


def test_where_nodes_are_short_faces_and_hands_come_first():
    frame = frame_of(disc(160, 120, 110))

    def nodes_in_focus(budget, focus):
        return (np.linalg.norm(pixels_of_vertices(frame, budget, focus) - (120, 120), axis=1) < 30).sum()

    focus = Focus(np.array([(120, 120, 28.0)]), frame.mask.sum())
    assert nodes_in_focus(150, focus) > 2 * nodes_in_focus(150, None)
    assert nodes_in_focus(3000, focus) == nodes_in_focus(3000, None)


def test_faces_and_hands_leave_some_nodes_to_the_rest():
    frame = frame_of(disc(90, 120, 80) | disc(250, 120, 40))
    focus = Focus(np.array([(90, 120, 90.0)]), frame.mask.sum())
    with_focus, without = ((pixels_of_vertices(frame, 60, each)[:, 0] > 200).sum() for each in (focus, None))
    assert with_focus > 0.6 * without


def test_vertices_are_kept_for_specks_when_the_rest_could_use_them_all():
    frame = frame_of(disc(120, 120, 100) | disc(300, 20, 1) | disc(300, 200, 1))
    assert (pixels_of_vertices(frame, 1000)[:, 0] > 290).any()


def test_a_small_patch_is_not_meshed_pixel_by_pixel():
    frame = frame_of(disc(120, 120, 12))
    assert 20 < len(pixels_of_vertices(frame, 1000)) < frame.mask.sum() / 2


def share_on_the_right(frame):
    return (pixels_of_vertices(frame, 300)[:, 0] > 160).mean()


def test_sharp_bends_get_more_nodes_than_a_plane():
    ripples = 0.4 + 0.006 * np.sin(COLUMNS / 3.75) * (COLUMNS > 160)
    assert share_on_the_right(frame_of(PATCH, ripples)) > 0.6


def test_noise_gets_no_more_nodes_than_a_plane_however_fine_the_pixels():
    noisy = 1 + np.random.default_rng(0).normal(0, 0.0007, SHAPE) * (COLUMNS > 160)
    assert share_on_the_right(frame_of(PATCH, noisy, Camera(3000, 3000, 159.5, 119.5))) < 0.6

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from engine import Camera, Frame, SyntheticScene, open_source
from support import (
    CAMERA,
    SHAPE,
    SKIN,
    assert_sound,
    by_color,
    disc,
    frame_of,
    gaps_to,
    holes,
    mesh_of,
    painted,
    points_on,
)

ROWS, COLUMNS = np.indices(SHAPE)


@pytest.mark.parametrize("nodes", [10, 100, 1000, 6000])
@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_smooth_patch_has_no_holes(nodes, noise):
    dome = 0.7 + ((COLUMNS - 160) ** 2 + (ROWS - 120) ** 2) * 6e-6
    depth = dome + np.random.default_rng(nodes).normal(0, noise, SHAPE)
    mesh = mesh_of(frame_of(disc(160, 120, 100), depth), nodes=nodes)
    assert_sound(mesh)
    assert 0.95 * nodes <= len(mesh.vertices) <= nodes
    assert holes(mesh) == 0
    assert (mesh.colors == SKIN).all()
    assert (np.sum(mesh.normals * mesh.vertices, axis=1) < 0).all()


def test_a_given_mask_keeps_its_hole_and_ignores_colour_and_range():
    ring = disc(160, 120, 80) & ~disc(160, 120, 15)
    result = by_color().process(Frame(painted(~ring), np.full(SHAPE, 6.0), CAMERA, mask=ring))
    np.testing.assert_array_equal(result.mask, ring)
    assert holes(result.mesh) == 1
    assert result.regions[0].area == pytest.approx(ring.sum() * (6 / 300) ** 2, rel=0.03)


@pytest.mark.parametrize("nodes", [200, 500, 2000])
def test_fingers_are_meshed_and_the_gaps_between_them_are_not(truth, nodes):
    mesh = mesh_of(truth.frame, nodes=nodes)
    assert_sound(mesh)
    columns, rows = np.rint(truth.frame.camera.project(points_on(mesh))).astype(int).T
    assert (ndimage.distance_transform_edt(~truth.mask)[rows, columns] > 2).mean() < 0.003
    assert (gaps_to(mesh, truth.points) > 0.012).mean() < 0.005


def test_with_few_nodes_triangles_do_not_span_the_gaps_between_fingers(truth):
    columns, rows = np.rint(truth.frame.camera.project(points_on(mesh_of(truth.frame, nodes=40)))).astype(int).T
    assert truth.mask[rows, columns].mean() > 0.91


@pytest.mark.parametrize(("nodes", "step"), [(100, 0.1), (1000, 0.04), (1000, 0.5)])
def test_no_bridge_crosses_a_depth_step(nodes, step):
    mesh = mesh_of(frame_of(disc(160, 120, 90), np.where(disc(130, 110, 40), 0.6, 0.6 + step)), nodes=nodes)
    assert np.ptp(mesh.vertices[mesh.faces, 2], axis=1).max() < step / 4
    assert np.ptp(mesh.vertices[:, 2]) == pytest.approx(step, rel=0.1)


@pytest.mark.parametrize(("slope", "parts"), [(0.5, 1), (3, 2)])
def test_the_sides_of_a_sharp_ridge_are_not_joined(slope, parts):
    mask = (np.abs(COLUMNS - 159.5) < 20) & (np.abs(ROWS - 120) < 30)
    result = by_color(nodes=400).process(frame_of(mask, 0.5 + slope * np.abs(COLUMNS - 159.5) * 0.5 / 300))
    sides = result.mesh.vertices[result.mesh.faces, 0]
    straddling = (sides.min(axis=1) < -0.002) & (sides.max(axis=1) > 0.002)
    assert straddling.any() == (parts == 1)


def test_a_strip_narrower_than_a_cell_and_a_speck_get_faces():
    strip, speck = (np.abs(ROWS - 200) <= 1) & (np.abs(COLUMNS - 160) < 140), disc(300, 20, 3)
    mesh = mesh_of(frame_of(disc(120, 90, 60) | strip | speck), nodes=300)
    assert_sound(mesh)
    for part in (strip, speck):
        assert gaps_to(mesh, CAMERA.unproject(COLUMNS[part], ROWS[part], np.ones(part.sum()))).mean() < 0.006


def test_outliers_hardly_move_the_mesh():
    truth = SyntheticScene(outliers=0.05).truth(0)
    result = by_color(nodes=500).process(
        Frame(truth.frame.color, truth.frame.depth, truth.frame.camera, mask=truth.mask)
    )
    errors = truth.distance(points_on(result.mesh))
    assert errors.mean() < 0.001
    assert errors.max() < 0.01
    assert holes(result.mesh, len(result.regions)) <= 2  # the chin and nose hide what is behind them


def test_an_off_centre_camera_gives_the_right_signs():
    mesh = mesh_of(frame_of(disc(100, 60, 20), 2.0, Camera(400, 200, 40, 100)))
    assert_sound(mesh)
    np.testing.assert_allclose(mesh.vertices.mean(axis=0), (0.3, -0.4, 2), atol=0.01)


def test_without_depth_the_mesh_is_in_pixels():
    result = by_color().process(Frame(painted(disc(100, 60, 40))))
    assert_sound(result.mesh, flat=True)
    assert not result.mesh.vertices[:, 2].any()
    assert not result.points[:, 2].any()
    np.testing.assert_allclose(result.regions[0].position, (100, 60, 0), atol=0.5)
    np.testing.assert_allclose(result.regions[0].box, [(60, 20, 0), (140, 100, 0)], atol=1.5)


@given(st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 70), st.integers(3, 900), st.booleans())
def test_any_frames_give_sound_meshes(seed, height, width, nodes, flat):
    rng, engine = np.random.default_rng(seed), by_color(nodes=nodes)
    for _ in range(3):
        mask = ndimage.gaussian_filter(rng.normal(size=(height, width)), rng.uniform(0, 3)) > rng.uniform(-0.3, 0.1)
        depth = 0.6 + ndimage.gaussian_filter(rng.normal(0, rng.uniform(0, 0.1), mask.shape), rng.uniform(0, 3))
        depth[rng.random(mask.shape) < 0.03] = rng.choice([0, np.nan, np.inf, -np.inf, -1, 1e30, 1e-30])
        mesh = engine.process(Frame(painted(mask), None if flat else depth, CAMERA, mask=mask)).mesh
        assert_sound(mesh, flat)
        assert len(mesh.vertices) <= nodes


@pytest.mark.parametrize("name", ["person", "realsense_hand", "kinect_wave", "tabletop", "office", "blue_room"])
def test_real_recordings_give_sound_meshes(data, name):
    engine = by_color()
    meshes = [engine.process(frame).mesh for frame in open_source(data / "rgbd" / name)]
    for mesh in meshes:
        assert_sound(mesh)
    assert 950 < max(len(mesh.vertices) for mesh in meshes) <= 1000


def test_the_raised_hand_of_a_real_kinect_is_meshed(data):
    engine = by_color()
    *_, (frame, result) = ((frame, engine.process(frame)) for frame in open_source(data / "rgbd/kinect_wave"))
    palm = np.linalg.norm(frame.camera.project(result.mesh.vertices) - (405, 235), axis=1) < 25
    assert palm.sum() > 3
    assert 0.5 < np.median(result.mesh.vertices[palm, 2]) < 0.75

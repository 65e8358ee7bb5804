"""What the engine gives for a point cloud, which has no picture."""

import pickle

import numpy as np
import pytest

from cloud_fixture import sphere
from engine import PointCloud
from support import BLUE, SKIN, assert_same_mesh, by_color

POINTS = sphere(30_000).astype(np.float32)


@pytest.fixture
def result():
    colors = np.where(POINTS[:, 2:] < 0, SKIN, BLUE).astype(np.uint8)
    return by_color(nodes=60).process(PointCloud(POINTS, colors))


def test_its_picture_is_drawn_only_when_somebody_looks(result):
    assert (len(result.points), result.tracks, result.time) == (len(POINTS), [], None)
    assert not vars(result).keys() & {"frame", "mask"}
    assert result.frame is result.frame


def test_its_picture_and_mask_show_the_near_side_along_z(result):
    columns, rows = result.frame.project(POINTS).astype(int).T
    assert result.mask.shape == result.frame.color.shape[:2]
    assert result.mask[rows, columns].all()
    assert not result.mask[:40, :40].any()
    is_near = POINTS[:, 2] < 0
    assert (result.frame.color[rows, columns, 0][is_near] == SKIN[0]).all()


@pytest.mark.parametrize("was_looked_at", [False, True])
def test_it_can_go_to_another_process(result, was_looked_at):
    if was_looked_at:
        assert result.mask.any()
    copy = pickle.loads(pickle.dumps(result))
    assert_same_mesh(copy.mesh, result.mesh)
    np.testing.assert_array_equal(copy.graph.nodes, result.graph.nodes)
    np.testing.assert_array_equal(copy.points, POINTS)
    np.testing.assert_array_equal(copy.frame.color, result.frame.color)
    np.testing.assert_array_equal(copy.mask, result.mask)
    assert [len(region.nodes) for region in copy.regions] == [len(result.mesh.ids)]

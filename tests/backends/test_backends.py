"""Each primitive, on each backend, against a plain reference."""

from itertools import cycle

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import cKDTree

from engine import Frame, SkinModel
from engine.backends import protocol, select_backend
from engine.backends.protocol import CleanUp, Sampling
from support import CAMERA, disc, frame_of

SCALE = np.float32(2**30)
SAMPLING = Sampling(CAMERA, 1, (0.02, 0.0, 0.0), 0.004)
SHAPES = [(1, 1), (1, 70), (40, 1), (2, 2), (7, 9), (15, 31), (16, 32), (17, 33), (33, 64), (40, 70), (50, 97)]


def random_masks(shape):
    """From sparse to dense, and from specks to winding shapes that cross many tiles."""
    rng = np.random.default_rng(shape)
    yield from (rng.random(shape) < share for share in (0.2, 0.4, 0.55, 0.9))
    yield from (ndimage.gaussian_filter(rng.normal(size=shape), 1) > level for level in (-0.1, 0.1))
    yield np.indices(shape).sum(axis=0) % 2 == 0


def holding(backend, mask):
    return select_backend(backend).upload(Frame(np.zeros((*mask.shape, 3), np.uint8), mask=mask))


def test_classification_agrees_with_the_model(backend):
    colors = np.random.default_rng(0).integers(0, 256, (301, 499, 3), np.uint8)
    pixels = select_backend(backend).upload(Frame(colors))
    pixels.classify(SkinModel.default(), 0.55, (0, 1))
    probability = SkinModel.default().probability(colors)
    certain = np.abs(probability - 0.55) > 1e-4
    np.testing.assert_array_equal(pixels.mask()[certain], (probability > 0.55)[certain])


@pytest.mark.parametrize("shape", SHAPES)
def test_votes_are_rank_filters(backend, shape):
    for mask, needed in zip(random_masks(shape), cycle([1, 5, 9])):
        pixels = holding(backend, mask)
        pixels.rank_filter(needed)
        counts = ndimage.correlate(mask.astype(int), np.ones((3, 3)), mode="nearest")
        np.testing.assert_array_equal(pixels.mask(), counts >= needed)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("smallest", "largest"), [(6, 3), (40, 25)])
def test_clean_up_matches_scipy_labelling(backend, shape, smallest, largest):
    for mask in random_masks(shape):
        pixels = holding(backend, mask)
        pixels.clean(CleanUp(smallest, largest, 0.0, 0.0))
        regions, _ = ndimage.label(mask, np.ones((3, 3)))
        kept = mask & (np.bincount(regions.ravel())[regions] >= smallest)
        holes, _ = ndimage.label(ndimage.binary_fill_holes(kept) & ~kept)
        filled = (holes > 0) & (np.bincount(holes.ravel())[holes] <= largest)
        np.testing.assert_array_equal(pixels.mask(), kept | filled)


@pytest.mark.parametrize("dims", [3, 4, 17])
@pytest.mark.parametrize(
    ("count", "nodes"),
    [
        (0, 2),
        (1, 2),
        (31, 5),
        (32, 33),
        (33, 2),
        (127, 255),
        (128, 256),
        (129, 257),
        (255, 1023),
        (256, 1024),
        (257, 1025),
        (9000, 700),
    ],
)
def test_competition_matches_a_k_d_tree(backend, dims, count, nodes):
    rng = np.random.default_rng(count)
    points, nodes = (
        rng.normal(size=(count, dims)).astype(np.float32),
        rng.normal(size=(nodes, dims)).astype(np.float32),
    )
    points = points[np.argsort(points[:, 0])]
    signals = select_backend(backend).signals(points.T.copy())
    sums = signals.compete(nodes, SCALE, SCALE)
    distances, winners = cKDTree(nodes).query(points, 2)
    first, squares = winners[:, 0], distances**2
    columns = [np.ones(count) / SCALE, squares[:, 0], squares[:, 1] - squares[:, 0], *(points - nodes[first]).T]
    expected = np.stack([np.bincount(first, column, len(nodes)) for column in columns], axis=1)
    np.testing.assert_allclose(np.delete(sums.totals, protocol.RIVAL, 1) / SCALE, expected, rtol=1e-4, atol=1e-4)
    np.testing.assert_array_equal(sums.totals[:, protocol.WEIGHT], np.bincount(first, minlength=len(nodes)))
    np.testing.assert_array_equal(signals.winner_pairs(), np.unique(np.sort(winners), axis=0))
    for node in np.unique(first):
        farthest = np.argmax(np.where(first == node, squares[:, 0], -1))
        np.testing.assert_array_equal(sums.farthest[node], points[farthest])
        assert sums.totals[node, protocol.RIVAL] == winners[farthest, 1]
    signals.assign(nodes)
    np.testing.assert_array_equal(signals.nearest(), first)


def test_a_single_node_wins_everything_and_has_no_pairs(backend):
    signals = select_backend(backend).signals(np.ones((3, 200), np.float32))
    sums = signals.compete(np.zeros((1, 3), np.float32), np.float32(1), np.float32(1))
    assert sums.totals.tolist() == [[200, 600, 0, -1, 200, 200, 200]]
    assert signals.winner_pairs().shape == (0, 2)


def test_ties_go_to_the_lower_index(backend):
    rng = np.random.default_rng(0)
    points, nodes = (rng.integers(0, 6, (500, 3)).astype(np.float32), rng.integers(0, 6, (400, 3)).astype(np.float32))
    ranking = np.argsort(np.square(points[:, None] - nodes).sum(axis=2), kind="stable")
    signals = select_backend(backend).signals(points.T.copy())
    signals.compete(nodes, SCALE, SCALE)
    np.testing.assert_array_equal(signals.winner_pairs(), np.unique(np.sort(ranking[:, :2]), axis=0))
    signals.assign(nodes)
    np.testing.assert_array_equal(signals.nearest(), ranking[:, 0])


def test_resampling_follows_the_weights(backend):
    mask = disc(100, 100, 30)
    signals = select_backend(backend).upload(frame_of(mask)).point_grid(SAMPLING).signals
    rim = (mask & ~ndimage.binary_erosion(mask)).sum()
    node = np.float32([[-0.2, -0.07, 1]])
    whole, sample = (s.compete(node, SCALE, SCALE).totals[0] for s in (signals, signals.resampled(1000, 77)))
    assert whole[protocol.WEIGHT] == mask.sum() + rim * (protocol.RIM_WEIGHT - 1)
    assert sample[protocol.WEIGHT] == 1000
    assert sample[protocol.ERROR] / 1000 == pytest.approx(whole[protocol.ERROR] / whole[protocol.WEIGHT], rel=0.02)


def test_spikes_and_pinholes_are_mended_but_gaps_and_specks_give_no_point(backend):
    depth = np.ones((20, 20), np.float32)
    depth[3, 3], depth[3, 9], depth[10:, 10:], depth[15, 15] = 1.3, np.nan, 0, 1
    cloud = select_backend(backend).upload(frame_of(np.ones((20, 20), bool), depth)).point_grid(SAMPLING)
    expected = np.ones((20, 20))
    expected[10:, 10:] = 0
    np.testing.assert_array_equal(cloud.depth_at(*np.indices((20, 20))), expected)
    assert cloud.signals.count == 300


def test_three_cells_meet_in_one_triple(backend):
    cloud = select_backend(backend).upload(frame_of(disc(160, 120, 30))).point_grid(SAMPLING)
    cloud.signals.assign(np.float32([[0.002, -0.05, 1], [-0.05, 0.041, 1], [0.05, 0.04, 1]]))
    statistics = cloud.cell_statistics(3)
    assert statistics.triples.tolist() in ([[0, 1, 2]], [[1, 2, 0]], [[2, 0, 1]])
    assert np.unique(np.sort(statistics.pairs), axis=0).tolist() == [[0, 1], [0, 2], [1, 2]]
    np.testing.assert_array_equal(statistics.sums[:, protocol.COUNT], np.bincount(cloud.signals.nearest()))


@pytest.mark.parametrize("has_depth", [False, True])
@pytest.mark.parametrize(
    ("rows", "columns", "step"), [(1, 1, 1), (1, 9, 5), (9, 1, 2), (2, 2, 4), (7, 8, 3), (9, 9, 1)]
)
def test_a_guided_mask_adds_each_colour_s_odds_to_the_interpolated_prior(backend, rows, columns, step, has_depth):
    rng = np.random.default_rng([rows, columns, step])
    shape = rows * step + rng.integers(step), columns * step + rng.integers(step)
    color, depth = rng.integers(0, 256, (*shape, 3), np.uint8), rng.choice(np.float32([0, 0.05, 1, 2, 4]), shape)
    odds, prior = (
        rng.integers(-127, 128, 64**3).astype(np.int8),
        rng.integers(-200, 60, (rows, columns)).astype(np.int16),
    )
    deepest = rng.choice(np.float32([0, 1.5]), prior.shape)
    pixels = select_backend(backend).upload(Frame(color, depth if has_depth else None, CAMERA))
    pixels.classify_guided(protocol.Guide(odds, prior, deepest, step), (0.1, 3))

    places = np.indices(shape)
    between = ndimage.map_coordinates(prior.astype(float), (places - step // 2) / step, order=1, mode="nearest")
    expected = between + odds.reshape(64, 64, 64)[*np.moveaxis(color >> 2, -1, 0)] > 1e-6
    limits = deepest[np.minimum(places[0] // step, rows - 1), np.minimum(places[1] // step, columns - 1)]
    is_in_range = (depth == 0) | (depth == 1) | ((depth == 2) & (limits == 0))
    np.testing.assert_array_equal(pixels.mask(), expected & (is_in_range | (not has_depth)))

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from engine import EngineError, GrowingNeuralGas
from engine.core.components import connected_components
from engine.gng.online import OnlineGas, Rule
from engine.gng.topology import topographic_product

MODES = pytest.mark.parametrize("mode", ["batch", "online"])


def cloud(count=5000, dims=3, seed=0):
    return np.random.default_rng(seed).random((count, dims))


def rms(nodes, points):
    return np.sqrt(np.mean(cKDTree(nodes).query(points)[0] ** 2))


@MODES
@pytest.mark.parametrize("dims", [1, 2, 3, 64])
def test_fit_is_near_k_means_in_any_dimension(mode, dims):
    points = cloud(dims=dims)
    gas = GrowingNeuralGas(max_nodes=60, random_state=0, mode=mode).fit(points)
    assert gas.nodes_.shape == (60, dims)
    assert gas.error_ == pytest.approx(rms(gas.nodes_, points), rel=1e-4)
    assert gas.error_ < (1.06 if mode == "batch" else 1.2) * rms(
        KMeans(60, random_state=0).fit(points).cluster_centers_, points
    )
    assert (gas.edges_[:, 0] < gas.edges_[:, 1]).all()
    assert set(gas.edges_.ravel()) == set(range(60))
    others = cloud(500, dims, seed=1) * 2
    np.testing.assert_array_equal(gas.predict(others), cKDTree(gas.nodes_).query(others)[1])


@MODES
def test_far_clusters_get_separate_graphs_and_the_seed_repeats(mode):
    points = np.concatenate([cloud(2000, 2) + offset for offset in (0, 10, 20)])
    one, other = (GrowingNeuralGas(max_nodes=90, random_state=3, mode=mode).fit(points) for _ in range(2))
    np.testing.assert_array_equal(one.nodes_, other.nodes_)
    parts = connected_components(one.edges_, 90)[0][one.predict(points)].reshape(3, -1)
    assert len(set(parts[:, 0])) == 3
    assert (parts == parts[:, :1]).all()


@pytest.mark.parametrize(("scale", "offset"), [(1, 5e6), (1e-20, 0), (1e20, 0)])
def test_units_and_map_coordinates_do_not_matter(scale, offset):
    plain, moved = (GrowingNeuralGas(50, 0).fit(points) for points in (cloud(), cloud() * scale + offset))
    assert moved.error_ / scale == pytest.approx(plain.error_, rel=0.03)


@pytest.mark.parametrize("batch", [4000, 100])
def test_partial_fit_follows_the_data(batch):
    gas, points = GrowingNeuralGas(max_nodes=50, random_state=0), cloud(4000, 2)
    for shift in (0, 5):
        for start in range(0, len(points), batch):
            gas.partial_fit(points[start : start + batch] + shift)
        assert len(gas.nodes_) == 50
        assert rms(gas.nodes_, points + shift) < 1.25 * GrowingNeuralGas(50, 0).fit(points).error_


def test_partial_fit_does_not_start_again():
    gas = GrowingNeuralGas(max_nodes=50, random_state=0).fit(cloud(dims=2))
    before = gas.nodes_.copy()
    assert np.linalg.norm(gas.partial_fit(cloud(dims=2) + 0.002).nodes_ - before, axis=1).mean() < 0.02


@MODES
def test_growth_stops_on_error(mode):
    gas = GrowingNeuralGas(max_nodes=2000, random_state=0, mode=mode, max_error=0.05).fit(cloud(dims=2))
    assert 0.042 < gas.error_ <= 0.05


def test_growth_stops_on_the_topographic_product():
    loose, strict = (
        GrowingNeuralGas(max_nodes=400, random_state=0, max_topographic_product=limit).fit(cloud(20_000, 2))
        for limit in (0.05, 1e-9)
    )
    assert len(loose.nodes_) < len(strict.nodes_) == 400
    assert abs(loose.topographic_product()) <= 0.05


def test_topographic_product_follows_its_definition():
    gas = GrowingNeuralGas(max_nodes=25, random_state=0).fit(cloud())
    count, adjacency = len(gas.nodes_), np.zeros((25, 25))
    adjacency[tuple(gas.edges_.T)] = 1
    hops, lengths, total = shortest_path(adjacency, directed=False), cdist(gas.nodes_, gas.nodes_), 0
    for j in range(count):
        a, v = sorted(range(count), key=lambda n: (hops[j, n], lengths[j, n]))[1:], np.argsort(lengths[j])[1:]
        logs = np.log(lengths[j, a] / lengths[j, v] * hops[j, a] / hops[j, v])
        total += sum(logs[:k].sum() / (2 * k) for k in range(1, count))
    assert gas.topographic_product() == pytest.approx(total / (count * (count - 1)))
    line = np.arange(10.0)[:, None]
    assert topographic_product(line, np.array([(n, n + 1) for n in range(9) if n != 4])) == 0


def test_normals_keep_the_two_sides_of_a_sheet_apart():
    points, normals = cloud(8000), np.zeros((8000, 3))
    normals[:, 2] = np.where(points[:, 2] > 0.5, 1, -1)
    points[:, 2] = 0.005 * normals[:, 2]
    joined, sided = (GrowingNeuralGas(100, 0).fit(points, normals=given) for given in (None, normals))
    assert connected_components(joined.edges_, 100)[1] == 1
    assert connected_components(sided.edges_, 100)[1] == 2
    np.testing.assert_allclose(np.abs(sided.nodes_[:, 2]), 0.005, atol=1e-6)


@pytest.mark.parametrize("points", [[[1, 2]], [[1, 2]] * 500, [[0, 0], [1, 0], [0, 1]] * 40])
def test_no_more_nodes_than_distinct_points(points):
    gas = GrowingNeuralGas(max_nodes=50, random_state=0).fit(points)
    np.testing.assert_allclose(gas.nodes_[gas.predict(points)], points, atol=1e-6)
    assert len(gas.nodes_) == len(np.unique(points, axis=0))
    assert gas.edges_.shape[1] == 2


def test_one_signal_worked_by_hand():
    gas = OnlineGas(np.array([[0.0, 0], [4, 0], [0, 8]]), 3, Rule(winner_rate=0.5, neighbor_rate=0.25))
    gas.learn(np.array([[0.0, 0], [0, 8]]), 3)  # joins 0 to 1, then 2 to 0, and moves nothing
    gas.learn(np.array([[1.0, 2]]), 3)
    np.testing.assert_allclose(gas.nodes, [[0.5, 1], [3.25, 0.5], [0.25, 6.5]])
    assert gas.edges.tolist() == [[0, 1], [0, 2]]


def test_edges_and_nodes_may_expire_together():
    points = np.concatenate([cloud(300, 2), cloud(300, 2) + 100])
    gas = GrowingNeuralGas(max_nodes=30, random_state=0, mode="online", max_age=1, insert_every=5)
    for row in np.random.default_rng(0).permutation(points):
        gas.partial_fit(row[None])
        assert np.isfinite(gas.nodes_).all()
        assert set(gas.edges_.ravel()) == set(range(len(gas.nodes_)))


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: GrowingNeuralGas().fit([[0, 1], [np.nan, 1]]), "row 1"),
        (lambda: GrowingNeuralGas().fit(np.empty((0, 3))), "at least one row"),
        (lambda: GrowingNeuralGas().fit([1, 2, 3]), "shape"),
        (lambda: GrowingNeuralGas().fit([["a"]]), "real numbers"),
        (lambda: GrowingNeuralGas().predict(cloud()), "fit first"),
        (lambda: GrowingNeuralGas().fit(cloud()).predict(cloud(dims=2)), r"\(P, 3\)"),
        (lambda: GrowingNeuralGas(max_nodes=0).fit(cloud()), "max_nodes"),
        (lambda: GrowingNeuralGas(mode="fast").fit(cloud()), "batch or online"),
    ],
)
def test_bad_input_is_refused_with_its_cause(use, cause):
    with pytest.raises(EngineError, match=cause):
        use()


@pytest.mark.parametrize("mode", ["batch", "online"])
@pytest.mark.parametrize("rows", [60, 1500])
@pytest.mark.parametrize("far", [1e3, 1e7, 3e38])
def test_one_far_outlier_takes_at_most_its_own_node(mode, rows, far):
    points = np.random.default_rng(0).random((rows, 3))
    clean, gas = (GrowingNeuralGas(20, 0, mode).fit(X) for X in (points, np.vstack([[far] * 3, points])))
    assert len(gas.nodes_) == 20
    assert gas.score(points) > 1.5 * clean.score(points)

"""From a plain cloud to a gas and its mesh. Nearest neighbours supply the winner triples that pixels do in a frame."""

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import cKDTree

from engine.backends.cpu.signals import CpuSignals
from engine.backends.protocol import extent_of
from engine.core.jit import kernel
from engine.core.mesh import Mesh
from engine.core.mesh_formats.fields import Graph
from engine.core.point_cloud import PointCloud
from engine.core.vectors import dot, plus, row
from engine.core.workers import Workers
from engine.gng.estimator import GrowingNeuralGas
from engine.gng.features import SearchCoordinates, near_order
from engine.meshing.mesher import FEWEST_POINTS_PER_NODE
from engine.meshing.triangulation import compact, count_uses, stitch
from engine.meshing.vertices import lift, vertex_normals

WITNESSES_PER_NODE = 40
RIVALS = 12  # nodes around a point's own, among which its winners are
THINNING = 3  # so that a point is filled in toward its six or so nearest
UNEVEN = 0.45  # how much farther the third winner may be than the first, as a share of its distance
WIDEST_GAP = np.radians(120)  # between a node's edges; a wider one puts it on the rim
OPEN = 0.3  # length of a part's mean normal above which it is a sheet and not a solid


def mesh_cloud(cloud: PointCloud, most_nodes: int, seed: int, backend: str, threads: int | None) -> tuple[Mesh, Graph]:
    budget = max(min(most_nodes, len(cloud.points) // FEWEST_POINTS_PER_NODE), 1)
    rng, wanted = np.random.default_rng(seed), WITNESSES_PER_NODE * budget
    rows = np.sort(rng.integers(len(cloud.points), size=wanted)) if len(cloud.points) > 2 * wanted else slice(None)
    points = cloud.points[rows]
    gas = GrowingNeuralGas(budget, seed, backend=backend, threads=threads).fit(points)
    centres, cells, count = gas.nodes_, gas.labels_, len(gas.nodes_)
    colors = np.rint(_means(cells, cloud.colors[rows], count)).astype(np.uint8)
    graph = Graph(centres.astype(cloud.precision), gas.edges_.astype(np.int32), colors)
    if count < 3:
        return Mesh.empty(), graph
    given = None if cloud.normals is None else _means(cells, cloud.normals[rows], count)
    if len(points) < wanted / 2:
        points, cells = _filled_in(points, cells, wanted // 2, rng)
    near = cKDTree(centres).query(centres, min(RIVALS, count))[1]
    triples, unevenness, scatter = _witness(np.ascontiguousarray(points), cells, np.ascontiguousarray(centres), near)
    pairs = np.sort(np.minimum(*triples.T[:2]) * count + np.maximum(*triples.T[:2]))
    links = np.column_stack(np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count))
    axes = np.linalg.eigh(scatter)[1]  # the first column is each cell's normal, of either sign
    normals = _oriented(axes[..., 0], centres, links, given)
    candidates = _candidates(triples, unevenness, centres, normals)
    triangles, sides, edges = stitch(candidates, len(candidates), centres, normals, _on_rim(centres, links, axes))
    kept, vertices = np.ones(len(triangles), bool), centres.copy()
    lift(vertices, triangles, kept, centres)
    nodes, triangles, edges = compact(triangles, kept, edges, count_uses(sides, kept, len(edges)), count)
    vertices = vertices[nodes]
    normals = vertex_normals(vertices, triangles)
    return Mesh(vertices.astype(cloud.precision), triangles, edges, colors[nodes], normals, nodes), graph


def _means(cells: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    sums = np.stack([np.bincount(cells, column, count) for column in values.T], axis=1)
    return sums / np.bincount(cells, minlength=count).clip(1)[:, None]


def _filled_in(
    points: np.ndarray, cells: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """New points, each with a cell that it is in or next to.

    Each lies between a point and its two nearest among a random third of the points, so holes stay open.
    """
    coordinates = SearchCoordinates.around(points)
    order = near_order(coordinates.enter(points))
    inner, points, filled = coordinates.enter(points, order), points[order], []
    signals = CpuSignals(inner, np.ones(len(points), np.uint8), extent_of(inner), Workers(1))
    for _ in range(rounds := -(-count // len(points))):
        chosen = rng.permutation(len(points))[: max(len(points) // THINNING, 2)]
        signals.search(inner.T[chosen], both=True)
        shares = rng.dirichlet([1, 1, 1], len(points)).T[..., None]
        first, second = points.take(chosen.take(signals.winners), axis=0)
        filled.append(shares[0] * points + shares[1] * first + shares[2] * second)
    return np.concatenate(filled), np.tile(cells[order], rounds)


@kernel
def _witness(points: np.ndarray, cells: np.ndarray, centres: np.ndarray, near: np.ndarray) -> tuple:
    """Each point's three nearest of the nodes near its cell, and how unevenly near; and each cell's (3, 3) scatter."""
    triples, unevenness = np.zeros((len(points), 3), np.int64), np.empty(len(points))
    scatter = np.zeros((len(centres), 3, 3))
    for at in range(len(points)):
        point, first, second, third = row(points, at), np.inf, np.inf, np.inf
        a = b = c = 0
        for rival in range(near.shape[1]):
            node = near[cells[at], rival]
            offset = plus(point, row(centres, node), -1.0)
            square = dot(offset, offset)
            c, third = (b, second) if square < second else (node, square) if square < third else (c, third)
            b, second = (a, first) if square < first else (node, square) if square < second else (b, second)
            a, first = (node, square) if square < first else (a, first)
        triples[at, 0], triples[at, 1], triples[at, 2], unevenness[at] = a, b, c, 1 - np.sqrt(first / (third + 1e-300))
        offset = plus(point, row(centres, a), -1.0)
        for one in range(3):
            for other in range(3):
                scatter[a, one, other] += offset[one] * offset[other]
    return triples, unevenness, scatter


def _oriented(normals: np.ndarray, centres: np.ndarray, links: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """Signs spread along the surest links. A sheet then faces the origin, and a solid faces outward."""
    count, (a, b) = len(centres), links.T
    along = centres[b] - centres[a]
    along /= np.linalg.norm(along, axis=1, keepdims=True).clip(1e-30)
    # On a circle through both nodes, one normal is the mirror image of the other.
    agreement = _dots(normals[a] - 2 * _dots(normals[a], along)[:, None] * along, normals[b])
    tree = csgraph.minimum_spanning_tree(
        coo_array((2 - np.abs(agreement), links.T.astype(np.int32)), (count, count))
    ).tocoo()
    flips = agreement[np.searchsorted(a * count + b, np.sort(np.column_stack(tree.coords)) @ (count, 1))] < 0
    # Each node stands twice, once for each sign; a part's two copies are its two orientations.
    starts, ends = np.r_[tree.row, tree.row + count], np.r_[tree.col + count * flips, tree.col + count * ~flips]
    copies = csgraph.connected_components(coo_array((np.ones(len(starts)), (starts, ends)), (2 * count,) * 2))[1]
    parts = np.unique(np.minimum(copies[:count], copies[count:]), return_inverse=True)[1]
    normals = normals * np.where(copies[:count] < copies[count:], 1, -1)[:, None]
    if given is None or not given.any():
        middles, facing = (_means(parts, values, count)[parts] for values in (centres, normals))
        given = np.where(np.linalg.norm(facing, axis=1, keepdims=True) > OPEN, -middles, centres - middles)
    return normals * np.where(np.bincount(parts, _dots(normals, given)) < 0, -1, 1)[parts, None]


def _candidates(triples: np.ndarray, unevenness: np.ndarray, centres: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Triangles whose three cells meet, the surest first, turned to agree with their normals."""
    even = np.flatnonzero(unevenness < UNEVEN)
    ranked = np.sort(triples[even[np.argsort(unevenness[even])]])
    triangles = ranked[np.sort(np.unique(ranked @ len(centres) ** np.arange(3), return_index=True)[1])]
    a, b, c = centres[triangles.T]
    turned = _dots(np.cross(b - a, c - a), normals[triangles].sum(axis=1)) < 0
    triangles[turned] = triangles[turned, ::-1]
    return triangles.astype(np.int32)


def _on_rim(centres: np.ndarray, links: np.ndarray, axes: np.ndarray) -> np.ndarray:
    nodes, others = np.concatenate([links, links[:, ::-1]]).T
    offsets = centres[others] - centres[nodes]
    angles = np.arctan2(_dots(offsets, axes[nodes, :, 1]), _dots(offsets, axes[nodes, :, 2]))
    order = np.lexsort((angles, nodes))
    nodes, angles = nodes[order], angles[order]
    is_last = np.r_[nodes[1:] != nodes[:-1], True]
    following = np.where(is_last, angles[np.searchsorted(nodes, nodes)] + 2 * np.pi, np.roll(angles, -1))
    return np.bincount(nodes, following - angles > WIDEST_GAP, len(centres)) > 0


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", first, second)

"""From a plain cloud to a gas and its mesh. Nearest neighbours supply the winner triples that pixels do in a frame."""

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import cKDTree

from engine.gng.estimator import GrowingNeuralGas
from engine.gng.faces import compact, count_uses, stitch
from engine.gng.tracker import FEWEST_POINTS_PER_NODE
from engine.gng.vertices import lift, vertex_normals
from engine.mesh import Graph, Mesh
from engine.point_cloud import PointCloud

WITNESSES_PER_NODE = 60
NEIGHBORS = 6  # of a point, between which a sparse cloud is filled in
UNEVEN = 0.45  # how much farther the third winner may be than the first, as a share of its distance
WIDEST_GAP = np.radians(120)  # between a node's edges; a wider one puts it on the rim
OPEN = 0.3  # length of a part's mean normal above which it is a sheet and not a solid


def mesh_cloud(cloud: PointCloud, most_nodes: int, seed: int, backend: str) -> tuple[Mesh, Graph]:
    budget = max(min(most_nodes, len(cloud.points) // FEWEST_POINTS_PER_NODE), 1)
    gas = GrowingNeuralGas(budget, seed, backend=backend).fit(cloud.points)
    centres, links, count = gas.nodes_, gas.edges_, len(gas.nodes_)
    cells = gas.predict(cloud.points)
    colors = np.rint(_means(cells, cloud.colors, count)).astype(np.uint8)
    graph = Graph(centres.astype(np.float32), links.astype(np.int32), colors)
    if count < 3:
        return Mesh.empty(), graph
    witnesses = _witnesses(cloud.points, WITNESSES_PER_NODE * count, np.random.default_rng(seed))
    distances, triples = cKDTree(centres).query(witnesses, 3)
    pairs = np.unique(np.sort(triples[:, :2]) @ (count, 1))
    links = np.column_stack(np.divmod(pairs, count))
    axes = _principal_axes(witnesses - centres[triples[:, 0]], triples[:, 0], count)
    given = None if cloud.normals is None else _means(cells, cloud.normals, count)
    normals = _oriented(axes[..., 0], centres, links, given)
    candidates = _candidates(triples, distances, centres, normals)
    faces, sides, edges = stitch(candidates, len(candidates), centres, normals, _on_rim(centres, links, axes))
    kept, vertices = np.ones(len(faces), bool), centres.copy()
    lift(vertices, faces, kept, centres)
    nodes, faces, edges = compact(faces, kept, edges, count_uses(sides, kept, len(edges)), count)
    vertices = vertices[nodes]
    return Mesh(vertices.astype(np.float32), faces, edges, colors[nodes], vertex_normals(vertices, faces), nodes), graph


def _means(cells: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    sums = np.stack([np.bincount(cells, column, count) for column in values.T], axis=1)
    return sums / np.bincount(cells, minlength=count).clip(1)[:, None]


def _witnesses(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    if len(points) >= count:
        return points[rng.choice(len(points), count, replace=False)]
    near = cKDTree(points).query(points, NEIGHBORS + 1)[1]
    origins = rng.integers(len(points), size=(count, 1))
    corners = np.hstack([origins, near[origins, rng.integers(1, NEIGHBORS + 1, (count, 2))]])
    return np.einsum("wc,wcd->wd", rng.dirichlet([1, 1, 1], count), points[corners])


def _principal_axes(offsets: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """(N, 3, 3) whose first column is each cell's normal, of either sign."""
    products = (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9)
    return np.linalg.eigh(_means(cells, products, count).reshape(-1, 3, 3))[1]


def _oriented(normals: np.ndarray, centres: np.ndarray, links: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """Signs spread along the surest links. A sheet then faces the origin, and a solid faces outward."""
    count, (a, b) = len(centres), links.T
    along = centres[b] - centres[a]
    along /= np.linalg.norm(along, axis=1, keepdims=True).clip(1e-30)
    # On a circle through both nodes, one normal is the mirror image of the other.
    agreement = _dots(normals[a] - 2 * _dots(normals[a], along)[:, None] * along, normals[b])
    tree = csgraph.minimum_spanning_tree(coo_array((2 - np.abs(agreement), (a, b)), (count, count))).tocoo()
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


def _candidates(triples: np.ndarray, distances: np.ndarray, centres: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Triangles whose three cells meet, the surest first, turned to agree with their normals."""
    unevenness = 1 - distances[:, 0] / distances[:, 2].clip(1e-30)
    ranked = np.sort(triples[np.argsort(unevenness)[: np.count_nonzero(unevenness < UNEVEN)]])
    faces = ranked[np.sort(np.unique(ranked @ len(centres) ** np.arange(3), return_index=True)[1])]
    a, b, c = centres[faces.T]
    turned = _dots(np.cross(b - a, c - a), normals[faces].sum(axis=1)) < 0
    faces[turned] = faces[turned, ::-1]
    return faces.astype(np.int32)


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

"""From the winners of a frame's pixels to its mesh."""

import numpy as np

from engine.backends.protocol import PointGrid, Sampling
from engine.core.depth import Continuity, tolerance_at
from engine.core.jit import kernel, subroutine
from engine.core.mesh import Mesh
from engine.core.vectors import dot, plus, put, row, scaled
from engine.gng.batch import FACING_APART
from engine.meshing.cells import Lens, VoronoiCells, describe_cells, lens_of
from engine.meshing.thin_parts import find_neighbors, islands, ribbon_triangles, zigzag
from engine.meshing.triangulation import compact, count_uses, elect, stitch
from engine.meshing.vertices import find_border, lift, unfold, vertex_normals

PROBES = np.array([[1, 1, 1], [4, 4, 1], [1, 4, 4], [4, 1, 4]]) / np.array([[3], [9], [9], [9]])


def build_mesh(
    cloud: PointGrid, sampling: Sampling, shape: tuple[int, int], ids: np.ndarray, most_vertices: int
) -> tuple[Mesh, np.ndarray]:
    """Mesh points that lie on a grid of `shape`, by their last assignment. Also gives each vertex's node."""
    statistics, lens = cloud.cell_statistics(len(ids)), lens_of(sampling.camera)
    cells, neighbors, draft, (suspects, rows, columns, depths) = _draft(*statistics, lens, shape)
    seen = cloud.depth_at(rows, columns)
    *fields, nodes = _finish(cells, neighbors, draft, suspects, depths, seen, sampling.step, ids, most_vertices)
    return Mesh(*fields), nodes


@kernel
def _draft(sums: np.ndarray, triples: np.ndarray, pairs: np.ndarray, lens: Lens, shape: tuple[int, int]) -> tuple:
    """Triangles between the nodes, and where to look whether they lie on the surface."""
    cells, elected = describe_cells(sums, lens), elect(triples)
    neighbors, loose = find_neighbors(pairs, elected, len(sums))
    zigzag(neighbors, loose, cells.normals, cells.half_sizes, cells.rims)
    candidates = _stacked(elected, ribbon_triangles(neighbors, loose, cells.rims))
    triangles, sides, edges = stitch(candidates, len(elected), cells.centres, cells.normals, cells.on_rim)
    kept = _facing_alike(triangles, cells.normals)
    border, vertices = find_border(edges, count_uses(sides, kept, len(edges)), len(sums)), np.empty((len(sums), 3))
    for node in range(len(sums)):
        put(vertices, node, row(cells.rims, node) if border[node] else row(cells.centres, node))
    return (
        cells,
        neighbors,
        (vertices, triangles, sides, edges, kept, border),
        _aim(vertices, triangles, cells.on_rim, lens, shape),
    )


@kernel
def _finish(
    cells: VoronoiCells,
    neighbors: np.ndarray,
    draft: tuple,
    suspects: np.ndarray,
    depths: np.ndarray,
    seen: np.ndarray,
    step: Continuity,
    ids: np.ndarray,
    most_vertices: int,
) -> tuple:
    """A mesh's fields, and each vertex's node."""
    vertices, triangles, sides, edges, kept, border = draft
    _drop_webs(suspects, depths, seen, step, kept)
    lift(vertices, triangles, kept, cells.centres)
    unfold(vertices, triangles, kept, border)
    meshed, triangles, edges = compact(triangles, kept, edges, count_uses(sides, kept, len(edges)), len(ids))
    lone, corners = islands(cells, neighbors, meshed, (most_vertices - len(meshed)) // 3)
    count = len(meshed) + len(corners)
    places, nodes, vertex_ids = np.empty((count, 3)), np.empty(count, np.int64), np.empty(count, np.int64)
    rounded, colors = np.empty((count, 3), np.float32), np.empty((count, 3), np.uint8)
    specks, outlines = np.empty((len(lone), 3), np.int32), np.empty((len(corners), 2), np.int32)
    for vertex in range(count):
        extra = vertex - len(meshed)
        node, corner = (meshed[vertex], 0) if extra < 0 else (lone[extra // 3], extra % 3)
        put(places, vertex, row(vertices, node) if extra < 0 else row(corners, extra))
        nodes[vertex], vertex_ids[vertex] = node, 3 * ids[node] + corner
        for axis in range(3):
            rounded[vertex, axis], colors[vertex, axis] = places[vertex, axis], cells.colors[node, axis]
        if extra >= 0:
            specks[extra // 3, corner] = vertex
            outlines[extra, 0], outlines[extra, 1] = (vertex, vertex + 1) if corner < 2 else (vertex - 2, vertex)
    triangles = _stacked(triangles, specks)
    return rounded, triangles, _stacked(edges, outlines), colors, vertex_normals(places, triangles), vertex_ids, nodes


@subroutine
def _stacked(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """np.concatenate would take longer to compile than all the rest."""
    both = np.empty((len(upper) + len(lower), upper.shape[1]), np.int32)
    for index in range(len(both)):
        for column in range(upper.shape[1]):
            both[index, column] = upper[index, column] if index < len(upper) else lower[index - len(upper), column]
    return both


@subroutine
def _facing_alike(triangles: np.ndarray, normals: np.ndarray) -> np.ndarray:
    alike = np.empty(len(triangles), np.bool_)
    for triangle in range(len(triangles)):
        a, b, c = (
            row(normals, triangles[triangle, 0]),
            row(normals, triangles[triangle, 1]),
            row(normals, triangles[triangle, 2]),
        )
        alike[triangle] = min(dot(a, b), dot(b, c), dot(c, a)) > FACING_APART
    return alike


@subroutine
def _aim(vertices: np.ndarray, triangles: np.ndarray, on_rim: np.ndarray, lens: Lens, shape: tuple[int, int]) -> tuple:
    """The triangles along the outline, and the pixels and depths of a few points on each."""
    suspects = np.empty(len(triangles) + 1, np.int64)
    count = 0
    for triangle in range(len(triangles)):
        suspects[count] = triangle
        count += on_rim[triangles[triangle, 0]] + on_rim[triangles[triangle, 1]] + on_rim[triangles[triangle, 2]] >= 2
    rows, columns = np.empty((count, len(PROBES)), np.int64), np.empty((count, len(PROBES)), np.int64)
    depths = np.empty((count, len(PROBES)))
    for index, triangle in enumerate(suspects[:count]):
        a, b, c = (
            row(vertices, triangles[triangle, 0]),
            row(vertices, triangles[triangle, 1]),
            row(vertices, triangles[triangle, 2]),
        )
        for probe in range(len(PROBES)):
            x, y, z = plus(plus(scaled(a, PROBES[probe, 0]), b, PROBES[probe, 1]), c, PROBES[probe, 2])
            columns[index, probe] = min(max(x / z * lens[0] + lens[2] + 0.5, 0), shape[1] - 1)
            rows[index, probe] = min(max(y / z * lens[1] + lens[3] + 0.5, 0), shape[0] - 1)
            depths[index, probe] = z
    return suspects[:count], rows, columns, depths


@subroutine
def _drop_webs(suspects: np.ndarray, depths: np.ndarray, seen: np.ndarray, step: Continuity, kept: np.ndarray) -> None:
    """A cell can reach over a gap or a depth step. Its triangles then lie where the picture has no surface."""
    for index, triangle in enumerate(suspects):
        misses = 0
        for probe in range(len(PROBES)):
            z = depths[index, probe]
            misses += (seen[index, probe] == 0) | (abs(seen[index, probe] - z) > tolerance_at(z, step))
        kept[triangle] &= misses < 2

"""From the winners of a frame's pixels to its mesh."""

import numpy as np

from engine.backends.protocol import Sampling, Surface
from engine.gng.cells import Cells, Lens, describe_cells, lens_of
from engine.gng.faces import compact, count_uses, elect, stitch
from engine.gng.network import FACING_APART
from engine.gng.thin_parts import find_neighbors, islands, ribbon_faces, zigzag
from engine.gng.vectors import dot, plus, row, scaled
from engine.gng.vertices import find_border, lift, unfold, vertex_normals
from engine.jit import kernel
from engine.mesh import Mesh

CORNERS, TRIANGLE_EDGES = np.arange(3), np.array([[0, 1], [1, 2], [0, 2]])
PROBES = np.array([[1, 1, 1], [4, 4, 1], [1, 4, 4], [4, 1, 4]]) / np.array([[3], [9], [9], [9]])


def build_mesh(
    surface: Surface, sampling: Sampling, shape: tuple[int, int], ids: np.ndarray, most_vertices: int
) -> tuple[Mesh, np.ndarray]:
    """Mesh a surface, on a grid of `shape`, by its last assignment. Also gives each vertex's node."""
    survey = surface.survey(len(ids))
    cells = describe_cells(survey.sums, sampling.camera)
    elected = elect(survey.triples)
    neighbors, loose = find_neighbors(survey.pairs, elected, len(ids))
    zigzag(neighbors, loose, cells.normals, cells.half_sizes, cells.rims)
    candidates = np.concatenate([elected, ribbon_faces(neighbors, loose, cells.rims)])
    faces, sides, edges = stitch(candidates, len(elected), cells.centres, cells.normals, cells.on_rim)
    kept = _facing_alike(faces, cells.normals)
    border = find_border(edges, count_uses(sides, kept, len(edges)), len(ids))
    vertices = np.where(border[:, None], cells.rims, cells.centres)
    _drop_webs(surface, sampling, shape, cells, vertices, faces, kept)
    lift(vertices, faces, kept, cells.centres)
    unfold(vertices, faces, kept, border)
    nodes, faces, edges = compact(faces, kept, edges, count_uses(sides, kept, len(edges)), len(ids))
    vertices, vertex_ids = vertices.take(nodes, axis=0), 3 * ids[nodes]

    lone, corners = _islands(cells, neighbors, nodes, (most_vertices - len(nodes)) // 3)
    if len(lone):
        triangles = np.arange(len(nodes), len(nodes) + len(corners), dtype=np.int32).reshape(-1, 3)
        faces = np.concatenate([faces, triangles])
        edges = np.concatenate([edges, triangles[:, TRIANGLE_EDGES].reshape(-1, 2)])
        vertices, nodes = np.concatenate([vertices, corners]), np.concatenate([nodes, lone.repeat(3)])
        vertex_ids = np.concatenate([vertex_ids, (3 * ids[lone, None] + CORNERS).ravel()])
    normals, colors = vertex_normals(vertices, faces), cells.colors.take(nodes, axis=0)
    return Mesh(vertices.astype(np.float32), faces, edges, colors, normals, vertex_ids), nodes


def _islands(cells: Cells, neighbors: np.ndarray, meshed_nodes: np.ndarray, most: int) -> tuple:
    meshed = np.zeros(len(neighbors), bool)
    meshed[meshed_nodes] = True
    faceless = np.flatnonzero(cells.on_rim & ~meshed)
    largest_first = faceless[np.argsort(-cells.pixels[faceless], kind="stable")]
    return islands(largest_first, neighbors, meshed, cells.centres, cells.half_sizes, min(most, len(faceless)))


@kernel
def _facing_alike(faces: np.ndarray, normals: np.ndarray) -> np.ndarray:
    alike = np.empty(len(faces), np.bool_)
    for face in range(len(faces)):
        a, b, c = row(normals, faces[face, 0]), row(normals, faces[face, 1]), row(normals, faces[face, 2])
        alike[face] = min(dot(a, b), dot(b, c), dot(c, a)) > FACING_APART
    return alike


def _drop_webs(
    surface: Surface,
    sampling: Sampling,
    shape: tuple[int, int],
    cells: Cells,
    vertices: np.ndarray,
    faces: np.ndarray,
    kept: np.ndarray,
) -> None:
    """A cell can reach over a gap or a depth step. Its faces then lie where the picture has no surface."""
    suspects, rows, columns, depths = _aim(vertices, faces, cells.on_rim, lens_of(sampling.camera), shape)
    _judge(suspects, depths, surface.depth_at(rows, columns), sampling.step, kept)


@kernel
def _aim(vertices: np.ndarray, faces: np.ndarray, on_rim: np.ndarray, lens: Lens, shape: tuple[int, int]) -> tuple:
    """The faces along the outline, and the pixels and depths of a few points on each."""
    suspects = np.empty(len(faces) + 1, np.int64)
    count = 0
    for face in range(len(faces)):
        suspects[count] = face
        count += on_rim[faces[face, 0]] + on_rim[faces[face, 1]] + on_rim[faces[face, 2]] >= 2
    rows, columns = np.empty((count, len(PROBES)), np.int64), np.empty((count, len(PROBES)), np.int64)
    depths = np.empty((count, len(PROBES)))
    for index, face in enumerate(suspects[:count]):
        a, b, c = row(vertices, faces[face, 0]), row(vertices, faces[face, 1]), row(vertices, faces[face, 2])
        for probe in range(len(PROBES)):
            x, y, z = plus(plus(scaled(a, PROBES[probe, 0]), b, PROBES[probe, 1]), c, PROBES[probe, 2])
            columns[index, probe] = min(max(x / z * lens[0] + lens[2] + 0.5, 0), shape[1] - 1)
            rows[index, probe] = min(max(y / z * lens[1] + lens[3] + 0.5, 0), shape[0] - 1)
            depths[index, probe] = z
    return suspects[:count], rows, columns, depths


@kernel
def _judge(
    suspects: np.ndarray, depths: np.ndarray, seen: np.ndarray, step: tuple[float, float, float], kept: np.ndarray
) -> None:
    for index, face in enumerate(suspects):
        misses = 0
        for probe in range(len(PROBES)):
            z = depths[index, probe]
            misses += (seen[index, probe] == 0) | (abs(seen[index, probe] - z) > step[0] + z * (step[1] + z * step[2]))
        kept[face] &= misses < 2

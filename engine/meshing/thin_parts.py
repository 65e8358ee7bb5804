"""Triangles for parts too narrow or too small for three cells to meet, such as a distant finger."""

import numpy as np

from engine.core.jit import inlined, subroutine
from engine.core.vectors import Vector, area_normal, cross, dot, plus, put, row, unit
from engine.meshing.cells import VoronoiCells

MOST_NEIGHBORS = 6
NONE = -1


@subroutine
def find_neighbors(pairs: np.ndarray, triangles: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """(N, MOST_NEIGHBORS) neighbours along the outline, and which of them share no triangle with the node."""
    neighbors = np.full((nodes, MOST_NEIGHBORS), NONE, np.int32)
    loose = np.zeros(neighbors.shape, np.bool_)
    for pair in range(len(pairs)):
        for end in range(2):
            node, other = np.uint32(pairs[pair, end]), pairs[pair, 1 - end]
            for slot in range(MOST_NEIGHBORS):
                if (neighbors[node, slot] == NONE) | (neighbors[node, slot] == other):
                    neighbors[node, slot], loose[node, slot] = other, True
                    break
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        if (neighbors[a, 0] != NONE) + (neighbors[b, 0] != NONE) + (neighbors[c, 0] != NONE) < 2:
            continue
        for node in (np.uint32(a), np.uint32(b), np.uint32(c)):
            for slot in range(MOST_NEIGHBORS):
                other = neighbors[node, slot]
                loose[node, slot] &= (other != a) & (other != b) & (other != c)
    return neighbors, loose


@subroutine
def zigzag(
    neighbors: np.ndarray, loose: np.ndarray, normals: np.ndarray, half_sizes: np.ndarray, anchors: np.ndarray
) -> None:
    """Move the nodes of each chain from its middle to its left and right sides in turn."""
    count = len(neighbors)
    pending, degrees = np.zeros(count, np.bool_), np.zeros(count, np.int64)
    for node in range(count):
        free = 0
        for slot in range(MOST_NEIGHBORS):
            degrees[node] += neighbors[node, slot] != NONE
            free += loose[node, slot]
        pending[node] = 0 < free == degrees[node]
    middles = anchors.copy()
    for start in range(2 * count):
        node = start % count
        if not pending[node]:
            continue
        # Chains are entered at an end; only rings are left for the second lap.
        last = int(neighbors[node, degrees[node] - 1])
        before = last if not pending[last] else int(neighbors[node, 0])
        if degrees[node] == 1:
            before = node
        elif pending[before] and start < count:
            continue
        side = 1.0
        while pending[node]:
            pending[node] = False
            after = node
            for slot in range(degrees[node]):
                if neighbors[node, slot] != before and (after == node or pending[neighbors[node, slot]]):
                    after = neighbors[node, slot]
            along = unit(plus(row(middles, after), row(middles, before), -1.0))
            beside = plus(row(middles, node), unit(cross(row(normals, node), along)), side * half_sizes[node, 0])
            put(anchors, node, plus(beside, along, ((after == node) - (before == node)) * half_sizes[node, 1]))
            before, node, side = node, after, -side


@subroutine
def ribbon_triangles(neighbors: np.ndarray, loose: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """A triangle that looks at the camera across each corner of the outline that has an edge with no triangle."""
    triangles = np.empty((np.count_nonzero(loose) * MOST_NEIGHBORS, 3), np.int32)
    count = 0
    for node in range(len(neighbors)):
        for slot in range(MOST_NEIGHBORS):
            if loose[node, slot]:
                for other in range(MOST_NEIGHBORS):
                    a, c = neighbors[node, slot], neighbors[node, other]
                    if c != NONE and (other > slot or not loose[node, other]):
                        normal = area_normal(row(anchors, a), row(anchors, node), row(anchors, c))
                        if dot(normal, row(anchors, node)) > 0:
                            a, c = c, a
                        triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, node, c
                        count += 1
    return triangles[:count]


@inlined
def _corner(centre: Vector, normal: Vector, radius: float, number: int) -> Vector:
    first = unit(cross(normal, (0.0, 1.0, 0.0)))
    angle = 2 * np.pi / 3 * number
    return plus(plus(centre, first, radius * np.cos(angle)), cross(normal, first), radius * np.sin(angle))


@subroutine
def islands(
    cells: VoronoiCells, neighbors: np.ndarray, meshed_nodes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The largest unmeshed nodes that no mesh is next to; and (3 M, 3) corners of a triangle for each."""
    meshed, centres, half_sizes = np.zeros(len(neighbors), np.bool_), cells.centres, cells.half_sizes
    for node in meshed_nodes:
        meshed[node] = True
    unmeshed, waiting = np.empty(len(neighbors), np.int64), 0
    for node in range(len(neighbors)):
        if cells.on_rim[node] and not meshed[node]:  # they are few, so they are sorted as they come
            at, waiting = waiting, waiting + 1
            while at and cells.pixels[unmeshed[at - 1]] < cells.pixels[node]:
                unmeshed[at], at = unmeshed[at - 1], at - 1
            unmeshed[at] = node
    most = min(most, waiting)
    chosen, corners = np.empty(most, np.int64), np.empty((3 * most, 3))
    count = 0
    for node in unmeshed[:waiting]:
        alone = count < most
        for other in neighbors[node]:
            alone &= other == NONE or not meshed[other]
        if alone:
            centre = row(centres, node)
            to_camera = unit((-centre[0], -centre[1], -centre[2]))
            for number in range(3):
                put(corners, 3 * count + number, _corner(centre, to_camera, 1.4 * half_sizes[node, 0], number))
            meshed[node], chosen[count] = True, node
            count += 1
    return chosen[:count], corners[: 3 * count]

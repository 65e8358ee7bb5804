"""Where the mesh's vertices go. A node sits inside its cell, which would leave the mesh small and flat."""

import numpy as np

from engine.core.jit import inlined, kernel, subroutine
from engine.core.vectors import add_to, area_normal, cross, dot, plus, put, row, scaled, unit

LIFT_RATE = 1.25
UNFOLD_ROUNDS = 6
ROUNDING = 1e-6  # of its distance; a triangle that looks narrower could turn away when rounded to float32


@subroutine
def find_border(edges: np.ndarray, uses: np.ndarray, nodes: int) -> np.ndarray:
    border = np.zeros(nodes, np.bool_)
    for edge in range(len(edges)):
        if uses[edge] == 1:
            border[edges[edge, 0]] = border[edges[edge, 1]] = True
    return border


@kernel
def lift(vertices: np.ndarray, triangles: np.ndarray, kept: np.ndarray, centres: np.ndarray) -> None:
    """Move vertices along their normals until the mesh around each is, on average, level with its pixels."""
    nearby, normals, corners = np.zeros(vertices.shape), np.zeros(vertices.shape), np.zeros(len(vertices))
    for triangle in range(len(triangles)):
        if kept[triangle]:
            a, b, c = (
                row(vertices, triangles[triangle, 0]),
                row(vertices, triangles[triangle, 1]),
                row(vertices, triangles[triangle, 2]),
            )
            total, normal = plus(plus(a, b, 1.0), c, 1.0), area_normal(a, b, c)
            for corner in range(3):
                add_to(nearby, triangles[triangle, corner], total, 1.0)
                add_to(normals, triangles[triangle, corner], normal, 1.0)
                corners[np.uint32(triangles[triangle, corner])] += 1
    for node in range(len(vertices)):
        if corners[node]:
            # The third of a triangle at corner a has its centre at (22 a + 7 b + 7 c) / 36.
            level = plus(scaled(row(vertices, node), 15 / 36), row(nearby, node), 7 / 36 / corners[node])
            normal = unit(row(normals, node))
            add_to(vertices, node, normal, LIFT_RATE * dot(plus(row(centres, node), level, -1.0), normal))


@inlined
def _faces_camera(vertices: np.ndarray, triangles: np.ndarray, triangle: int) -> bool:
    a = row(vertices, triangles[triangle, 0])
    to_b, to_c = (
        plus(row(vertices, triangles[triangle, 1]), a, -1.0),
        plus(row(vertices, triangles[triangle, 2]), a, -1.0),
    )
    toward = dot(cross(to_b, to_c), a) / a[2]
    return toward < 0 and toward * toward > ROUNDING**2 * dot(a, a) * (dot(to_b, to_b) + dot(to_c, to_c))


@subroutine
def unfold(vertices: np.ndarray, triangles: np.ndarray, kept: np.ndarray, border: np.ndarray) -> None:
    """Centre the inner vertices of triangles that turn from the camera, and drop the triangles that still do."""
    troubled = np.ones(len(vertices), np.bool_)
    near = np.empty(len(triangles), np.int64)
    for attempt in range(UNFOLD_ROUNDS + 1):
        folded = np.zeros(len(vertices), np.bool_)
        folds = 0
        for triangle in range(len(triangles)):
            a, b, c = (
                np.uint32(triangles[triangle, 0]),
                np.uint32(triangles[triangle, 1]),
                np.uint32(triangles[triangle, 2]),
            )
            if kept[triangle] & (troubled[a] | troubled[b] | troubled[c]) and not _faces_camera(
                vertices, triangles, triangle
            ):
                if attempt == UNFOLD_ROUNDS or (border[a] and border[b] and border[c]):
                    kept[triangle] = False
                else:
                    folded[a] = folded[b] = folded[c] = True
                    folds += 1
        if folds == 0:
            return
        count = 0
        for triangle in range(len(triangles)):
            near[count] = triangle
            count += kept[triangle] & (
                folded[triangles[triangle, 0]] | folded[triangles[triangle, 1]] | folded[triangles[triangle, 2]]
            )
        around, corners = np.zeros(vertices.shape), np.zeros(len(vertices))
        for triangle in near[:count]:
            for corner in range(3):
                for other in range(3):
                    add_to(around, triangles[triangle, corner], row(vertices, triangles[triangle, other]), 1.0)
                corners[triangles[triangle, corner]] += 3
        for node in range(len(vertices)):
            if folded[node] and not border[node]:
                put(vertices, node, scaled(row(around, node), 1 / corners[node]))
        troubled = folded


@kernel
def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    sums = np.zeros(vertices.shape)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        normal = area_normal(row(vertices, a), row(vertices, b), row(vertices, c))
        for corner in range(3):
            add_to(sums, triangles[triangle, corner], normal, 1.0)
    normals = np.empty(vertices.shape, np.float32)
    for node in range(len(vertices)):
        put(normals, node, unit(row(sums, node)))
    return normals

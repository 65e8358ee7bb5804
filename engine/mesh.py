"""The engine's output surface."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import EngineError
from engine.files import StrPath, write_whole

OPEN3D_REMEDY = "Install it with: pip install '.[view]'. On Linux it also needs libgl1, libegl1 and libusb-1.0-0."


@dataclass(frozen=True, eq=False)
class Mesh:
    """An open, edge-manifold triangle mesh that faces the camera. Every vertex belongs to a face."""

    vertices: np.ndarray  # (V, 3) float32 metres; without depth, pixels with z = 0. See `Graph.nodes`
    faces: np.ndarray  # (F, 3) int32, anticlockwise as the camera sees them
    edges: np.ndarray  # (E, 2) int32, each once, the lower index first
    colors: np.ndarray  # (V, 3) uint8 RGB
    normals: np.ndarray  # (V, 3) float32 unit vectors
    ids: np.ndarray  # (V,) int64; a node keeps its id for life, and no other ever gets it

    @classmethod
    def empty(cls) -> Mesh:
        return cls(
            vertices=np.empty((0, 3), np.float32),
            faces=np.empty((0, 3), np.int32),
            edges=np.empty((0, 2), np.int32),
            colors=np.empty((0, 3), np.uint8),
            normals=np.empty((0, 3), np.float32),
            ids=np.empty(0, np.int64),
        )

    def with_faces(self, chosen: np.ndarray) -> Mesh:
        """Only the faces that an (F,) bool array chooses, and their vertices."""
        kept, faces = np.unique(self.faces[chosen], return_inverse=True)
        faces = faces.reshape(-1, 3).astype(np.int32)
        return Mesh(self.vertices[kept], faces, edges_of(faces), self.colors[kept], self.normals[kept], self.ids[kept])

    def save(self, path: StrPath) -> None:
        """As .ply, .obj or .glb. Only PLY holds the ids."""
        from engine.output.exports import encode_mesh

        write_whole(path, [encode_mesh(self, Path(path).suffix.lower().removeprefix("."))])

    def to_open3d(self) -> Any:
        """An open3d.geometry.TriangleMesh with colours and normals."""
        try:
            import open3d
        except (ImportError, OSError) as error:
            raise EngineError(f"Open3D cannot be loaded ({error}). {OPEN3D_REMEDY}") from error
        vectors, faces = open3d.utility.Vector3dVector, open3d.utility.Vector3iVector(self.faces.copy())
        mesh = open3d.geometry.TriangleMesh(vectors(self.vertices.astype(float)), faces)
        mesh.vertex_colors, mesh.vertex_normals = vectors(self.colors / 255), vectors(self.normals.astype(float))
        return mesh

    def to_trimesh(self) -> Any:
        """A trimesh.Trimesh with colours and normals, and the vertices in this order."""
        from trimesh import Trimesh

        return Trimesh(self.vertices, self.faces, vertex_normals=self.normals, vertex_colors=self.colors, process=False)


def edges_of(faces: np.ndarray) -> np.ndarray:
    """(E, 2), as a mesh holds them."""
    return np.unique(np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0)


@dataclass(frozen=True, eq=False)
class Graph:
    """A gas itself. Unlike a mesh, it also follows wires and fills volumes."""

    nodes: np.ndarray  # (N, 3) float32, or float64 for a cloud far from the origin, as in map coordinates
    edges: np.ndarray  # (E, 2) int32
    colors: np.ndarray  # (N, 3) uint8 RGB

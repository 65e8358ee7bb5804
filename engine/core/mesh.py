"""The engine's output surface."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.files import StrPath, write_whole
from engine.core.mesh_formats.fields import MeshFields, edges_of
from engine.core.mesh_formats.glb import encode_glb
from engine.core.mesh_formats.obj import encode_obj
from engine.core.mesh_formats.ply import decode_ply, encode_ply
from engine.errors import EngineError, InputError

ENCODERS = {"ply": encode_ply, "obj": encode_obj, "glb": encode_glb}
OPEN3D_REMEDY = "Install it with: pip install '.[view]'. On Linux it also needs libgl1, libegl1 and libusb-1.0-0."


@dataclass(frozen=True, eq=False)
class Mesh(MeshFields):
    """An open, edge-manifold triangle mesh that faces the camera. Every vertex belongs to a face."""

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
        write_whole(path, [self.encode(Path(path).suffix.lower().removeprefix("."))])

    def encode(self, kind: str) -> bytes:
        if kind not in ENCODERS:
            raise InputError(f"A mesh can be saved as {', '.join(ENCODERS)}, not as {kind!r}.")
        return ENCODERS[kind](self)

    @classmethod
    def from_ply(cls, content: bytes) -> Mesh:
        return cls(**vars(decode_ply(content)))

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
        try:
            from trimesh import Trimesh
        except ImportError as error:
            raise EngineError("to_trimesh needs trimesh. Install it with: pip install trimesh") from error
        return Trimesh(self.vertices, self.faces, vertex_normals=self.normals, vertex_colors=self.colors, process=False)

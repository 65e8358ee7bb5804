"""Binary PLY. Written here, since general PLY writers take longer over the faces than a whole frame does."""

import numpy as np

from engine.mesh import Mesh

VERTEX = np.dtype([("position", "<f4", 3), ("normal", "<f4", 3), ("color", "u1", 3), ("id", "<u4")])
FACE = np.dtype([("corners", "u1"), ("vertices", "<i4", 3)])
HEADER = """ply
format binary_little_endian 1.0
comment gng-engine mesh
element vertex {}
property float x
property float y
property float z
property float nx
property float ny
property float nz
property uchar red
property uchar green
property uchar blue
property uint id
element face {}
property list uchar int vertex_indices
end_header
"""


def encode_ply(mesh: Mesh) -> bytes:
    vertices, faces = np.empty(len(mesh.vertices), VERTEX), np.empty(len(mesh.faces), FACE)
    vertices["position"], vertices["normal"] = mesh.vertices, mesh.normals
    vertices["color"], vertices["id"] = mesh.colors, mesh.ids
    faces["corners"], faces["vertices"] = 3, mesh.faces
    return HEADER.format(len(vertices), len(faces)).encode() + vertices.tobytes() + faces.tobytes()

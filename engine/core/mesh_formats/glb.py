"""A mesh as binary glTF 2.0."""

import json
import struct
from typing import Any

import numpy as np

from engine.core.lab import LINEAR
from engine.core.mesh_formats.fields import MeshFields

# glTF has y up and is seen from +z. The camera has y down and looks along +z: half a turn about x.
TO_GLTF = np.array([1, -1, -1], np.float32)
MATERIAL = {"name": "skin", "doubleSided": True, "pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 1}}
FLOAT, UINT, VERTICES, INDICES = 5126, 5125, 34962, 34963
_LINEAR = LINEAR.astype(np.float32)  # as floats, since 8 bits of linear light would band dark skin


def encode_glb(mesh: MeshFields) -> bytes:
    tree: dict[str, Any] = {"asset": {"version": "2.0", "generator": "gng-engine"}, "scene": 0, "scenes": [{}]}
    content = b""
    if len(mesh.faces):
        # glTF has no doubles in its buffers, so a mesh that needs them is moved into place by its node.
        centre = mesh.vertices.mean(axis=0) if mesh.vertices.dtype == np.float64 else np.zeros(3, np.float32)
        places = ((mesh.vertices - centre) * TO_GLTF).astype(np.float32, copy=False)
        placing = {"translation": (centre * TO_GLTF).tolist()} if centre.any() else {}
        arrays = places, mesh.normals * TO_GLTF, _LINEAR.take(mesh.colors), mesh.faces.astype(np.uint32)
        content, size = b"".join(array.tobytes() for array in arrays), places.nbytes
        accessors: list[dict[str, Any]] = [
            {"bufferView": at, "componentType": FLOAT, "count": len(places), "type": "VEC3"} for at in range(3)
        ]
        accessors[0] |= {
            "min": [float(axis.min()) for axis in places.T],
            "max": [float(axis.max()) for axis in places.T],
        }
        accessors.append({"bufferView": 3, "componentType": UINT, "count": mesh.faces.size, "type": "SCALAR"})
        primitive = {"attributes": {"POSITION": 0, "NORMAL": 1, "COLOR_0": 2}, "indices": 3, "material": 0}
        tree |= {
            "scenes": [{"nodes": [0]}],
            "nodes": [{"name": "skin", "mesh": 0, **placing}],
            "meshes": [{"primitives": [primitive]}],
            "materials": [MATERIAL],
            "accessors": accessors,
            "bufferViews": [
                {"buffer": 0, "byteOffset": at * size, "byteLength": array.nbytes, "target": target}
                for at, (array, target) in enumerate(zip(arrays, (VERTICES, VERTICES, VERTICES, INDICES), strict=True))
            ],
            "buffers": [{"byteLength": len(content)}],
        }
    text = json.dumps(tree).encode()
    chunks = _chunk(b"JSON", text + b" " * (-len(text) % 4)) + (_chunk(b"BIN\0", content) if content else b"")
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack("<I4s", len(content), kind) + content

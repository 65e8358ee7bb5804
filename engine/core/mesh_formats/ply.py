"""Binary PLY. Written here, since general PLY writers take longer over the faces than a whole frame does."""

import re

import numpy as np

from engine.core.mesh_formats.fields import Graph, MeshFields, edges_of

FACE = np.dtype([("corners", "u1"), ("vertices", "<i4", 3)])
PRECISIONS = {"float": "<f4", "double": "<f8"}
VERTEX = {
    name: np.dtype([("position", kind, 3), ("normal", "<f4", 3), ("color", "u1", 3), ("id", "<u4")])
    for name, kind in PRECISIONS.items()
}
NODE = {name: np.dtype([("position", kind, 3), ("color", "u1", 3)]) for name, kind in PRECISIONS.items()}


def _properties(kind: str, names: str) -> str:
    return "".join(f"property {kind} {name}\n" for name in names.split())


def _precision(places: np.ndarray) -> str:
    return "double" if places.dtype == np.float64 else "float"


# Each header takes its two counts and the precision.
START = "ply\nformat binary_little_endian 1.0\ncomment gng-engine {}\nelement vertex {{0}}\n"
PLACE, COLORS = _properties("{2}", "x y z"), _properties("uchar", "red green blue")
HEADER = (
    f"{START.format('mesh')}{PLACE}{_properties('float', 'nx ny nz')}{COLORS}property uint id\n"
    "element face {1}\nproperty list uchar int vertex_indices\nend_header\n"
)
GRAPH_HEADER = (
    f"{START.format('graph')}{PLACE}{COLORS}element edge {{1}}\n{_properties('int', 'vertex1 vertex2')}end_header\n"
)


def encode_ply(mesh: MeshFields) -> bytes:
    precision = _precision(mesh.vertices)
    vertices, faces = np.empty(len(mesh.vertices), VERTEX[precision]), np.empty(len(mesh.faces), FACE)
    vertices["position"], vertices["normal"] = mesh.vertices, mesh.normals
    vertices["color"], vertices["id"] = mesh.colors, mesh.ids
    faces["corners"], faces["vertices"] = 3, mesh.faces
    return HEADER.format(len(vertices), len(faces), precision).encode() + vertices.tobytes() + faces.tobytes()


def decode_ply(content: bytes) -> MeshFields:
    """The reverse of `encode_ply`, and of nothing else."""
    precision = "double" if b"property double x" in content[: len(HEADER)] else "float"
    header, vertex = re.match(HEADER.format(*[r"(\d{1,9})"] * 2, precision).encode(), content), VERTEX[precision]
    if not header or len(content) != header.end() + int(header[1]) * vertex.itemsize + int(header[2]) * FACE.itemsize:
        raise ValueError("it is cut short, or was saved again by another program")
    vertices = np.frombuffer(content, vertex, int(header[1]), header.end())
    faces = np.frombuffer(content, FACE, offset=header.end() + vertices.nbytes)["vertices"].copy()
    if ((faces < 0) | (faces >= len(vertices))).any() or not np.isfinite(vertices["position"]).all():
        raise ValueError("it is damaged")
    position, color, normal = (vertices[name].copy() for name in ("position", "color", "normal"))
    return MeshFields(position, faces, edges_of(faces), color, normal, vertices["id"].astype(np.int64))


def encode_graph(graph: Graph) -> bytes:
    nodes = np.empty(len(graph.nodes), NODE[_precision(graph.nodes)])
    nodes["position"], nodes["color"] = graph.nodes, graph.colors
    header = GRAPH_HEADER.format(len(nodes), len(graph.edges), _precision(graph.nodes))
    return header.encode() + nodes.tobytes() + graph.edges.astype("<i4").tobytes()

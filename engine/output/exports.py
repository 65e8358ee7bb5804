"""A mesh in the formats that other programs read."""

from collections.abc import Iterable

from engine.errors import InputError
from engine.mesh import Mesh
from engine.output.glb import encode_glb
from engine.output.ply import encode_ply

FORMATS = "ply", "obj", "glb"
POSE = "pose"  # joints, and not meshes


def check_format(kind: str) -> None:
    if kind not in FORMATS:
        raise InputError(f"A mesh can be saved as {', '.join(FORMATS)}, not as {kind!r}.")


def chosen_formats(names: Iterable[str], has_mesh: bool = True) -> tuple[str, ...]:
    """From the names that a user gave, in any case."""
    kinds = tuple(name.lower() for name in names)
    for kind in kinds:
        if kind not in (*FORMATS, POSE):
            raise InputError(f"--export takes {', '.join(FORMATS)} or {POSE}, not {kind!r}.")
        if kind != POSE and not has_mesh:
            raise InputError(f"--export {kind} saves meshes. Leave out either that or --no-mesh.")
    return kinds


def encode_mesh(mesh: Mesh, kind: str) -> bytes:
    check_format(kind)
    if kind == "ply":
        return encode_ply(mesh)
    if kind == "glb":
        return encode_glb(mesh)
    from trimesh.exchange.obj import export_obj

    if not len(mesh.faces):
        return b"# no skin to mesh\n"
    return str(export_obj(mesh.to_trimesh(), include_normals=True, header="gng-engine mesh")).encode()

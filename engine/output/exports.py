"""The formats that a run can export."""

from collections.abc import Iterable

from engine.core.mesh import ENCODERS
from engine.errors import InputError

POSE = "pose"  # exports joints, not meshes


def chosen_formats(names: Iterable[str], has_mesh: bool = True) -> tuple[str, ...]:
    """Validate the format names that a user gave, and put them in lower case."""
    kinds = tuple(name.lower() for name in names)
    for kind in kinds:
        if kind not in (*ENCODERS, POSE):
            raise InputError(f"--export takes {', '.join(ENCODERS)} or {POSE}, not {kind!r}.")
        if kind != POSE and not has_mesh:
            raise InputError(f"--export {kind} saves meshes. Leave out either that, or --no-mesh and --no-mask.")
    return kinds

"""A PLY or PCD point cloud."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.files import blaming
from engine.frame import Frame
from engine.point_cloud import PointCloud
from engine.sources.calibration_files import Overrides
from engine.sources.source import Source

Arrays = tuple[Any, Any, Any]  # points, and colours and normals or None


class CloudFile(Source):
    length, has_pictures = 1, False

    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, kind = str(path), path.suffix[1:].upper()
        if given != Overrides():
            raise InputError(f"{path} is a point cloud, so --calibration, --depth-scale and --fps have no use.")
        with path.open("rb") as file:
            try:
                arrays = _read_ply(file) if kind == "PLY" else _read_pcd(file)
            except Exception as error:  # the readers raise whatever a damaged file happens to cause
                raise InputError(
                    f"{path} is not a whole {kind} cloud with x, y and z. Copy or save it again."
                ) from error
        with blaming(path):
            self._cloud = PointCloud(*arrays)

    def __iter__(self) -> Iterator[Frame]:
        yield self._cloud


def _read_ply(file: Any) -> Arrays:
    from trimesh.exchange.ply import load_ply

    fields = load_ply(file, fix_texture=False, skip_materials=True)
    points, colors = fields["vertices"], fields.get("vertex_colors")
    if len(points) != fields["metadata"]["_ply_raw"]["vertex"]["length"]:
        raise EOFError
    if colors is not None and colors.dtype != np.uint8:
        full = 1 if colors.max() <= 1 else 255 if colors.max() <= 255 else 65535
        colors = np.rint(colors * (255 / full)).clip(0, 255).astype(np.uint8)
    return points, None if colors is None else colors[:, :3], fields.get("vertex_normals")


def _read_pcd(file: Any) -> Arrays:
    import pypcd4

    cloud = pypcd4.PointCloud.from_fileobj(file)
    rows, colors, normals = np.atleast_1d(cloud.pc_data), None, None
    if len(rows) != cloud.metadata.points:
        raise EOFError
    for name in {"rgb", "rgba"}.intersection(cloud.fields):
        colors = np.ascontiguousarray(rows[name]).view(np.uint8).reshape(-1, 4)[:, 2::-1]
    if "normal_x" in cloud.fields:
        normals = np.column_stack([rows[f"normal_{axis}"] for axis in "xyz"])
    return np.column_stack([rows[axis] for axis in "xyz"]), colors, normals

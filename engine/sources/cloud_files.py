"""A PLY or PCD point cloud."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.core.files import blaming
from engine.core.frame import Frame
from engine.core.point_cloud import PointCloud
from engine.errors import InputError
from engine.sources.cloud_formats import read_pcd, read_ply
from engine.sources.organised_clouds import fitted_lens
from engine.sources.overrides import Overrides
from engine.sources.source import Source

log = logging.getLogger(__name__)

COLOR_FIELDS = "red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue"
NORMAL_FIELDS = "nx ny nz", "normal_x normal_y normal_z"


class CloudFile(Source):
    """An organised cloud with colours is a camera's frame, and any other is meshed as a whole."""

    length = 1

    def __init__(self, path: Path, given: Overrides) -> None:
        self.name, rows = str(path), _read_rows(path)
        points, colors = _columns(rows, "x y z"), _colors(rows)
        if points is None:
            raise InputError(f"{path} has no x, y and z, but {', '.join(rows.dtype.names or ())}. Give a point cloud.")
        lens = None
        self._frame: Frame | PointCloud
        is_organised = colors is not None and rows.ndim == 2 and min(rows.shape) > 1
        if is_organised and not (lens := fitted_lens(points, "fitted to the cloud")):
            log.warning("No camera at the origin sees the points of %s in their rows, so all are meshed.", path)
        with blaming(path):
            if lens and colors is not None:
                depth = np.nan_to_num(np.abs(points[..., 2]), posinf=0)
                lens = given.applied_to(lens)
                self.calibration, self._frame = lens.origin, lens.frame(colors, depth, 0 if given.fps else None)
                return
            if given != Overrides():
                raise InputError("a point cloud has no use for --calibration, --intrinsics, --depth-scale and --fps.")
            arrays = points, colors, _columns(rows, *NORMAL_FIELDS)
            self._frame = PointCloud(*(None if array is None else array.reshape(-1, 3) for array in arrays))  # type: ignore[arg-type]
            self.has_pictures = False

    def __iter__(self) -> Iterator[Frame | PointCloud]:  # type: ignore[override]  # all other sources give only frames
        yield self._frame


def _read_rows(path: Path) -> np.ndarray:
    kind = path.suffix[1:].upper()
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            return read_ply(file) if kind == "PLY" else read_pcd(file)
        except Exception as error:
            cause = "it ends early" if isinstance(error, EOFError) else " ".join(str(error).split())[:120]
            raise InputError(f"{path} is not a whole {kind} cloud ({cause}). Copy or save it again.") from error


def _columns(rows: np.ndarray, *spellings: str) -> np.ndarray | None:
    for names in map(str.split, spellings):
        if set(names) <= set(rows.dtype.names or ()):
            return np.stack([rows[name] for name in names], axis=-1)
    return None


def _colors(rows: np.ndarray) -> np.ndarray | None:
    packed = _columns(rows, "rgb", "rgba")
    if packed is not None and packed.itemsize == 4:
        return np.ascontiguousarray(packed.astype(packed.dtype.newbyteorder("<")).view(np.uint8)[..., 2::-1])
    colors = _columns(rows, *COLOR_FIELDS)
    if colors is None or colors.dtype == np.uint8:
        return colors
    colors = np.nan_to_num(colors)
    full = next((full for full in (1, 255) if colors.max(initial=0) <= full), 65535)
    return np.rint(colors * (255 / full)).clip(0, 255).astype(np.uint8)

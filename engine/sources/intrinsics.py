"""Open3D's intrinsic.json, which describes depth that is registered to colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.camera import Camera
from engine.checks import check_number
from engine.errors import InputError
from engine.files import StrPath, json_fields

MILLIMETRES = 1000


@dataclass(frozen=True)
class Intrinsics:
    camera: Camera
    size: tuple[int, int]  # width and height
    depth_scale: float | None  # units to the metre
    origin: str

    @classmethod
    def load(cls, path: StrPath) -> Intrinsics:
        with json_fields(path, "an Open3D camera file") as fields:
            matrix = np.array(fields["intrinsic_matrix"], float)
            if matrix.shape != (9,) or matrix[[1, 2, 3, 5]].any():
                raise ValueError("intrinsic_matrix must go column by column: [fx, 0, 0, 0, fy, 0, cx, cy, 1]")
            scale = fields.get("depth_scale")
            if scale is not None:
                check_number("depth_scale, the number of units in a metre,", scale, 0.999)
            camera = Camera(*matrix[[0, 4, 6, 7]].tolist())
            return cls(camera, (int(fields["width"]), int(fields["height"])), scale, str(path))

    def metres(self, depth: np.ndarray) -> np.ndarray:
        if depth.shape[::-1] != self.size:
            raise InputError(
                f"depth is {depth.shape[1]}x{depth.shape[0]}, but {self.origin} is for "
                f"{self.size[0]}x{self.size[1]}. Give the intrinsics of these pictures."
            )
        scale = self.depth_scale or (1 if depth.dtype.kind == "f" else MILLIMETRES)
        return np.divide(depth, np.float32(scale), dtype=np.float32)

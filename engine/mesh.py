"""The engine's output surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    """An open, edge-manifold triangle mesh that faces the camera. Every vertex belongs to a face."""

    vertices: np.ndarray  # (V, 3) float32 metres; without depth, pixels with z = 0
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

"""The arrays that a mesh file holds."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class MeshFields:
    vertices: np.ndarray  # (V, 3) float32 metres; without depth, pixels with z = 0. See `Graph.nodes`
    faces: np.ndarray  # (F, 3) int32, anticlockwise as the camera sees them
    edges: np.ndarray  # (E, 2) int32, each once, the lower index first
    colors: np.ndarray  # (V, 3) uint8 RGB
    normals: np.ndarray  # (V, 3) float32 unit vectors
    ids: np.ndarray  # (V,) int64; a node keeps its id for life, and no other ever gets it


def edges_of(faces: np.ndarray) -> np.ndarray:
    """(E, 2), as a mesh holds them."""
    return np.unique(np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0)


@dataclass(frozen=True, eq=False)
class Graph:
    """A gas itself. Unlike a mesh, it also follows wires and fills volumes."""

    nodes: np.ndarray  # (N, 3) float32, or float64 for a cloud far from the origin, as in map coordinates
    edges: np.ndarray  # (E, 2) int32
    colors: np.ndarray  # (N, 3) uint8 RGB

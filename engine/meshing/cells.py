"""What each node's pixels say about the surface there."""

from typing import NamedTuple

import numpy as np

from engine.backends import protocol as column
from engine.backends.protocol import DEPTH_UNITS
from engine.core.camera import Camera
from engine.core.jit import inlined, subroutine
from engine.core.vectors import Vector, cross, put, unit

Lens = tuple[float, float, float, float]  # fx, fy, cx, cy


class VoronoiCells(NamedTuple):
    centres: np.ndarray  # (N, 3)
    rims: np.ndarray  # (N, 3) the centre of the cell's outline pixels, or else its centre
    on_rim: np.ndarray  # (N,) bool: the cell has outline pixels
    normals: np.ndarray  # (N, 3) unit vectors
    colors: np.ndarray  # (N, 3) uint8
    half_sizes: np.ndarray  # (N, 2) half its width and length, if the cell is a piece of a strip
    pixels: np.ndarray  # (N,)


def lens_of(camera: Camera) -> Lens:
    return camera.fx, camera.fy, camera.cx, camera.cy


@inlined
def _mean_point(sums: np.ndarray, node: int, first: int, lens: Lens) -> Vector:
    """From four columns: a count, and the sums of u, v and z."""
    share = 1 / sums[node, first]
    z = sums[node, first + 3] * share / DEPTH_UNITS
    u, v = sums[node, first + 1] * share, sums[node, first + 2] * share
    return (u - lens[2]) / lens[0] * z, (v - lens[3]) / lens[1] * z, z


@subroutine
def describe_cells(sums: np.ndarray, lens: Lens) -> VoronoiCells:
    count = len(sums)
    centres, rims, normals = np.zeros((count, 3)), np.zeros((count, 3)), np.zeros((count, 3))
    on_rim, colors = np.zeros(count, np.bool_), np.zeros((count, 3), np.uint8)
    half_sizes = np.zeros((count, 2))
    for node in range(count):
        if sums[node, column.COUNT] == 0:
            continue
        x, y, z = _mean_point(sums, node, column.COUNT, lens)
        put(centres, node, (x, y, z))
        put(rims, node, (x, y, z))
        on_rim[node] = sums[node, column.RIM_COUNT] > 0
        if on_rim[node]:
            put(rims, node, _mean_point(sums, node, column.RIM_COUNT, lens))
            # A strip has two outline pixels for each pixel of its length.
            pixel, rim = z / lens[0], sums[node, column.RIM_COUNT]
            half_sizes[node, 0] = pixel * (min(sums[node, column.COUNT] / rim, rim / 4 + 0.5) - 0.5)
            half_sizes[node, 1] = pixel * min(rim / 6, 4 * sums[node, column.COUNT] / rim)
        rise_u = sums[node, column.RISE_U] / (max(sums[node, column.RUN_U], 1) * z * DEPTH_UNITS)
        rise_v = sums[node, column.RISE_V] / (max(sums[node, column.RUN_V], 1) * z * DEPTH_UNITS)
        rightward = (z / lens[0] + x * rise_u, y * rise_u, z * rise_u)
        downward = (x * rise_v, z / lens[1] + y * rise_v, z * rise_v)
        put(normals, node, unit(cross(downward, rightward)))
        for channel in range(3):
            colors[node, channel] = sums[node, column.RED + channel] / sums[node, column.COUNT] + 0.5
    return VoronoiCells(centres, rims, on_rim, normals, colors, half_sizes, sums[:, column.COUNT])

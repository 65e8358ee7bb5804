"""Exact ray casting of capsules."""

import numpy as np

from engine.core.camera import Camera
from engine.core.jit import inlined, kernel
from engine.core.vectors import Vector, dot, plus, row, scaled, unit
from engine.sources.synthetic.body import END, PART, RADIUS, START

TO_LAMP = (-0.27, -0.42, -0.866)
AMBIENT = 0.45


def draw(capsules: np.ndarray, camera: Camera, depth: np.ndarray, parts: np.ndarray, shade: np.ndarray) -> None:
    """Draw the capsules that are nearer than `depth` into three (H, W) pictures."""
    capsules = capsules[np.minimum(capsules[:, 2], capsules[:, 5]) > capsules[:, RADIUS] + 0.01]
    starts, ends, radii = capsules[:, START].copy(), capsules[:, END].copy(), capsules[:, RADIUS].copy()
    cube = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])[:, None] * radii[:, None]
    corners = camera.project(np.concatenate([starts + cube, ends + cube]))
    bounds = np.hstack([corners.min(axis=0), corners.max(axis=0) + 1])
    boxes = np.clip(bounds, 0, depth.shape[::-1] * 2).astype(np.int64)
    lens = camera.fx, camera.fy, camera.cx, camera.cy
    _draw(starts, ends, radii, capsules[:, PART].astype(np.uint8), boxes, lens, depth, parts, shade)


@inlined
def _first_root(a: float, half_b: float, c: float) -> float:
    discriminant = half_b * half_b - a * c
    return (half_b - np.sqrt(discriminant)) / a if discriminant > 0 else np.inf


@inlined
def _hit(ray: Vector, start: Vector, end: Vector, axis: Vector, radius: float) -> float:
    """The depth at which a ray with z = 1 meets a capsule: at one of its balls, or on the tube between."""
    z = min(
        _first_root(dot(ray, ray), dot(ray, start), dot(start, start) - radius**2),
        _first_root(dot(ray, ray), dot(ray, end), dot(end, end) - radius**2),
    )
    across, centre = plus(ray, axis, -dot(ray, axis)), plus(start, axis, -dot(start, axis))
    tube = _first_root(dot(across, across), dot(across, centre), dot(centre, centre) - radius**2)
    return min(z, tube) if dot(start, axis) <= tube * dot(ray, axis) <= dot(end, axis) else z


@kernel
def _draw(
    starts: np.ndarray,
    ends: np.ndarray,
    radii: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    lens: tuple[float, float, float, float],
    depth: np.ndarray,
    parts: np.ndarray,
    shade: np.ndarray,
) -> None:
    for index in range(len(radii)):
        start, end = row(starts, index), row(ends, index)
        axis = unit(plus(end, start, -1.0))
        for y in range(boxes[index, 1], boxes[index, 3]):
            for x in range(boxes[index, 0], boxes[index, 2]):
                ray = ((x - lens[2]) / lens[0], (y - lens[3]) / lens[1], 1.0)
                z = _hit(ray, start, end, axis, radii[index])
                if z < depth[y, x]:
                    offset = plus(scaled(ray, z), start, -1.0)
                    along = min(max(dot(offset, axis), 0.0), dot(end, axis) - dot(start, axis))
                    lit = max(dot(unit(plus(offset, axis, -along)), TO_LAMP), 0.0)
                    depth[y, x], parts[y, x], shade[y, x] = z, labels[index], AMBIENT + (1 - AMBIENT) * lit

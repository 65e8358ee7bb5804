"""Drawing a depth camera's readings onto a colour camera's grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.core.camera import Camera
from engine.core.jit import kernel
from engine.errors import InputError

DEPTH_SCALE = 5000  # registered depth is a whole number of these units to the metre, so that 16 bits store it exactly
FARTHEST = 1e6  # metres; some sensors mark what is out of range with infinity


def checked_pose(rotation: object, translation: object) -> tuple[np.ndarray, np.ndarray]:
    turn, shift = np.array(rotation, float), np.array(translation, float).ravel()
    if turn.shape != (3, 3) or not np.allclose(turn @ turn.T, np.eye(3), atol=0.01):
        raise InputError("rotation must be three rows of a rotation matrix.")
    if shift.shape != (3,) or not np.linalg.norm(shift) < 1:
        raise InputError("translation must be three numbers, in metres. Divide millimetres by 1000.")
    return turn, shift


@dataclass(frozen=True, eq=False)
class Registration:
    """A reading z lands on the homogeneous colour pixel z * ray + shift."""

    rays: np.ndarray  # (h, 3, w) float32; NaN where a depth pixel has no direction
    shift: np.ndarray  # (3,) float32
    footprint: float  # the side, in colour pixels, of the square that a reading covers

    @classmethod
    def of(cls, rays: np.ndarray, color: Camera, translation: np.ndarray, footprint: float) -> Registration:
        """From (h, w, 3) rays in homogeneous colour pixels."""
        planes = np.ascontiguousarray(rays.transpose(0, 2, 1), np.float32)
        return cls(planes, (color.matrix @ translation).astype(np.float32), float(max(footprint, 1)))

    def draw(self, metres: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Float32 metres on a colour grid of this shape, from (h, w) metres; 0 where there are none."""
        registered = np.zeros(shape, np.float32)
        _splat(np.require(metres, np.float32, ["C", "A", "W"]), self.rays, self.shift, self.footprint, registered)
        return registered


@kernel
def _splat(metres: np.ndarray, rays: np.ndarray, shift: np.ndarray, footprint: float, out: np.ndarray) -> None:
    """Draw each reading as a square of colour pixels; the nearest wins."""
    height, width = out.shape
    count = metres.shape[1]
    depths, boxes = np.empty(count, np.float32), np.empty((4, count), np.int32)
    before, after = np.float32(1 - footprint / 2), np.float32(1 + footprint / 2)
    zero, right, bottom = np.float32(0), np.float32(width), np.float32(height)
    shift_u, shift_v, shift_z = shift[0], shift[1], shift[2]
    for y in range(len(metres)):
        ray_u, ray_v, ray_z = rays[y, 0], rays[y, 1], rays[y, 2]
        for x in range(count):
            reading = metres[y, x]
            z = ray_z[x] * reading + shift_z
            seen = (reading > zero) & (z > zero) & (z < np.float32(FARTHEST))
            u = (ray_u[x] * reading + shift_u) / z if seen else -right
            v = (ray_v[x] * reading + shift_v) / z if seen else -bottom
            boxes[0, x], boxes[1, x] = min(max(u + before, zero), right), min(max(u + after, zero), right)
            boxes[2, x], boxes[3, x] = min(max(v + before, zero), bottom), min(max(v + after, zero), bottom)
            depths[x] = np.rint(z * np.float32(DEPTH_SCALE)) / np.float32(DEPTH_SCALE)
        for x in range(count):
            for row in range(np.uint32(boxes[2, x]), np.uint32(boxes[3, x])):
                column, end = np.uint32(boxes[0, x]), np.uint32(boxes[1, x])
                while column < end:
                    held = out[row, column]
                    out[row, column] = depths[x] if held == zero else min(held, depths[x])
                    column = np.uint32(column + 1)

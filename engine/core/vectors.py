"""Three-vectors as tuples, which kernels keep in registers."""

import numpy as np

from engine.core.jit import inlined

Vector = tuple[float, float, float]


@inlined
def row(array: np.ndarray, index: int) -> Vector:
    at = np.uint32(index)
    return array[at, 0], array[at, 1], array[at, 2]


@inlined
def put(array: np.ndarray, index: int, vector: Vector) -> None:
    at = np.uint32(index)
    array[at, 0], array[at, 1], array[at, 2] = vector


@inlined
def plus(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inlined
def scaled(a: Vector, times: float) -> Vector:
    return times * a[0], times * a[1], times * a[2]


@inlined
def add_to(array: np.ndarray, index: int, vector: Vector, times: float) -> None:
    put(array, index, plus(row(array, index), vector, times))


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def unit(a: Vector) -> Vector:
    return scaled(a, 1 / np.sqrt(dot(a, a) + 1e-300))


@inlined
def area_normal(a: Vector, b: Vector, c: Vector) -> Vector:
    """A triangle's normal, as long as twice its area."""
    return cross(plus(b, a, -1.0), plus(c, a, -1.0))

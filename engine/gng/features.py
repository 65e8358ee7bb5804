"""Any feature matrix as signals for a backend."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.backends.zorder import z_order
from engine.core.arrays import as_array, on_host, plain
from engine.core.jit import kernel
from engine.core.workers import Workers
from engine.errors import InputError

ORDER_BITS = 10
ROWS_AT_ONCE = 128  # which stay in the cache while their columns are read
GRAIN = 400_000  # coordinates that repay another thread
FARTHEST = 1e15
STRAY, STRAY_SHARE = 100, 0.001  # times the usual distance from the centre, and the share of rows that may be so far


def as_matrix(name: str, values: np.ndarray, dims: int | None = None) -> np.ndarray:
    try:
        matrix = on_host(as_array(values))
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(np.float64, casting="same_kind" if matrix.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of real numbers: {error}") from error
    if matrix.ndim != 2 or not matrix.size or matrix.shape[1] != (dims or matrix.shape[1]):
        raise InputError(f"{name} must have shape (P, {dims or 'D'}) with at least one row, not {matrix.shape}.")
    if not np.isfinite(matrix).all():
        row = np.flatnonzero(~np.isfinite(matrix).all(axis=1))[0]
        raise InputError(f"{name} holds NaN or infinity, first in row {row}. Leave such rows out.")
    return matrix


def _bulk_of(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The centre, a sample's offsets from it, and the offset on any axis that 99% of the rows stay within."""
    sample = matrix[:: len(matrix) // 1024 + 1].astype(np.float64)
    centre = np.median(sample, axis=0)
    offsets = np.abs(sample - centre)
    return centre, offsets, float(np.quantile(offsets.max(axis=1), 0.99, method="lower"))


def without_strays(matrix: np.ndarray) -> np.ndarray:
    """Leaves out far rows, if they are too few to be a cluster of their own."""
    centre, _, usual = _bulk_of(matrix)
    is_stray = (np.abs(matrix - centre) > STRAY * usual).any(axis=1)
    return matrix[~is_stray] if usual and 0 < is_stray.sum() <= max(STRAY_SHARE * len(matrix), 1) else matrix


@dataclass(frozen=True, eq=False)
class SearchCoordinates:
    """The coordinates that the search works in.

    They are centred and scaled so that float32 suffices, start with the widest axes, which the search
    prunes by, and number at least three.
    """

    centre: np.ndarray
    scale: float
    axes: np.ndarray

    @classmethod
    def around(cls, matrix: np.ndarray) -> SearchCoordinates:
        centre, offsets, usual = _bulk_of(matrix)
        spread = np.minimum(offsets, usual or np.inf).mean(axis=0)  # a far stray must not set the scale
        return cls(centre, float(2.0 ** np.frexp(spread.max())[1]), np.argsort(-spread, kind="stable"))

    @property
    def dims(self) -> int:
        return max(len(self.axes), 3)

    def enter(
        self,
        matrix: np.ndarray,
        order: np.ndarray | None = None,
        dims: int | None = None,
        workers: Workers | None = None,
    ) -> np.ndarray:
        """(dims, P) float32 coordinates of (P, D) rows, in this order. `dims` takes only the first so many."""
        inner, order = (
            np.zeros((dims or self.dims, len(matrix)), np.float32),
            np.arange(len(matrix)) if order is None else order,
        )
        given = plain(matrix, matrix.dtype), order, self.axes[:dims], self.centre, 1 / self.scale, inner
        (workers or Workers(1)).run(_enter, len(matrix), GRAIN // len(inner) + 1, *given)
        return inner

    def leave(self, nodes: np.ndarray) -> np.ndarray:
        """(N, D) float64 rows of (N, dims) nodes."""
        return nodes[:, np.argsort(self.axes)].astype(np.float64) * self.scale + self.centre


@kernel
def _enter(
    matrix: np.ndarray,
    order: np.ndarray,
    axes: np.ndarray,
    centre: np.ndarray,
    per_unit: float,
    inner: np.ndarray,
    first: int,
    stop: int,
) -> None:
    for start in range(first, stop, ROWS_AT_ONCE):
        rows = order[start : min(start + ROWS_AT_ONCE, stop)]
        for index in range(len(axes)):
            axis, out = np.uint64(axes[index]), inner[index, start:]
            for at in range(len(rows)):
                value = (matrix[np.uint64(rows[at]), axis] - centre[axis]) * per_unit
                out[at] = FARTHEST if value > FARTHEST else -FARTHEST if value < -FARTHEST else value


def near_order(points: np.ndarray) -> np.ndarray:
    """An order of (D, P) points in which near ones stay near."""
    leading = points[:3]
    sample = leading[:, :: points.shape[1] // 1024 + 1]
    low, high = np.quantile(sample, [0.002, 0.998], axis=1).astype(np.float32)  # strays must not coarsen the cells
    last = 2**ORDER_BITS - 1
    cells = (leading - low[:, None]) * np.float32(last / max((high - low).max(), 1e-12))
    return z_order(np.clip(cells, 0, last, out=cells).astype(np.int32), ORDER_BITS)

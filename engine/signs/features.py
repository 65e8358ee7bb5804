"""What a hand looks like, as numbers: the directions of its outline, and of the edges inside it."""

from functools import cache

import cv2
import numpy as np

from engine.core.jit import kernel
from engine.signs.hand import SIDE

GRID, CELL = 10, 6  # cells to a side; pixels to a cell
OUTLINE_BINS, INNER_BINS = 8, 6  # over a whole turn; over half of one, since light can come from either side
OUTLINE_ZOOM, INNER_ZOOM = 0.75, 0.9
INNER_WEIGHT, BLUR = 0.6, 0.7
UNMOVED = np.eye(2, 3)


def layers(grey: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 2) float32 of a patch: its silhouette, and its log brightness with no step at the rim."""
    inside = (grey > 0).astype(np.float32)
    level = cv2.log(grey + np.float32(0.08 * grey.sum() / np.count_nonzero(grey))) * inside
    soft: np.ndarray = cv2.GaussianBlur(cv2.merge([inside, level]), (0, 0), BLUR)
    soft[..., 1] /= soft[..., 0] + 1e-6
    return soft


def describe(layers: np.ndarray, motion: np.ndarray = UNMOVED) -> np.ndarray:
    """A unit vector, of the hand as a (2, 3) affine motion about its centre leaves it."""
    parts: list[np.ndarray] = []
    for zoom, bins, weight in ((OUTLINE_ZOOM, OUTLINE_BINS, 1), (INNER_ZOOM, INNER_BINS, INNER_WEIGHT)):
        side, linear = GRID * CELL + 2, motion[:, :2] / zoom
        matrix = np.column_stack([linear, motion[:, 2] + (SIDE - 1) / 2 - linear.sum(axis=1) * (side - 1) / 2])
        picture = cv2.warpAffine(layers, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        cells = _directions(picture, bins, bool(parts), GRID, CELL)
        if parts:
            energy = cv2.blur(cells.sum(axis=2), (3, 3))
            cells /= (energy + energy.mean() + 1e-9)[..., None]
        parts.append(np.sqrt(cells.ravel() * (weight / (cells.sum() + 1e-9))))
    return np.concatenate(parts) / np.float32(np.sqrt(1 + INNER_WEIGHT))


def outline_length(grey: np.ndarray) -> float:
    """Its logarithm, for the hand's area. One finger more adds much to it, and little to a description."""
    inside = (grey > 0).view(np.uint8)
    contours = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return float(
        np.log(max(*(cv2.arcLength(contour, True) for contour in contours), 1) / cv2.countNonZero(inside) ** 0.5)
    )


@cache
def mirror_order() -> np.ndarray:
    """The order of a description's numbers that describes the other hand."""
    outline = np.arange(GRID * GRID * OUTLINE_BINS).reshape(GRID, GRID, -1)
    inner = outline.size + np.arange(GRID * GRID * INNER_BINS).reshape(GRID, GRID, -1)
    turned = (OUTLINE_BINS // 2 - np.arange(OUTLINE_BINS)) % OUTLINE_BINS, -np.arange(INNER_BINS) % INNER_BINS
    return np.concatenate(
        [cells[:, ::-1][..., bins].ravel() for cells, bins in zip((outline, inner), turned, strict=True)]
    )


@kernel
def _directions(picture: np.ndarray, bins: int, inner: bool, grid: int, cell: int) -> np.ndarray:
    """Histograms of gradients, each shared among the nearest cells and bins."""
    cells, layer = np.zeros((grid + 2, grid + 2, bins), np.float32), int(inner)
    per_radian = np.float32(bins / np.pi / (1 if inner else 2))
    for y in range(1, len(picture) - 1):
        down = np.float32((y - 0.5) / cell + 0.5)
        for x in range(1, len(picture) - 1):
            if (
                inner
                and min(picture[y, x - 1, 0], picture[y, x + 1, 0], picture[y - 1, x, 0], picture[y + 1, x, 0]) < 0.6
            ):
                continue
            dx, dy = (
                picture[y, x + 1, layer] - picture[y, x - 1, layer],
                picture[y + 1, x, layer] - picture[y - 1, x, layer],
            )
            strength = np.sqrt(dx * dx + dy * dy)
            if strength < 1e-3:
                continue
            # The arctangent to a quarter of a degree, several times faster than the library's.
            ratio = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy))
            angle = ratio * (np.pi / 4 + 0.273 * (1 - ratio))
            angle = np.pi / 2 - angle if abs(dy) > abs(dx) else angle
            angle = np.pi - angle if dx < 0 else angle
            turn = np.float32((2 * np.pi - angle if dy < 0 else angle) * per_radian)
            across = np.float32((x - 0.5) / cell + 0.5)
            row, column, first = np.uint32(down), np.uint32(across), np.uint32(turn)
            for step in range(2):
                share, at = (
                    strength * (turn - first if step else 1 - (turn - first)),
                    np.uint32(first + step) % np.uint32(bins),
                )
                lower, right = share * (down - row), across - column
                cells[row, column, at] += (share - lower) * (1 - right)
                cells[row, column + 1, at] += (share - lower) * right
                cells[row + 1, column, at] += lower * (1 - right)
                cells[row + 1, column + 1, at] += lower * right
    return cells[1:-1, 1:-1].copy()

"""What depth says about a scene: which cells lie on walls and tables, and which on things of a body's size."""

import cv2
import numpy as np

from engine.gng.faces import label_parts
from engine.skin.scene.glimpse import Glimpse, thickness

MOST_PLANES = 6
GUESSES, VOTERS = 60, 1500
SMALLEST_PLANE = 0.35  # square metres: more than a torso, which is nearly flat
FLAT_SHARE = 0.8


def label_surfaces(glimpse: Glimpse, cells: np.ndarray, joins: list[np.ndarray] | None = None) -> np.ndarray:
    """(h, w) numbers of the connected pieces of `cells`, cut at depth steps, or where `joins` of an axis is false."""
    joins = joins or glimpse.continuous
    index, edges = np.arange(cells.size, dtype=np.int32).reshape(cells.shape), []
    for axis, step in enumerate((cells.shape[1], 1)):
        joined = np.delete(cells, 0, axis) & np.delete(cells, -1, axis) & joins[axis]
        edges.append(np.delete(index, -1, axis)[joined][:, None] + np.array([0, step], np.int32))
    return label_parts(np.concatenate(edges), cells.size)[0].reshape(cells.shape)


def totals(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each cell, the sum of the values of its piece."""
    return np.bincount(labels.ravel(), values.ravel())[labels]


def find_planes(glimpse: Glimpse) -> tuple[np.ndarray, np.ndarray]:
    """Which cells lie on a large plane; and its depth at each cell, also behind what hides it, or else 0.

    Planes are found by random guesses. A plane's 1/z is linear in the picture.
    """
    rng, depth = np.random.default_rng(0), glimpse.depth
    rows, columns = np.indices(depth.shape)
    places = np.stack([columns, rows, np.ones_like(rows)], axis=-1).astype(float)
    nearness = 1 / np.where(depth > 0, depth, np.inf)
    slack = thickness(depth) * nearness**2
    planes, on_plane, free = np.zeros_like(depth), np.zeros(depth.shape, bool), depth > 0
    for _ in range(MOST_PLANES):
        if glimpse.areas[free].sum() < SMALLEST_PLANE or free.sum() < 20:
            break
        pool = np.argwhere(free)
        voters = tuple(rng.choice(pool, VOTERS).T)
        # Three cells near each other are likely to be on one surface.
        trios = rng.choice(pool, (GUESSES, 1)) + rng.integers(
            -depth.shape[0] // 8 - 1, depth.shape[0] // 8 + 2, (GUESSES, 3, 2)
        )
        corners = tuple(np.clip(trios, 0, np.array(depth.shape) - 1).transpose(2, 0, 1))
        guesses = (np.linalg.pinv(places[corners]) @ nearness[corners][..., None])[..., 0]
        agreeing = np.abs(guesses @ places[voters].T - nearness[voters]) < slack[voters]
        plane = guesses[agreeing.sum(axis=1).argmax()]
        for _ in range(3):
            on_it = np.abs(places[voters] @ plane - nearness[voters]) < slack[voters]
            plane = np.linalg.lstsq(places[voters][on_it], nearness[voters][on_it])[0]
        on_it = (depth > 0) & (np.abs(places @ plane - nearness) < slack)
        large = on_it & (totals(label_surfaces(glimpse, on_it), glimpse.areas) > SMALLEST_PLANE)
        if large.any():
            hull = cv2.convexHull(np.argwhere(large)[:, ::-1].astype(np.int32))
            hidden = (cv2.fillConvexPoly(np.zeros(depth.shape, np.uint8), hull, 1) > 0) & (planes == 0)
            behind = 1 / np.maximum(places @ plane, 1e-3)
            planes = np.where(large, depth, np.where(hidden & (depth < behind), behind, planes))
            on_plane |= large
        free &= ~on_it
    return on_plane, planes


def is_flat(glimpse: Glimpse, cells: np.ndarray) -> bool:
    """Do nearly all of these cells lie on one plane?"""
    depth, (rows, columns) = glimpse.depth[cells].astype(float), np.nonzero(cells)
    places, on_it = np.column_stack([columns, rows, np.ones_like(rows)]), np.ones(len(depth), bool)
    for _ in range(3):
        misfit = np.abs(places @ np.linalg.lstsq(places[on_it], 1 / depth[on_it])[0] - 1 / depth) * depth**2
        on_it = misfit <= np.quantile(misfit, FLAT_SHARE)
    return bool((misfit[on_it] < thickness(depth[on_it]) / 2).all())

"""Evidence for and against skin that does not come from a colour table. Each cue is (h, w) log-odds, or cells."""

import cv2
import numpy as np

from engine.skin.mixture import fit_mixture
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.surfaces import is_flat, label_surfaces, totals

RULED_OUT, STRONG, FAIR = -12.0, -6.0, -3.0
SMALLEST_BODY, LARGEST_BODY = 0.002, 0.5  # square metres of bare skin in one piece
THINNEST_BODY = 0.024  # metres from the outline; every hand, arm and face has a place so far in
SMALLEST_FLAT, LARGEST_LIMB = 0.02, 0.15  # square metres: more than an open hand, and more than an arm
BEHIND = 0.6  # metres
BORDER, BOTTOM_SHARE = 0.04, 0.1  # of the picture's side; arms come in from below, so that edge counts less
BORDER_WEIGHT = 3.0
UNSHADED = 2.0  # standard deviation of L* over a painted panel
FLOOR = np.array([4.0, 1.0, 1.0]) ** 2


def grown(cells: np.ndarray, by: int = 1) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)


def find_bodies(glimpse: Glimpse, cells: np.ndarray, largest: float = LARGEST_BODY) -> np.ndarray:
    """The pieces of `cells` that have the size of a hand, an arm or a face."""
    cells = cells & (glimpse.depth > 0)
    pieces = label_surfaces(glimpse, cells)
    inward = cv2.distanceTransform(cells.view(np.uint8), cv2.DIST_L2, 3) * np.sqrt(glimpse.areas)
    area = totals(pieces, glimpse.areas)
    return cells & (area > SMALLEST_BODY) & (area < largest) & (totals(pieces, inward > THINNEST_BODY) > 0)


def find_boards(glimpse: Glimpse, bodies: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """The bodies that are too flat to be one. With nothing rounder in view, a small one is let through."""
    pieces, boards = label_surfaces(glimpse, bodies), np.zeros_like(bodies)
    area = totals(pieces, glimpse.areas)
    for piece in np.unique(pieces[bodies & (area > SMALLEST_FLAT)]):
        if sure[cells := pieces == piece].mean() < 0.05 and is_flat(glimpse, cells):
            boards |= cells
    return boards if (bodies & ~boards).any() else boards & (area > LARGEST_LIMB)


def wrong_size(glimpse: Glimpse, likely: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """Skin-coloured, but a speck, a stripe or a wall. Spared are a hand's fingers, and what is only partly measured."""
    partly = cv2.blur((likely & (glimpse.depth == 0)).astype(np.float32), (7, 7)) > 0.2
    return STRONG * (likely & (glimpse.depth > 0) & ~grown(bodies, 2) & ~partly)


def far_behind(glimpse: Glimpse, bodies: np.ndarray) -> np.ndarray:
    """People stand clear of what is behind them, and are what the camera is near to."""
    if not bodies.any():
        return np.zeros(glimpse.shape)
    return STRONG * (glimpse.depth > np.quantile(glimpse.depth[bodies], 0.3) + BEHIND)


def unmeasured(glimpse: Glimpse, bodies: np.ndarray) -> np.ndarray:
    """Beside measured skin, what has no depth is mostly glass, a screen or out of range. It may be a hand too near."""
    return FAIR * ((glimpse.depth == 0) & ~grown(bodies, 2)) * bodies.any()


def out_of_sight(glimpse: Glimpse, likely: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """Where the colour camera sees past the depth camera's edge, skin must be part of a body that reaches in."""
    measured = glimpse.depth > 0
    margin = ~(measured.mean(axis=1, keepdims=True) > 0.03) | ~(measured.mean(axis=0) > 0.03)
    pieces = label_surfaces(glimpse, likely & ~measured)
    return STRONG * (margin & (totals(pieces, grown(bodies)) == 0))


def on_the_border(glimpse: Glimpse, likely: np.ndarray) -> np.ndarray:
    """A background reaches the picture's edges; a hand has little of its colour there."""
    (height, width), (rows, columns) = glimpse.shape, np.indices(glimpse.shape)
    inward = np.minimum(np.minimum(rows, height - 1 - rows) / height, np.minimum(columns, width - 1 - columns) / width)
    border = ((inward < BORDER) * np.where(rows > 0.9 * height, BOTTOM_SHARE, 1)).ravel()
    some = glimpse.lab[:, ::7].astype(float)
    claims, _ = fit_mixture(some, np.ones(some.shape[1]), 10, FLOOR, rounds=15).claims(glimpse.lab)
    claims /= claims.sum(axis=0)
    share = (np.minimum(claims @ border / claims.sum(axis=1) / border.mean(), 1.2) @ claims).reshape(glimpse.shape)
    # Only the difference among skin-like colours counts, so a picture that is all skin stays so.
    return -BORDER_WEIGHT * np.maximum(share - (np.quantile(share[likely], 0.1) if likely.any() else 0), 0)


def left_behind(glimpse: Glimpse, pieces: np.ndarray, likely: np.ndarray, living: np.ndarray) -> np.ndarray:
    """Once some skin has moved, a piece that never has is furniture, unless it could be a hand at rest.

    Such a hand is about as large as the rest of the skin, is shaded, and does not hang from the picture's top or sides.
    """
    size, lightness = totals(pieces, likely).clip(1), glimpse.lab[0].reshape(glimpse.shape)
    shading = totals(pieces, np.square(lightness - totals(pieces, lightness) / size)) / size
    edge = np.ones(glimpse.shape, bool)
    edge[1:, 1:-1] = False
    furniture = (
        (size > 1.5 * living.sum()) | (totals(pieces, edge) > np.sqrt(size)) | ((shading < UNSHADED**2) & (size > 20))
    )
    return likely & ~living & furniture

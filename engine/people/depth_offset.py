"""How far a person's outline in depth lies from their outline in colour."""

from typing import NamedTuple

import cv2
import numpy as np

OUTLINE_POINTS, FEWEST = 150, 120
ACROSS = 2.0  # cells inside and outside the outline at which depths are compared
STEP = 0.06  # share by which the depth outside must be farther
REACH = 0.15, 0.08  # of the picture's width, across and down
CLEAR, GAIN = 0.4, 2.5  # share of the outline that a shift must explain, and how many times more than none does
LEAST = 4  # cells; an outline that a network drew some frames ago may be off by less


class Offset(NamedTuple):
    cells: np.ndarray  # (2,) right and down
    fit: float  # share of the outline that is a step in depth, after that shift
    fit_in_place: float

    @property
    def is_clear(self) -> bool:
        return bool(np.abs(self.cells).max() >= LEAST) and self.fit > max(CLEAR, GAIN * self.fit_in_place)


def depth_offset(figure: np.ndarray, depth: np.ndarray) -> Offset | None:
    """Of (h, w) cells: bool ones that show people, and metres with 0 where unknown. None with too little outline."""
    soft = cv2.GaussianBlur(figure.astype(np.float32), (0, 0), 1.5)
    rows, columns = np.nonzero(figure & ~cv2.erode(figure.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool))
    if len(rows) < FEWEST:
        return None
    places = np.column_stack([columns, rows])[:: len(rows) // OUTLINE_POINTS + 1]
    inward = np.column_stack([slope[places[:, 1], places[:, 0]] for slope in np.gradient(soft)[::-1]])
    inward *= ACROSS / np.hypot(*inward.T).clip(1e-6)[:, None]
    across, down = (round(share * figure.shape[1]) for share in REACH)
    margin = across + int(ACROSS) + 1
    padded = np.pad(depth, margin)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * down + 1, 2 * across + 1))
    inside, outside = (
        windows[at[:, 1], at[:, 0]]
        for at in (np.rint(places + side * inward).astype(int) + margin - (across, down) for side in (1, -1))
    )
    # Sensors leave a shadow beside what is near, so no reading outside is half a step.
    fits = ((inside > 0) * np.where(outside > 0, outside > inside * (1 + STEP), np.float32(0.5))).mean(axis=0)
    best = np.unravel_index(fits.argmax(), fits.shape)
    return Offset(np.array([best[1] - across, best[0] - down]), float(fits[best]), float(fits[down, across]))

"""Pieces of the mask that are neither a face's nor a hand's."""

from collections.abc import Iterator

import cv2
import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.tracks.track import OTHER, SEEN, Track

SMALLEST, SMALLEST_AREA = 16, 0.003  # cells and square metres of a piece that gets a track
MOST = 12


class OtherPieces:
    """Each takes the id of the piece that it overlaps most in the last frame."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._last: np.ndarray | None = None  # the id of each cell, or -1

    def follow(self, thumbnail: Thumbnail, free: np.ndarray) -> list[tuple[Track, np.ndarray]]:
        """The tracks of the `free` cells, with their own cells."""
        earlier, self._last = self._last, None
        if np.count_nonzero(free) < SMALLEST:
            return []
        found: dict[int, tuple[Track, np.ndarray]] = {}
        _, pieces, facts, centres = cv2.connectedComponentsWithStats(free.view(np.uint8))
        sizes, self._last = facts[:, cv2.CC_STAT_AREA], np.full(free.shape, -1)
        for piece in 1 + np.argsort(-sizes[1:], kind="stable")[: min(MOST, np.count_nonzero(sizes[1:] >= SMALLEST))]:
            cells = pieces == piece
            readings = np.sort(thumbnail.depth[cells & (thumbnail.depth > 0)])
            depth = float(readings[len(readings) // 2]) if len(readings) else 0.0
            if depth and sizes[piece] * (depth * thumbnail.cell_side) ** 2 < SMALLEST_AREA:
                continue
            under = earlier[cells] if earlier is not None and earlier.shape == cells.shape else np.empty(0, int)
            before, votes = np.unique(under[under >= 0], return_counts=True)
            heirs = [own for own in before[np.argsort(-votes, kind="stable")].tolist() if own not in found]
            self._last[cells] = own = heirs[0] if heirs else next(self._ids)
            place = thumbnail.place(thumbnail.to_pixels(centres[piece]), depth)
            found[own] = Track(own, OTHER, SEEN, *place), cells
        return list(found.values())

"""The grid of cells that the background is kept on. It moves over the frame as the camera shakes."""

from typing import NamedTuple

import numpy as np

from engine.backends.protocol import CellGrid, Pixels
from engine.core.jit import kernel

SMALL_FRAME = 320 * 240  # its cells are 2 pixels wide; a larger frame gets larger cells, and more of them
LEAST_CELLS, LEAST_PIXELS = 0.15, 0.6  # the grid stays where it is for a shift below either

Strip = tuple[slice, slice]


class View(NamedTuple):
    """One frame's cells."""

    picture: np.ndarray  # (h, w, 3) uint8
    colors: np.ndarray  # (3, h, w) float32
    brightness: np.ndarray  # (h, w) float32


class Grid:
    def __init__(self, height: int, width: int) -> None:
        side = min(round(2 * (height * width / SMALL_FRAME) ** 0.25), height, width) or 1
        self.cells = CellGrid(height // side, width // side, side, 0, 0)
        self._places: list[tuple[int, int]] = []

    def view(self, pixels: Pixels) -> View:
        picture = pixels.cell_means(self.cells)
        colors = _planes(picture.ravel()).reshape(3, *picture.shape[:2])
        return View(picture, colors, brightness_of(colors))

    def follow(self, down: float, across: float) -> bool:
        """Move by this many cells, to the nearest pixel. False if the grid stays."""
        rows, columns, side, top, left = self.cells
        self._places.append((top, left))
        if max(abs(down), abs(across)) < max(LEAST_CELLS, LEAST_PIXELS / side):
            return False
        self.cells = CellGrid(rows, columns, side, top + round(down * side), left + round(across * side))
        return True

    def recenter(self) -> tuple[int, int]:
        """Undo the whole cells of the mean shift since the last call, and return them."""
        rows, columns, side, top, left = self.cells
        down, across = (int(shift / side) for shift in np.mean(self._places, axis=0))
        self.cells, self._places = CellGrid(rows, columns, side, top - down * side, left - across * side), []
        return down, across

    def out_of_view(self) -> list[Strip]:
        """The cells that reach over the frame's border."""
        _, _, side, top, left = self.cells
        rows, columns = (slice(-shift // side, None) if shift > 0 else slice(-(shift // side)) for shift in (top, left))
        return [(rows, slice(None))] * bool(top) + [(slice(None), columns)] * bool(left)


@kernel
def _planes(picture: np.ndarray) -> np.ndarray:
    planes = np.empty((3, len(picture) // 3), np.float32)
    for cell in range(planes.shape[1]):
        for channel in range(3):
            planes[channel, cell] = picture[3 * cell + channel]
    return planes


@kernel
def brightness_of(colors: np.ndarray) -> np.ndarray:
    """Red + green + blue."""
    brightness = np.empty(colors.shape[1:], np.float32)
    for y in range(colors.shape[1]):
        for x in range(colors.shape[2]):
            brightness[y, x] = colors[0, y, x] + colors[1, y, x] + colors[2, y, x]
    return brightness

"""How far a shaking camera has moved from the background, by a vote of the background's edges."""

import numpy as np

from engine.core.jit import inlined, kernel

REACH = 7  # cells that the search goes to each side
SPAN = 2 * REACH + 1
TILE = 8  # cells; each tile's steepest cell votes
QUORUM = 0.1  # of the tiles, beyond chance; fewer may all lie on one thing that moves before a plain wall


@inlined
def slopes(brightness: np.ndarray, y: int, x: int) -> tuple[np.float32, np.float32]:
    """Across and down, at a cell that is not on the border."""
    row, column, one = np.uint64(y), np.uint64(x), np.uint64(1)
    return (
        brightness[row, column + one] - brightness[row, column - one],
        brightness[row + one, column] - brightness[row - one, column],
    )


@kernel
def find_edges(background: np.ndarray) -> np.ndarray:
    """(T, 2) row and column of the steepest cell in each tile of an (h, w) brightness."""
    rows, columns = [max(size - 2 * (REACH + 1), 0) // TILE for size in background.shape]
    edges = np.empty((rows * columns, 2), np.int64)
    for tile in range(len(edges)):
        top, left, steepest = REACH + 1 + tile // columns * TILE, REACH + 1 + tile % columns * TILE, np.float32(-1)
        for y in range(top, top + TILE):
            for x in range(left, left + TILE):
                across, down = slopes(background, y, x)
                if abs(across) + abs(down) > steepest:
                    edges[tile, 0], edges[tile, 1], steepest = y, x, abs(across) + abs(down)
    return edges


@kernel
def find_shift(brightness: np.ndarray, background: np.ndarray, edges: np.ndarray) -> tuple[float, float]:
    """Cells down and to the right at which the background's edges lie now; 0 where too few agree."""
    votes = np.zeros((SPAN, SPAN + 1), np.float32)  # the spare column makes a row a whole vector
    wide = np.zeros((len(brightness), brightness.shape[1] + 1), np.float32)
    for y in range(len(brightness)):
        for x in range(brightness.shape[1]):
            wide[y, x] = brightness[y, x]
    for edge in range(len(edges)):
        y, x = edges[edge, 0], edges[edge, 1]
        across, down = slopes(background, y, x)
        steepness = abs(across) + abs(down)
        if steepness < 1:
            continue
        scale = np.float32(1) / steepness
        for row in range(SPAN):
            for column in range(SPAN + 1):
                now_across, now_down = slopes(wide, y + row - REACH, x + column - REACH)
                misfit = (abs(now_across - across) + abs(now_down - down)) * scale
                votes[row, column] += max(np.float32(1) - misfit, np.float32(0))
    row = column = REACH
    for y in range(1, SPAN - 1):
        for x in range(1, SPAN - 1):
            if votes[y, x] > votes[row, column]:
                row, column = y, x
    most = votes[row, column]
    if most - votes.mean() <= QUORUM * len(edges):
        return 0.0, 0.0
    return (
        row - REACH + _peak(votes[row - 1, column], most, votes[row + 1, column]),
        column - REACH + _peak(votes[row, column - 1], most, votes[row, column + 1]),
    )


@inlined
def _peak(before: float, most: float, after: float) -> float:
    """Where two lines of opposite slope through three votes meet."""
    return min(max((after - before) / (2 * max(most - min(before, after), 1e-6)), -0.5), 0.5)

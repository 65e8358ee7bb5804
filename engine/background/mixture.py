"""A mixture of Gaussians for each cell, after Jian, Lu, Xiang and Zhang (2018).

Cells are kept in blocks of LANES, and every cell takes the same steps, so that the loops vectorise.
"""

from typing import NamedTuple

import numpy as np

from engine.core.jit import inlined, kernel

GAUSSIANS, FIELDS, LANES = 4, 5, 128
WEIGHT, VARIANCE, MEANS = range(3)
MATCH = np.float32(2.5**2)  # variances
LEAST_VARIANCE, NEW_VARIANCE, MOST_VARIANCE = np.float32(8), np.float32(60), np.float32(500)
GREY_DISCOUNT = np.float32(0.85)  # of a squared distance along the grey axis, where ripples and shading lie
LEAST_SPREAD = np.float32(0.025)  # of the mean's grey, since errors of light and position grow with it
BACKGROUND_WEIGHT = np.float32(0.7)
FADED = np.float32(1e-12)  # a weight that counts as none, before its square would be a slow denormal
ZERO, THIRD, ONE, WHITE, FAR = np.array([0, 1 / 3, 1, 255, np.inf], np.float32)

Color = tuple[np.float32, np.float32, np.float32]


class Gaussian(NamedTuple):
    weight: np.float32
    variance: np.float32
    red: np.float32
    green: np.float32
    blue: np.float32


class CellMixtures:
    """Colours are (3, h, w) float32 planes, and all else is (h, w) float32. Gaussians are in order of rank."""

    def __init__(self, colors: np.ndarray) -> None:
        self.means = colors.copy()  # of the first Gaussians, as of the last comparison
        self.variances = np.full(colors.shape[1:], NEW_VARIANCE)
        self._blocks = np.zeros((-(-colors[0].size // LANES), GAUSSIANS * FIELDS * LANES), np.float32)
        self.learn(colors, np.ones_like(self.variances))

    def compare(self, colors: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Scale the Gaussians by the gains. Returns squared sigmas to the nearest Gaussian of the background."""
        distances = np.empty_like(self.variances)
        colors, gains, means = (planes.reshape(3, -1) for planes in (colors, gains, self.means))
        _compare(self._blocks, colors, gains, means, self.variances.ravel(), distances.ravel())
        return distances

    def learn(self, colors: np.ndarray, rates: np.ndarray) -> None:
        _learn(self._blocks, colors.reshape(3, -1), rates.ravel())

    def move(self, shift: tuple[int, int], colors: np.ndarray) -> None:
        """Move the Gaussians down and across by whole cells. The cells that are left without start from `colors`."""
        (height, width), (down, across) = colors.shape[1:], shift
        rows, columns = np.indices((height, width)).reshape(2, -1) - np.array([[down], [across]])
        is_known = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        targets, sources = np.flatnonzero(is_known), (rows * width + columns)[is_known]
        fields = self._blocks.reshape(-1, GAUSSIANS * FIELDS, LANES)
        kept = fields[sources // LANES, :, sources % LANES]
        fields[:] = 0
        fields[targets // LANES, :, targets % LANES] = kept
        self.learn(colors, (~is_known).astype(np.float32))
        self.compare(colors, np.ones_like(colors))

    def prune(self, rate: float) -> None:
        """Drop the last of a full set, and any whose weight and rank are below those of one that is new at `rate`."""
        later = self._blocks.reshape(-1, GAUSSIANS, FIELDS, LANES)[:, 1:]
        weights, variances = later[:, :, WEIGHT], later[:, :, VARIANCE]
        weights *= (weights >= rate) | (weights**2 * NEW_VARIANCE >= rate**2 * variances)
        weights[:, -1] = 0


@inlined
def _load(block: np.ndarray, rank: int, lane: int) -> Gaussian:
    at = rank * FIELDS * LANES + lane
    return Gaussian(block[at], block[at + LANES], block[at + 2 * LANES], block[at + 3 * LANES], block[at + 4 * LANES])


@inlined
def _store(block: np.ndarray, rank: int, lane: int, gaussian: Gaussian) -> None:
    at = rank * FIELDS * LANES + lane
    block[at], block[at + LANES], block[at + 2 * LANES], block[at + 3 * LANES], block[at + 4 * LANES] = gaussian


@inlined
def _offsets(color: Color, gaussian: Gaussian) -> Color:
    return color[0] - gaussian.red, color[1] - gaussian.green, color[2] - gaussian.blue


@inlined
def _square(offsets: Color) -> np.float32:
    red, green, blue = offsets
    total = red + green + blue
    return red * red + green * green + blue * blue - GREY_DISCOUNT * THIRD * total * total


@inlined
def _relit(gaussian: Gaussian, gain: Color) -> Gaussian:
    """Ripples grow and fade with the brightness, for which green stands."""
    return Gaussian(
        gaussian.weight,
        max(gaussian.variance * gain[1] * gain[1], LEAST_VARIANCE),
        min(gaussian.red * gain[0], WHITE),
        min(gaussian.green * gain[1], WHITE),
        min(gaussian.blue * gain[2], WHITE),
    )


@kernel
def _compare(
    blocks: np.ndarray,
    colors: np.ndarray,
    gains: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    distances: np.ndarray,
) -> None:
    for at in range(len(blocks)):
        block, lanes = blocks[at], min(LANES, len(distances) - at * LANES)
        for lane in range(lanes):
            cell = at * LANES + lane
            color = colors[0, cell], colors[1, cell], colors[2, cell]
            gain = gains[0, cell], gains[1, cell], gains[2, cell]
            nearest, ahead = FAR, ZERO
            for rank in range(GAUSSIANS):
                gaussian = _relit(_load(block, rank, lane), gain)
                _store(block, rank, lane, gaussian)
                distance = _square(_offsets(color, gaussian)) / gaussian.variance
                is_background = (ahead <= BACKGROUND_WEIGHT) & (gaussian.weight > ZERO)
                nearest = distance if is_background & (distance < nearest) else nearest
                ahead += gaussian.weight
            distances[cell] = nearest
        for lane in range(lanes):
            cell = at * LANES + lane
            _, variances[cell], means[0, cell], means[1, cell], means[2, cell] = _load(block, 0, lane)


@inlined
def _choose(condition: bool, one: Gaussian, other: Gaussian) -> Gaussian:
    """Field by field, since a choice of whole tuples does not vectorise."""
    return Gaussian(
        one[0] if condition else other[0],
        one[1] if condition else other[1],
        one[2] if condition else other[2],
        one[3] if condition else other[3],
        one[4] if condition else other[4],
    )


@inlined
def _update(gaussian: Gaussian, color: Color, rate: np.float32, taken: bool) -> tuple[Gaussian, bool]:
    """The Gaussian after this frame, and whether it or one before it has taken the colour."""
    offsets = _offsets(color, gaussian)
    square = _square(offsets)
    matches = (not taken) & (gaussian.weight > ZERO) & (square < MATCH * gaussian.variance)
    spread = LEAST_SPREAD * THIRD * (gaussian.red + gaussian.green + gaussian.blue)
    least = LEAST_VARIANCE + spread * spread
    gained = rate if matches else ZERO
    weight = gaussian.weight * (ONE - rate) + gained
    pace = gained / max(weight, FADED)
    return Gaussian(
        weight if weight > FADED else ZERO,
        min(
            max(gaussian.variance + pace * (square - gaussian.variance), least),
            MOST_VARIANCE,
        ),
        gaussian.red + pace * offsets[0],
        gaussian.green + pace * offsets[1],
        gaussian.blue + pace * offsets[2],
    ), taken | matches


@inlined
def _ranked(upper: Gaussian, lower: Gaussian) -> tuple[Gaussian, Gaussian]:
    """Rank is weight over sigma."""
    swaps = bool(lower.weight * lower.weight * upper.variance > upper.weight * upper.weight * lower.variance)
    return _choose(swaps, lower, upper), _choose(swaps, upper, lower)


@inlined
def _scaled(gaussian: Gaussian, scale: np.float32) -> Gaussian:
    return Gaussian(gaussian.weight * scale, gaussian.variance, gaussian.red, gaussian.green, gaussian.blue)


@kernel
def _learn(blocks: np.ndarray, colors: np.ndarray, rates: np.ndarray) -> None:
    for at in range(len(blocks)):
        block = blocks[at]
        for lane in range(min(LANES, len(rates) - at * LANES)):
            cell = at * LANES + lane
            color, rate = (colors[0, cell], colors[1, cell], colors[2, cell]), rates[cell]
            first, taken = _update(_load(block, 0, lane), color, rate, bool(rate == ZERO))
            second, taken = _update(_load(block, 1, lane), color, rate, taken)
            third, taken = _update(_load(block, 2, lane), color, rate, taken)
            fourth, taken = _update(_load(block, 3, lane), color, rate, taken)
            fourth = _choose(taken, fourth, Gaussian(rate, NEW_VARIANCE, color[0], color[1], color[2]))
            third, fourth = _ranked(third, fourth)
            second, third = _ranked(second, third)
            first, second = _ranked(first, second)
            scale = ONE / (first.weight + second.weight + third.weight + fourth.weight)
            _store(block, 0, lane, _scaled(first, scale))
            _store(block, 1, lane, _scaled(second, scale))
            _store(block, 2, lane, _scaled(third, scale))
            _store(block, 3, lane, _scaled(fourth, scale))

"""What a backend does for the engine.

Pixels and points stay behind the three handles below, wherever the backend keeps them. Only the
mask and node-sized arrays cross to the host. All sums are whole numbers, so their order is free.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from engine.core.camera import Camera
    from engine.core.depth import Continuity
    from engine.core.frame import Frame
    from engine.core.lab import LabRecipe
    from engine.core.workers import Workers

# Columns of Signals.compete. OFFSETS is the first of D.
WEIGHT, ERROR, UTILITY, RIVAL, OFFSETS = range(5)

# Columns of PointGrid.cell_statistics: sums over a node's pixels, and over those of them on the outline.
# U and V count grid steps. RISE_U sums depth's change to the right over RUN_U links; V is downward.
COUNT, U, V, Z, RIM_COUNT, RIM_U, RIM_V, RIM_Z, RED, GREEN, BLUE, RISE_U, RUN_U, RISE_V, RUN_V = range(15)
STATISTICS_COLUMNS = 15
DEPTH_UNITS = 65536  # to the metre, in a cell's sums
BEND_REACH, BEND_STEP, BENT_WEIGHT = 4, 2, 15
RIM_WEIGHT = 24  # of a point that lacks a link to one of its four neighbours; nothing is heavier
MAJORITY, ERODE, DILATE = 5, 9, 1  # votes out of a 3x3 square
ODDS_LEVELS, ODDS_UNITS = 64, 8  # of each channel in a guide's table; its steps to one unit of log-odds
TILE = 8  # a surface's points are listed by tiles of this side; tiles and their pixels in Z order


class LabMixtures(NamedTuple):
    """Two Gaussian mixtures over Lab. A row holds a mean, the six entries of its whitening and its constant."""

    recipe: LabRecipe
    skin: np.ndarray  # (K, 10) float32
    background: np.ndarray
    prior: float


class ColorModel(Protocol):
    """What a backend needs of a skin model. Colours are (P, 3) uint8 RGB."""

    @property
    def lab_mixtures(self) -> LabMixtures | None:
        """The model's mixtures, or None if it is another kind of model."""

    def table(self, threshold: float) -> np.ndarray:
        """One bit for each 24-bit colour."""

    def probability_of(self, colors: np.ndarray) -> np.ndarray:
        """(P,) float32 posteriors."""

    def likelihoods_of(self, colors: np.ndarray) -> np.ndarray:
        """(2, P) float32 log-likelihoods of skin and of background."""


class CleanUp(NamedTuple):
    """Regions are 8-connected. Holes are 4-connected, and do not touch the frame's edge."""

    smallest_region: int  # pixels; smaller regions are dropped
    largest_hole: int  # pixels; the limit for filling a hole with no depth around it
    largest_hole_at_1m: float  # pixels; the limit for other holes, falling with depth squared
    deepest_hole: float  # metres between the mean depths of a hole and of its left and right edges


class CellGrid(NamedTuple):
    """A grid of squares that is laid over a picture, and may overhang it."""

    rows: int
    columns: int
    side: int  # pixels
    top: int  # the first pixel of cell (0, 0)
    left: int


class Guide(NamedTuple):
    """The skin classifier for a frame with known people. Cell (0, 0) is centred on pixel (step // 2, step // 2)."""

    odds: np.ndarray  # (ODDS_LEVELS^3,) int8 log-odds of each colour, by the top bits of red, green and blue
    prior: np.ndarray  # (h, w) int16 log-odds, interpolated between cells; a pixel is skin if the sum is over 0
    deepest: np.ndarray  # (h, w) float32 metres behind which a cell's pixels are not skin; 0 for no limit
    step: int


class Sampling(NamedTuple):
    """How the pixels of a mask become points."""

    camera: Camera  # of the grid
    stride: int  # the grid takes every n-th row and column, starting at 0
    step: Continuity  # neighbours are linked when their depths differ by less than its tolerance
    # A point weighs 1 + (b / (bend z^2))^2, up to BENT_WEIGHT. b adds up the magnitudes of the second
    # differences of depth at BEND_REACH, across and down, where both ends are within BEND_STEP links.
    bend: float


class Competition(NamedTuple):
    """The arguments of `Signals.resampled`, and of `compete` on that sample."""

    draws: int
    phase: int
    nodes: np.ndarray
    scales: tuple[np.float32, np.float32]


class Forecast(NamedTuple):
    """What the mesher will ask first, if a frame is like the one before it."""

    sampling: Sampling
    competition: Competition


@dataclass(frozen=True)
class Sums:
    """What N nodes gathered from the points that they won."""

    totals: np.ndarray  # (N, OFFSETS + D) int64; RIVAL is the second winner of the farthest point
    farthest: np.ndarray  # (N, D) float32: the farthest point, and the last of equally far ones


class CellStatistics(NamedTuple):
    """Triples and pairs repeat, and come in reading order."""

    sums: np.ndarray  # (N, STATISTICS_COLUMNS) int64
    triples: np.ndarray  # (T, 3) int32: three winners of linked pixels, anticlockwise as the camera sees them
    pairs: np.ndarray  # (R, 2) int32: two winners of linked pixels, one of which is on the outline


class Signals(Protocol):
    """Weighted float32 points of three or more dimensions, with near points near in order."""

    @property
    def count(self) -> int: ...

    @property
    def extent(self) -> float:
        """No coordinate has a greater magnitude."""

    def resampled(self, count: int, phase: int) -> Signals:
        """`count` points of weight 1, evenly spread over the total weight W.

        Point j is the first whose running weight R has floor(R (count / W) + (1 - phase / 256)) > j,
        in float64, or else the last. Valid until the next resampling.
        """

    def assign(self, nodes: np.ndarray) -> None:
        """Find only each point's nearest node, for `nearest` or cell statistics."""

    def compete(self, nodes: np.ndarray, offset_scale: np.float32, square_scale: np.float32) -> Sums:
        """Find each point's two nearest (N, D) nodes, with ties to the lower index, and sum by winner.

        Offsets, errors d1^2 and utilities d2^2 - d1^2 are scaled, truncated and then weighted.
        """

    def nearest(self) -> np.ndarray:
        """(P,) nodes of the last assignment."""

    def winner_pairs(self) -> np.ndarray:
        """(E, 2) distinct winner pairs of the last competition, sorted, the lower index first."""


class PointGrid(Protocol):
    """The points of a mask, which remember their neighbours in the picture."""

    @property
    def signals(self) -> Signals: ...

    def cell_statistics(self, nodes: int) -> CellStatistics:
        """Describe the cells that the last assignment of `signals` has made."""

    def depth_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """float32 depths of grid pixels, 0 where there is no point."""


class Masking(Protocol):
    """Pictures of one size and their masks. Valid until the second upload, or the first after `mask` is called."""

    def classify(self, model: ColorModel, threshold: float, depth_range: tuple[float, float]) -> None:
        """Mask the pixels whose posterior is over the threshold and whose depth is in range or unknown."""

    def rank_filter(self, *needed: int) -> None:
        """For each number in turn, keep the pixels with that many of their 3x3 square in the mask. Borders repeat."""

    def clean(self, rules: CleanUp) -> None:
        """Drop small regions, then fill small holes."""

    def mask(self) -> np.ndarray:
        """The (..., H, W) bool masks, as an array that is the caller's to keep."""


class Pixels(Masking, Protocol):
    """One frame. Its mask comes to the host, and is not changed after that."""

    def classify_guided(self, guide: Guide, depth_range: tuple[float, float]) -> None:
        """Mask the pixels that the guide takes for skin, and whose depth is in range or unknown."""

    def cell_means(self, cells: CellGrid) -> np.ndarray:
        """The (rows, columns, 3) uint8 mean colours, rounded half up, on the host. The picture's borders repeat."""

    def subtract(self, cells: CellGrid, colors: np.ndarray, limits: np.ndarray) -> None:
        """Mask the pixels whose squared distance from their nearest cell's colour is over that cell's limit.

        `colors` is (3, rows, columns) float32, and `limits` (rows, columns) float32.
        """

    def expect(self, forecast: Callable[[], Forecast | None]) -> None:
        """Hint at the mesher's first request, so a GPU can run it while the mask is awaited. Results do not change."""

    def measured(self) -> int:
        """How many pixels of the mask have a depth; without a depth image, all. Ask for the mask first."""

    def point_grid(self, sampling: Sampling) -> PointGrid:
        """The mask's points, with depth smoothed and spikes mended. Without a depth image, z is 1."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def workers(self) -> Workers:
        """The host's threads, which the rest of an engine shares."""

    def upload(self, frame: Frame) -> Pixels:
        """Take a frame, with its own mask if it has one."""

    def upload_copy(self, frame: Frame) -> tuple[Frame, Pixels]:
        """Upload a frame and also return a snapshot of it. The caller may then reuse its arrays."""

    def upload_stack(self, pictures: np.ndarray) -> Masking:
        """Take (B, H, W, 3) pictures. If they are in the backend's device memory, their masks stay there."""

    def probability(self, model: ColorModel, pictures: np.ndarray) -> np.ndarray:
        """The float32 posterior of (..., W, 3) pictures, on the host or device as in `upload_stack`."""

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        """The pictures' (..., W, 3) float32 standard Lab, on the host or device as in `upload_stack`."""

    def likelihoods(self, model: ColorModel, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The float32 log-likelihoods of skin and of background, on the host or device as in `upload_stack`."""

    def signals(self, points: np.ndarray) -> Signals:
        """Take (D, P) float32 points, each of weight 1."""


def extent_of(points: np.ndarray) -> float:
    return float(max(points.max(initial=0), -points.min(initial=0)))


def pairs_of(keys: np.ndarray) -> np.ndarray:
    """(E, 2) pairs from keys that hold the lower index in their high half. A negative key is no pair."""
    keys = keys[keys >= 0]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)

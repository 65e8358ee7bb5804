"""Training pixels, kept as distinct colours with their counts, so that memory does not grow with their number."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine.core.arrays import plain
from engine.core.jit import kernel
from engine.errors import InputError
from engine.skin.spaces import ColorSpace

MERGE_AT = 2_000_000  # waiting colours
MARKED = 1 << 24  # added to a colour's key
FINE_BINS = {1: 256, 2: 256, 3: 128}  # along each channel, by the number of channels


def keys_of(colors: np.ndarray) -> np.ndarray:
    """(P,) uint32 0xRRGGBB of (P, 3) uint8 RGB."""
    return colors[:, 0].astype(np.uint32) << 16 | colors[:, 1].astype(np.uint32) << 8 | colors[:, 2]


def colors_of(keys: np.ndarray) -> np.ndarray:
    return keys.astype("<u4").view(np.uint8).reshape(-1, 4)[:, 2::-1]


def _checked(colors: np.ndarray) -> np.ndarray:
    colors = np.asarray(colors)
    if colors.ndim != 2 or colors.shape[1] != 3 or colors.dtype != np.uint8:
        raise InputError(f"Examples must be (P, 3) uint8 RGB, not {colors.shape} {colors.dtype}.")
    return colors


def _count(colors: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys that occur, with those of marked pixels last, and their counts."""
    keys = np.empty(len(colors), np.uint32)
    _fill_keys(plain(colors, np.uint8).ravel(), plain(marks, bool).view(np.uint8), keys)
    keys.sort()
    ends = _run_ends(keys)
    return keys[ends - 1], np.diff(ends, prepend=0)


@kernel
def _run_ends(keys: np.ndarray) -> np.ndarray:
    ends, count = np.empty(len(keys) + 1, np.int64), np.uint64(0)
    for at in range(len(keys) - 1):
        ends[count] = at + 1
        count += np.uint64(keys[at] != keys[at + 1])
    ends[count] = len(keys)
    return ends[: np.int64(count) + (len(keys) > 0)]


@kernel
def _fill_keys(rgb: np.ndarray, marks: np.ndarray, keys: np.ndarray) -> None:
    for at in range(len(keys)):
        keys[at] = MARKED * (marks[at] != 0) | rgb[3 * at] << 16 | rgb[3 * at + 1] << 8 | rgb[3 * at + 2]


class Samples(NamedTuple):
    features: np.ndarray  # (D, P)
    counts: np.ndarray  # (P,) float64

    def quantile(self, values: np.ndarray, share: float) -> float:
        """Of (P,) values, each counted as often as its sample."""
        return float(np.quantile(values, share, weights=self.counts, method="inverted_cdf"))

    def draw(self, count: int) -> np.ndarray:
        """(D, count) features, evenly spread over the counts."""
        running = self.counts.cumsum()
        return self.features[:, running.searchsorted((np.arange(count) + 0.5) / count * running[-1])]


class ColorCounts:
    """How often each 24-bit colour occurs."""

    def __init__(self, colors: np.ndarray | None = None, counts: np.ndarray | None = None) -> None:
        self._parts = [(np.empty(0, np.uint32), np.empty(0, np.int64))]
        self._waiting = 0  # colours in the parts after the first
        self._samples: dict[ColorSpace, Samples] = {}
        if colors is not None:
            self.add(colors, counts)

    def add(self, colors: np.ndarray, counts: np.ndarray | None = None) -> None:
        """Count (P, 3) uint8 RGB colours, once each or as often as `counts` says."""
        colors = _checked(colors)
        if counts is None:
            self._append(*_count(colors, np.zeros(len(colors), bool)))
        else:
            self._append(keys_of(colors), np.asarray(counts, np.int64))

    def update(self, other: ColorCounts) -> None:
        self._append(*other.distinct())

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the colours, and their counts."""
        if len(self._parts) > 1:
            keys, counts = map(np.concatenate, zip(*self._parts, strict=True))
            packed = np.sort(keys.astype(np.int64) << 39 | counts)  # one plain sort carries the counts along
            firsts = np.flatnonzero(np.diff(packed >> 39, prepend=-1))
            self._parts = [((packed[firsts] >> 39).astype(np.uint32), np.add.reduceat(packed & (1 << 39) - 1, firsts))]
        self._waiting = 0
        return self._parts[0]

    def __len__(self) -> int:
        """The number of pixels."""
        return int(sum(counts.sum() for _, counts in self._parts))

    def exact(self, space: ColorSpace) -> Samples:
        keys, counts = self.distinct()
        return Samples(space.convert(colors_of(keys)), counts.astype(np.float64))

    def binned(self, space: ColorSpace) -> Samples:
        """Colours that nearly coincide in the space, merged into their mean."""
        if space not in self._samples:
            features, counts = self.exact(space)
            bins = space.bins_of(features, FINE_BINS[len(features)])
            totals = np.bincount(bins, counts)
            filled = np.flatnonzero(totals)
            sums = np.stack([np.bincount(bins, counts * channel)[filled] for channel in features])
            self._samples[space] = Samples(sums / totals[filled], totals[filled])
        return self._samples[space]

    def _append(self, keys: np.ndarray, counts: np.ndarray) -> None:
        self._parts.append((keys, counts))
        self._samples.clear()
        self._waiting += len(keys)
        if self._waiting > MERGE_AT:
            self.distinct()


@dataclass
class Examples:
    skin: ColorCounts = field(default_factory=ColorCounts)
    background: ColorCounts = field(default_factory=ColorCounts)

    def add(self, rgb: np.ndarray, mask: np.ndarray) -> None:
        """Count the pixels of an (H, W, 3) picture, by its (H, W) bool mask of skin."""
        if np.shape(mask) != np.shape(rgb)[:-1]:
            raise InputError(f"The mask has shape {np.shape(mask)}, but its picture {np.shape(rgb)}.")
        keys, counts = _count(_checked(rgb.reshape(-1, rgb.shape[-1])), mask.reshape(-1))
        first_skin = keys.searchsorted(np.uint32(MARKED))
        self.background._append(keys[:first_skin], counts[:first_skin])
        self.skin._append(keys[first_skin:] - np.uint32(MARKED), counts[first_skin:])

    def update(self, other: Examples) -> None:
        self.skin.update(other.skin)
        self.background.update(other.background)

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of all colours, and (2, U) counts of each as background and as skin."""
        classes = self.background.distinct(), self.skin.distinct()
        keys = np.sort(np.concatenate([keys for keys, _ in classes]))
        keys = keys[np.diff(keys.astype(np.int32), prepend=-1) != 0]
        counts = np.zeros((2, len(keys)), np.int64)
        for row, (own, times) in zip(counts, classes, strict=True):
            row[keys.searchsorted(own)] = times
        return keys, counts

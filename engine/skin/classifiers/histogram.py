"""Bayes' rule over two histograms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.skin.classifiers.base import COVERED, EVEN_PRIOR, THRESHOLD, Classifier, require
from engine.skin.examples import Examples, Samples
from engine.skin.recipe import Recipe
from engine.skin.spaces import ColorSpace

BINS = {1: 128, 2: 64, 3: 32}  # along each channel, by the number of channels


@dataclass(frozen=True, eq=False)
class Histograms(Classifier):
    """With skin alone, the background is flat, at the level that lets most of the training skin through."""

    prior: np.ndarray
    skin: np.ndarray  # pixels in each bin
    background: np.ndarray  # the same, or one share for all bins

    @classmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self:
        dims = len(space.channels)
        bins = recipe.bins or BINS[dims]

        def count(samples: Samples) -> np.ndarray:
            return np.bincount(space.bins_of(samples.features, bins), samples.counts, bins**dims).reshape(
                (bins,) * dims
            )

        skin = count(examples.skin.exact(space))
        if recipe.needs_background:
            return cls(space, np.array(recipe.prior or EVEN_PRIOR), skin, count(examples.background.exact(space)))
        rarest = np.quantile(skin, 1 - COVERED, weights=skin, method="inverted_cdf") - 0.5
        return cls(space, np.array(EVEN_PRIOR), skin, np.array(rarest / skin.sum() * (1 - THRESHOLD) / THRESHOLD))

    def check(self, dims: int) -> None:
        require(self.prior.shape == () and 0 < self.prior < 1, "prior must be between 0 and 1")
        require(
            self.skin.shape == self.skin.shape[:1] * dims and self.skin.ndim,
            f"skin must be a grid of {dims} equal sides",
        )
        require(self.background.shape in ((), self.skin.shape), "background must have the shape of skin")
        require(
            all(counts.min() >= 0 < counts.sum() for counts in (self.skin, self.background)), "counts must be positive"
        )

    def probability(self, features: np.ndarray) -> np.ndarray:
        return self._posterior.take(self.space.bins_of(features, len(self.skin)))

    def densities(self, features: np.ndarray) -> list[np.ndarray]:
        bins = self.space.bins_of(features, len(self.skin))
        return [counts.take(bins) for counts in (self.skin, self.background) if counts.ndim]

    @cached_property
    def _posterior(self) -> np.ndarray:
        """A colour that was never seen is not skin."""
        skin = self.prior * self.skin / self.skin.sum()
        background = (1 - self.prior) * self.background / (self.background.sum() if self.background.ndim else 1)
        return (skin / (skin + background + 1e-30)).astype(np.float32)

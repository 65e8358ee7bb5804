"""Bayes' rule over a skin and a background mixture. A single Gaussian is a mixture of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import logistic
from engine.skin.classifiers.base import EVEN_PRIOR, Classifier, require
from engine.skin.examples import FINE_BINS, ColorCounts, Examples
from engine.skin.mixture import Mixture, fit_by_bic, fit_mixture
from engine.skin.recipe import MOST_COMPONENTS, Recipe
from engine.skin.spaces import ColorSpace

COMPONENTS = 5


def fit_colors(colors: ColorCounts, space: ColorSpace, components: int | str) -> Mixture:
    samples = colors.binned(space)
    # What merging colours into bins has taken from their variance; it also keeps a component from collapsing.
    floor = np.square(space.widths / FINE_BINS[len(space.channels)]) / 12
    return fit_by_bic(*samples, floor) if components == "bic" else fit_mixture(*samples, int(components), floor)


@dataclass(frozen=True, eq=False)
class Mixtures(Classifier):
    prior: np.ndarray
    skin_weights: np.ndarray
    skin_means: np.ndarray
    skin_covariances: np.ndarray
    background_weights: np.ndarray
    background_means: np.ndarray
    background_covariances: np.ndarray

    @classmethod
    def of(cls, space: ColorSpace, skin: Mixture, background: Mixture, prior: float = EVEN_PRIOR) -> Self:
        return cls(space, np.array(prior), *skin.arrays(), *background.arrays())

    @classmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self:
        components = 1 if recipe.kind == "gaussian" else recipe.components or COMPONENTS
        skin, background = (fit_colors(colors, space, components) for colors in (examples.skin, examples.background))
        return cls.of(space, skin, background, recipe.prior or EVEN_PRIOR)

    @cached_property
    def skin(self) -> Mixture:
        return Mixture(self.skin_weights, self.skin_means, self.skin_covariances)

    @cached_property
    def background(self) -> Mixture:
        return Mixture(self.background_weights, self.background_means, self.background_covariances)

    def check(self, dims: int) -> None:
        require(self.prior.shape == () and 0 < self.prior < 1, "prior must be between 0 and 1")
        for mixture in (self.skin, self.background):
            require(mixture.means.shape[1] == dims, f"means must have the space's {dims} channels")
            require(len(mixture.means) <= MOST_COMPONENTS, f"a mixture has {MOST_COMPONENTS} components at most")

    def probability(self, features: np.ndarray) -> np.ndarray:
        prior = float(np.log(self.prior / (1 - self.prior)))
        return logistic(self.skin.log_density(features) - self.background.log_density(features) + prior)

    def densities(self, features: np.ndarray) -> list[np.ndarray]:
        return [np.exp(mixture.log_density(features)) for mixture in (self.skin, self.background)]

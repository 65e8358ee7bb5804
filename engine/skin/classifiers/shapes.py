"""Models of skin alone: a box, spheres around sampled colours, and an ellipse."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.errors import InputError
from engine.skin.classifiers.base import COVERED, Classifier, nearness, require
from engine.skin.classifiers.gaussians import fit_colors
from engine.skin.examples import FINE_BINS, Examples
from engine.skin.recipe import Recipe
from engine.skin.spaces import ColorSpace

SAMPLED_COLORS = 8
SIGMAS = 3
RARE = 0.01  # share of the skin, in its rarest colours, that is put down to mislabelling


@dataclass(frozen=True, eq=False)
class Box(Classifier):
    """An explicit rule: each channel lies between two bounds."""

    bounds: np.ndarray  # (D, 2)

    @classmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self:
        if recipe.bounds is not None:
            try:
                return cls(space, np.array(recipe.bounds))
            except ValueError as error:
                raise InputError(f"These bounds do not fit the space {space}: {error}.") from error
        skin, tail = examples.skin.binned(space), (1 - COVERED) / 2 / len(space.channels)
        bounds = np.array([[skin.quantile(values, share) for share in (tail, 1 - tail)] for values in skin.features])
        return cls(space, bounds + np.outer(space.widths / FINE_BINS[len(bounds)], (-0.5, 0.5)))

    def check(self, dims: int) -> None:
        names = " and ".join(channel.name for channel in self.space.channels)
        sound = self.bounds.shape == (dims, 2) and (self.bounds[:, 0] < self.bounds[:, 1]).all()
        require(sound, f"it needs a low and a higher bound for {names}")

    def probability(self, features: np.ndarray) -> np.ndarray:
        low, high = self.bounds.T.astype(np.float32)[..., None]
        reach = (high - low) * np.float32(0.50001)  # the bounds themselves are inside
        return nearness(np.square((features - (low + high) / 2) / reach).max(axis=0))


@dataclass(frozen=True, eq=False)
class Spheres(Classifier):
    """Skin is what lies near one of a few sampled colours (Gejgus, Placek and Sperka)."""

    colors: np.ndarray  # (K, D)
    radius: np.ndarray  # as a share of each channel's range

    @classmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self:
        colors, skin = (
            fit_colors(examples.skin, space, recipe.components or SAMPLED_COLORS).means,
            examples.skin.binned(space),
        )
        squares = cls(space, colors, np.array(1))._squares(skin.features)
        return cls(space, colors, np.array(max(np.sqrt(skin.quantile(squares, COVERED)), 0.01)))

    def check(self, dims: int) -> None:
        require(self.colors.shape[1:] == (dims,) and len(self.colors), f"colors must be rows of {dims} channels")
        require(self.radius.shape == () and self.radius > 0, "radius must be positive")

    def probability(self, features: np.ndarray) -> np.ndarray:
        return nearness(self._squares(features))

    def _squares(self, features: np.ndarray) -> np.ndarray:
        unit, centres = self.space.unit(features), self.space.unit(self.colors.T.astype(features.dtype)).T
        return (
            np.min([np.square(unit - centre[:, None]).sum(axis=0) for centre in centres], axis=0)
            / float(self.radius) ** 2
        )


@dataclass(frozen=True, eq=False)
class Ellipse(Classifier):
    """A limit on the Mahalanobis distance.

    One class: from the mean, at three sigma. Elliptical boundary (Lee and Yoo): from the mean of the distinct colours.
    """

    centre: np.ndarray  # (D,)
    covariance: np.ndarray  # (D, D)
    limit: np.ndarray

    @classmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self:
        _, (mean,), (covariance,) = fit_colors(examples.skin, space, 1).arrays()
        if recipe.kind == "one-class":
            return cls(space, mean, covariance, np.array(SIGMAS))
        skin = examples.skin.binned(space)
        centre = skin.features[:, skin.counts >= skin.quantile(skin.counts, RARE)].mean(axis=1)
        squares = cls(space, centre, covariance, np.array(1))._squares(skin.features)
        return cls(space, centre, covariance, np.array(max(np.sqrt(skin.quantile(squares, COVERED)), 2)))

    def check(self, dims: int) -> None:
        require((self.centre.shape, self.covariance.shape) == ((dims,), (dims, dims)), f"it needs {dims} channels")
        require(np.linalg.eigvalsh(self.covariance).min() > 0, "covariance must be positive definite")
        require(self.limit.shape == () and self.limit > 0, "limit must be positive")

    def probability(self, features: np.ndarray) -> np.ndarray:
        return nearness(self._squares(features))

    def densities(self, features: np.ndarray) -> list[np.ndarray]:
        return [np.exp(-self._squares(features) * self.limit**2 / 2)]

    def _squares(self, features: np.ndarray) -> np.ndarray:
        whitening = (np.linalg.inv(np.linalg.cholesky(self.covariance)) / self.limit).astype(features.dtype)
        offsets = features - self.centre.astype(features.dtype)[:, None]
        return np.square(np.einsum("ij,jp->ip", whitening, offsets)).sum(axis=0)

"""Gaussian mixtures with full covariances, fitted by EM to weighted samples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MOST_BY_BIC = 12
TOLERANCE = 1e-4  # gain in mean log-likelihood that ends EM
ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    covariances: np.ndarray  # (K, D, D)

    def __post_init__(self) -> None:
        shape = self.means.shape
        if len(shape) != 2 or self.weights.shape != shape[:1] or self.covariances.shape != (*shape, shape[1]):
            raise ValueError("a mixture needs K weights, K means of D values and K covariances of D x D")
        if not len(self.weights) or (self.weights <= 0).any() or abs(self.weights.sum() - 1) > 1e-3:
            raise ValueError("a mixture's weights must be positive and add up to 1")
        if (np.linalg.eigvalsh(self.covariances) <= 0).any():
            raise ValueError("a mixture's covariances must be positive definite")

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.weights, self.means, self.covariances

    @cached_property
    def whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """(K,) c and lower triangular (K, D, D) W, where a component's term is exp(c - |W (x - mean)|^2)."""
        lower = np.linalg.cholesky(self.covariances)
        log_volume = np.log(np.diagonal(lower, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return np.log(self.weights) - log_volume, np.linalg.inv(lower) / np.sqrt(2)

    def log_terms(self, samples: np.ndarray) -> np.ndarray:
        """(K, P) logarithms of weight times density, in the dtype of the (D, P) samples."""
        terms = np.empty((len(self.weights), samples.shape[1]), samples.dtype)
        parameters = (values.astype(samples.dtype) for values in (*self.whitened, self.means))
        for term, constant, whitening, mean in zip(terms, *parameters, strict=True):
            offsets = samples - mean[:, None]
            term[:] = constant
            for axis, row in enumerate(whitening):
                term -= np.square(sum(row[at] * offsets[at] for at in range(axis + 1)))
        return terms

    def log_density(self, samples: np.ndarray) -> np.ndarray:
        """(P,) values for (D, P) samples."""
        return _normalise(self.log_terms(samples))


def _normalise(terms: np.ndarray) -> np.ndarray:
    """Turn (K, P) logarithms into shares that add up to 1, in place. Returns the logarithm of each sum."""
    largest = terms.max(axis=0)
    terms -= largest
    np.exp(np.maximum(terms, -60, out=terms), out=terms)  # the floor avoids subnormal numbers, which are slow
    total = terms.sum(axis=0)
    terms /= total
    return largest + np.log(total)


def fit_mixture(samples: np.ndarray, counts: np.ndarray, components: int, floor: np.ndarray, rounds: int = ROUNDS) -> Mixture:
    """Fit (D, P) samples that occur `counts` times, from the peaks of that histogram. `floor` adds to each variance.

    A log-density is linear in 1, x and x x', so both steps of EM are one matrix product with those terms.
    """
    shares, dims = counts / counts.sum(), len(samples)
    centre, scale = samples @ shares, np.sqrt(floor)
    scaled = (samples - centre[:, None]) / scale[:, None]
    rows, columns = np.triu_indices(dims)
    terms = np.vstack([np.ones(len(shares)), scaled, scaled[rows] * scaled[columns]])
    weighted = np.ascontiguousarray((terms * shares).T)
    claims, likelihood = _claims_of_peaks(scaled, shares, components), -np.inf
    for _ in range(rounds):
        moments = claims @ weighted
        moments = moments[moments[:, 0] > 1e-12]
        weights, moments = moments[:, 0], moments[:, 1:] / moments[:, :1]
        means, covariances = moments[:, :dims], np.empty((len(weights), dims, dims))
        covariances[:, rows, columns] = covariances[:, columns, rows] = moments[:, dims:]
        covariances += np.eye(dims) - means[:, :, None] * means[:, None]

        precisions = np.linalg.inv(covariances)
        linear = np.einsum("kij,kj->ki", precisions, means)
        constant = np.log(weights) - (np.linalg.slogdet(covariances)[1] + (linear * means).sum(axis=1)) / 2
        square = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1)
        claims = np.column_stack([constant, linear, square]) @ terms
        previous, likelihood = likelihood, float(_normalise(claims) @ shares)
        if likelihood - previous < TOLERANCE:
            break
    return Mixture(weights / weights.sum(), means * scale + centre, covariances * np.outer(scale, scale))


def fit_by_bic(samples: np.ndarray, counts: np.ndarray, floor: np.ndarray) -> Mixture:
    """The mixture with the least Bayesian information criterion."""
    free_per_component = (len(samples) + 1) * (len(samples) + 2) / 2

    def criterion(mixture: Mixture) -> float:
        penalty = len(mixture.weights) * free_per_component * np.log(counts.sum())
        return float(penalty - 2 * mixture.log_density(samples) @ counts)

    return min((fit_mixture(samples, counts, size, floor) for size in range(1, MOST_BY_BIC + 1)), key=criterion)


def _claims_of_peaks(samples: np.ndarray, shares: np.ndarray, components: int) -> np.ndarray:
    """(K, P) nearest-peak memberships. Each peak is the sample both most common and far from the others."""
    nearest, squares = np.zeros(len(shares), int), np.full(len(shares), np.inf)
    for component in range(components):
        peak = np.argmax(shares * squares if component else shares)
        to_peak = np.square(samples - samples[:, peak, None]).sum(axis=0)
        nearest[to_peak < squares] = component
        np.minimum(squares, to_peak, out=squares)
    return (nearest == np.arange(components)[:, None]).astype(np.float64)

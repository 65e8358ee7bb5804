"""Gaussian mixtures with full covariances, fitted by EM to weighted samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.errors import InputError


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    covariances: np.ndarray  # (K, D, D)

    def __post_init__(self) -> None:
        for name in ("weights", "means", "covariances"):
            values = np.array(getattr(self, name), np.float64)
            if not np.isfinite(values).all():
                raise InputError(f"a mixture's {name} must be finite")
            values.flags.writeable = False  # tables baked from a model must stay true
            object.__setattr__(self, name, values)
        shape = self.means.shape
        if len(shape) != 2 or self.weights.shape != shape[:1] or self.covariances.shape != (*shape, shape[1]):
            raise InputError("a mixture needs K weights, K means of D values and K covariances of D x D")
        if not len(self.weights) or (self.weights <= 0).any() or abs(self.weights.sum() - 1) > 1e-3:
            raise InputError("a mixture's weights must be positive and add up to 1")
        if (np.linalg.eigvalsh(self.covariances) <= 0).any():
            raise InputError("a mixture's covariances must be positive definite")

    def whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """(K,) c and lower triangular (K, D, D) W, where a component's term is exp(c - |W (x - mean)|^2)."""
        lower = np.linalg.cholesky(self.covariances)
        log_volume = np.log(np.diagonal(lower, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return np.log(self.weights) - log_volume, np.linalg.inv(lower) / np.sqrt(2)

    def log_terms(self, samples: np.ndarray) -> np.ndarray:
        """(K, P) logarithms of weight times density, in the dtype of the (D, P) samples."""
        terms = np.empty((len(self.weights), samples.shape[1]), samples.dtype)
        parameters = (values.astype(samples.dtype) for values in (*self.whitened(), self.means))
        for term, constant, whitening, mean in zip(terms, *parameters, strict=True):
            offsets = samples - mean[:, None]
            term[:] = constant
            for axis, row in enumerate(whitening):
                term -= np.square(sum(row[at] * offsets[at] for at in range(axis + 1)))
        return terms

    def log_density(self, samples: np.ndarray) -> np.ndarray:
        """(P,) values for (D, P) samples."""
        return _log_sum(self.log_terms(samples))


def _log_sum(terms: np.ndarray) -> np.ndarray:
    largest = terms.max(axis=0)
    # The floor keeps exp away from subnormal numbers, which are slow.
    return largest + np.log(np.exp(np.maximum(terms - largest, -60)).sum(axis=0))


def fit_mixture(
    samples: np.ndarray, counts: np.ndarray, components: int, *, variance_floor: float = 1.0, rounds: int = 500
) -> Mixture:
    """Fit (D, P) samples that occur `counts` times, starting from the peaks of that histogram."""
    samples, shares = samples.astype(np.float64), counts / counts.sum()
    claims = _claims_of_peaks(samples, shares, components)
    likelihood = -np.inf
    for _ in range(rounds):
        mixture = _maximise(samples, claims * shares, variance_floor)
        terms = mixture.log_terms(samples)
        density = _log_sum(terms)
        claims = np.exp(terms - density)
        previous, likelihood = likelihood, float(density @ shares)
        if likelihood - previous < 1e-6:
            break
    return mixture


def _claims_of_peaks(samples: np.ndarray, shares: np.ndarray, components: int) -> np.ndarray:
    """(K, P) nearest-peak memberships. Each peak is the sample both most common and far from the others."""
    squares: list[np.ndarray] = []
    for _ in range(components):
        peak = np.argmax(shares * np.min(squares, axis=0) if squares else shares)
        squares.append(np.square(samples - samples[:, peak, None]).sum(axis=0))
    return np.argmin(squares, axis=0) == np.arange(components)[:, None]


def _maximise(samples: np.ndarray, masses: np.ndarray, variance_floor: float) -> Mixture:
    masses = masses[masses.sum(axis=1) > 1e-12]
    weights = masses.sum(axis=1)
    means = masses @ samples.T / weights[:, None]
    offsets = samples - means[:, :, None]
    covariances = (offsets * masses[:, None]) @ offsets.transpose(0, 2, 1) / weights[:, None, None]
    return Mixture(weights / weights.sum(), means, covariances + variance_floor * np.eye(len(samples)))

"""Gaussian mixtures with full covariances, fitted by EM to weighted samples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import plain
from engine.core.jit import kernel

FAINTEST = np.float32(-60)  # a floor on logarithms that keeps exp from subnormal numbers, which are slow
LOG2_E, LN_2 = np.float32(1 / np.log(2)), np.float32(np.log(2))
SERIES = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
BLOCK = 256  # samples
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

    @cached_property
    def rows(self) -> np.ndarray:
        """(K, 10) float32: each mean, the rows of its W and its c, padded in front to three dimensions."""
        (constants, whitening), unused = self.whitened, (3 - self.means.shape[1], 0)
        triangles = np.pad(whitening, ((0, 0), unused, unused))[:, *np.tril_indices(3)]
        return np.column_stack([np.pad(self.means, ((0, 0), unused)), triangles, constants]).astype(
            np.float32, order="C"
        )

    def responsibilities(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (D, P) samples, D <= 3: each component's (K, P) term over the greatest, and that one's logarithm."""
        terms, largest = _relative_terms(plain(samples, np.float32), self.rows)
        return np.exp(terms, out=terms), largest

    def log_density(self, samples: np.ndarray) -> np.ndarray:
        """(P,) float32 values."""
        total, largest = _sum_terms(plain(samples, np.float32), self.rows)
        return np.add(largest, np.log(total, out=total), out=total)


@kernel
def _relative_terms(samples: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dims, count = len(samples), len(samples[0])
    x, y, z = samples[max(dims - 3, 0)], samples[max(dims - 2, 0)], samples[dims - 1]
    terms, largest = np.empty((len(rows), count), np.float32), np.full(count, -np.inf, np.float32)
    for component in range(len(rows)):
        mx, my, mz, xx, yx, yy, zx, zy, zz, constant = rows[component]
        out = terms[component]
        for at in range(count):
            dx, dy, dz = x[at] - mx, y[at] - my, z[at] - mz
            first, second, third = xx * dx, yx * dx + yy * dy, zx * dx + zy * dy + zz * dz
            out[at] = term = constant - first * first - second * second - third * third
            largest[at] = term if term > largest[at] else largest[at]
    for component in range(len(rows)):
        out = terms[component]
        for at in range(count):
            gap = out[at] - largest[at]
            out[at] = gap if gap > FAINTEST else FAINTEST
    return terms, largest


@kernel
def _sum_terms(samples: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each sample's terms over the greatest, and that one's logarithm. Blocks stay in the cache."""
    count = samples.shape[1]
    totals, largest = np.zeros(count, np.float32), np.empty(count, np.float32)
    block, powers = np.zeros((len(samples), BLOCK), np.float32), np.empty(BLOCK, np.int32)
    scales = powers.view(np.float32)
    for start in range(0, count, BLOCK):
        size, total = min(BLOCK, count - start), totals[start:]
        for axis in range(len(samples)):
            values = samples[axis, start:]
            for at in range(size):
                block[axis, at] = values[at]
        terms, greatest = _relative_terms(block, rows)
        for component in range(len(rows)):
            term = terms[component]
            for at in range(BLOCK):  # unlike a call of exp, this vectorises: 2^n e^r, with |r| < 0.35
                whole = np.floor(term[at] * LOG2_E + np.float32(0.5))
                rest, series = term[at] - whole * LN_2, np.float32(0)
                for coefficient in SERIES:
                    series = series * rest + coefficient
                powers[at], term[at] = (np.int32(whole) + 127) << 23, series
            for at in range(size):
                total[at] += term[at] * scales[at]
        for at in range(size):
            largest[np.uint64(start + at)] = greatest[at]
    return totals, largest


def _normalise(terms: np.ndarray) -> np.ndarray:
    """Turn (K, P) logarithms into shares that add up to 1, in place. Returns the logarithm of each sum."""
    largest = terms.max(axis=0)
    terms -= largest
    np.exp(np.maximum(terms, FAINTEST, out=terms), out=terms)
    total = terms.sum(axis=0)
    terms /= total
    return largest + np.log(total)


def fit_mixture(
    samples: np.ndarray, counts: np.ndarray, components: int, floor: np.ndarray, rounds: int = ROUNDS
) -> Mixture:
    """Fit (D, P) samples that occur `counts` times, from the peaks of that histogram. `floor` adds to each variance.

    A log-density is linear in 1, x and x x', so both steps of EM are one matrix product with those terms.
    """
    shares, dims = counts / counts.sum(), len(samples)
    centre, scale = samples @ shares, np.sqrt(floor)
    scaled = (samples - centre[:, None]) / scale[:, None]
    rows, columns = np.triu_indices(dims)
    terms = np.vstack([np.ones(len(shares)), scaled, scaled[rows] * scaled[columns]])
    weighted = np.ascontiguousarray((terms * shares).T)
    responsibilities, likelihood = _memberships_of_peaks(scaled, shares, components), -np.inf
    for _ in range(rounds):
        moments = responsibilities @ weighted
        moments = moments[moments[:, 0] > 1e-12]
        weights, moments = moments[:, 0], moments[:, 1:] / moments[:, :1]
        means, covariances = moments[:, :dims], np.empty((len(weights), dims, dims))
        covariances[:, rows, columns] = covariances[:, columns, rows] = moments[:, dims:]
        covariances += np.eye(dims) - means[:, :, None] * means[:, None]

        precisions = np.linalg.inv(covariances)
        linear = np.einsum("kij,kj->ki", precisions, means)
        constant = np.log(weights) - (np.linalg.slogdet(covariances)[1] + (linear * means).sum(axis=1)) / 2
        square = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1)
        responsibilities = np.column_stack([constant, linear, square]) @ terms
        previous, likelihood = likelihood, float(_normalise(responsibilities) @ shares)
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


def _memberships_of_peaks(samples: np.ndarray, shares: np.ndarray, components: int) -> np.ndarray:
    """(K, P) nearest-peak memberships. Each peak is the sample both most common and far from the others."""
    nearest, squares = np.zeros(len(shares), int), np.full(len(shares), np.inf)
    for component in range(components):
        peak = np.argmax(shares * squares if component else shares)
        to_peak = np.square(samples - samples[:, peak, None]).sum(axis=0)
        nearest[to_peak < squares] = component
        np.minimum(squares, to_peak, out=squares)
    return (nearest == np.arange(components)[:, None]).astype(np.float64)

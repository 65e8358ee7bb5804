"""A small perceptron on one pixel (Krips, Velten and Kummert): tanh inside, a logistic output."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from engine.core.arrays import logistic
from engine.skin.classifiers.base import EVEN_PRIOR, Classifier, require
from engine.skin.examples import Examples
from engine.skin.recipe import Recipe
from engine.skin.spaces import ColorSpace

LAYERS = (3, 4)
DRAWN = 3000  # training pixels, spread evenly over the examples
STEPS = 60
DECAY = 1e-3  # on the squared weights, so that the output does not harden into a step
INPUT_GAIN = 6


@dataclass(frozen=True, eq=False)
class PixelNetwork(Classifier):
    layers: np.ndarray  # sizes, from the input to the one output
    weights: np.ndarray  # for each layer, a row for each unit: its inputs' weights and then its bias

    @classmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self:
        sizes = [len(space.channels), *(recipe.layers or LAYERS), 1]
        skin = min(max(round(DRAWN * (recipe.prior or EVEN_PRIOR)), 1), DRAWN - 1)
        drawn = examples.skin.binned(space).draw(skin), examples.background.binned(space).draw(DRAWN - skin)
        inputs, targets = _inputs(space, np.hstack(drawn)), np.arange(DRAWN) < skin
        start = np.random.default_rng(0).normal(0, 0.5, sum((a + 1) * b for a, b in pairwise(sizes)))
        return cls(space, np.array(sizes), _levenberg_marquardt(start, sizes, inputs, targets))

    def check(self, dims: int) -> None:
        sizes = self.layers
        whole = sizes.ndim == 1 and len(sizes) > 1 and (sizes >= 1).all() and not (sizes % 1).any()
        require(whole and (sizes[0], sizes[-1]) == (dims, 1), f"layers must run from {dims} inputs to one output")
        require(self.weights.shape == ((sizes[:-1] + 1) @ sizes[1:],), "the number of weights must fit the layers")

    def probability(self, features: np.ndarray) -> np.ndarray:
        matrices = _matrices(self.weights.astype(np.float32), self.layers.astype(int).tolist())
        return _forward(matrices, _inputs(self.space, features))[-1][0]


def _inputs(space: ColorSpace, features: np.ndarray) -> np.ndarray:
    return (space.unit(features) - 0.5) * INPUT_GAIN


def _matrices(weights: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    ends = np.cumsum([(a + 1) * b for a, b in pairwise(sizes)])
    return [part.reshape(units, -1) for part, units in zip(np.split(weights, ends[:-1]), sizes[1:], strict=True)]


def _forward(matrices: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs, and each layer's (units, P) outputs."""
    outputs = [inputs]
    for matrix in matrices:
        summed = matrix[:, :-1] @ outputs[-1] + matrix[:, -1:]
        outputs.append(logistic(summed) if matrix is matrices[-1] else np.tanh(summed))
    return outputs


def _jacobian(matrices: list[np.ndarray], outputs: list[np.ndarray]) -> np.ndarray:
    """(W, P) derivatives of the output by each weight."""
    slope, blocks = outputs[-1] * (1 - outputs[-1]), []
    for matrix, below in zip(matrices[::-1], outputs[-2::-1], strict=True):
        blocks.append((slope[:, None] * np.vstack([below, np.ones(below.shape[1])])).reshape(matrix.size, -1))
        slope = matrix[:, :-1].T @ slope * (1 - below**2)
    return np.vstack(blocks[::-1])


def _levenberg_marquardt(weights: np.ndarray, sizes: list[int], inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """SciPy's solver gives the same kind of fit, but its QR steps take many times as long."""

    def evaluate(weights: np.ndarray) -> tuple[float, list[np.ndarray]]:
        outputs = _forward(_matrices(weights, sizes), inputs)
        return np.square(outputs[-1][0] - targets).sum() + DECAY * weights @ weights, outputs

    damping, (loss, outputs) = 10.0, evaluate(weights)
    for _ in range(STEPS):
        jacobian = _jacobian(_matrices(weights, sizes), outputs)
        curvature, gradient = jacobian @ jacobian.T, jacobian @ (outputs[-1][0] - targets) + DECAY * weights
        while damping < 1e8:
            tried = weights - np.linalg.solve(curvature + (damping + DECAY) * np.eye(len(weights)), gradient)
            tried_loss, tried_outputs = evaluate(tried)
            if tried_loss < loss:
                weights, loss, outputs, damping = tried, tried_loss, tried_outputs, damping / 3
                break
            damping *= 4
    return weights

"""What every kind of colour model does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.skin.examples import Examples
from engine.skin.recipe import Recipe
from engine.skin.spaces import ColorSpace

THRESHOLD = 0.55  # the core paper's; a model of skin alone scores exactly this on its boundary
COVERED = 0.95  # share of the training skin inside a fitted boundary
EVEN_PRIOR = 0.5


@dataclass(frozen=True, eq=False)
class Classifier(ABC):
    """Its fields, after `space`, are arrays, and are all that is stored."""

    space: ColorSpace

    def __post_init__(self) -> None:
        for name, values in self.parameters().items():
            values = np.array(values, np.float64)
            if not np.isfinite(values).all():
                raise ValueError(f"{name} must be finite numbers")
            values.flags.writeable = False  # tables baked from a model must stay true
            object.__setattr__(self, name, values)
        self.check(len(self.space.channels))

    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "space"}

    @classmethod
    @abstractmethod
    def fit(cls, examples: Examples, space: ColorSpace, recipe: Recipe) -> Self: ...

    @abstractmethod
    def check(self, dims: int) -> None:
        """Raise a ValueError if the parameters cannot be right."""

    @abstractmethod
    def probability(self, features: np.ndarray) -> np.ndarray:
        """(P,) values from 0 to 1, for (D, P) float32 channels."""

    def densities(self, features: np.ndarray) -> list[np.ndarray]:
        """The (P,) fitted densities of skin and of background, for the kinds that have them."""
        return []


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(what)


def nearness(squared_distance: np.ndarray) -> np.ndarray:
    """A graded score for a shape whose boundary is at distance 1, so that it too has a ROC curve."""
    return 1 / (1 + np.square(np.minimum(squared_distance, 1e12)) * ((1 - THRESHOLD) / THRESHOLD))

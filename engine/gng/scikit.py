"""The habits of a scikit-learn estimator, for a dataclass, with no need of scikit-learn."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from engine.core.components import connected_components
from engine.errors import InputError


class Quantiser(ABC):
    nodes_: np.ndarray
    edges_: np.ndarray

    @abstractmethod
    def fit(self, X: np.ndarray, y: object = None) -> Self: ...

    @abstractmethod
    def predict(self, X: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _rows(self, X: np.ndarray) -> np.ndarray:
        """Checked against the nodes."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def set_params(self, **settings: Any) -> Self:
        if unknown := settings.keys() - self.get_params().keys():
            raise InputError(f"There is no setting {min(unknown)}. There are: {', '.join(self.get_params())}.")
        vars(self).update(settings)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(P, N) distance of each row from each node."""
        return np.asarray(cdist(self._rows(X), self.nodes_))

    def score(self, X: np.ndarray, y: object = None) -> float:
        """Minus the summed squared distance to the nearest node, as for k-means."""
        return -float(np.square(self._rows(X) - self.nodes_[self.predict(X)]).sum())

    def fit_transform(self, X: np.ndarray, y: object = None, **options: Any) -> np.ndarray:
        return self.fit(X, **options).transform(X)

    def fit_predict(self, X: np.ndarray, y: object = None, **options: Any) -> np.ndarray:
        return self.fit(X, **options).predict(X)

    @property
    def component_labels_(self) -> np.ndarray:
        """(N,) the connected part of the graph that each node is in, numbered from 0."""
        return connected_components(self.edges_.astype(np.int32), len(self.nodes_))[0]

    @property
    def n_components_(self) -> int:
        return int(self.component_labels_.max()) + 1

    def predict_component(self, X: np.ndarray) -> np.ndarray:
        """(P,) the part of each row's nearest node: clusters of any shape."""
        nearest = self.predict(X)
        return np.asarray(self.component_labels_[nearest])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array([f"node{number}" for number in range(len(self.nodes_))], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags("clusterer", TargetTags(required=False), TransformerTags())

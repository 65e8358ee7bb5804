"""The growing neural gas on its own, for any point cloud or feature matrix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from engine.backends import select_backend
from engine.backends.protocol import Signals
from engine.core.archives import opened_archive, save_archive
from engine.core.checks import MAX_NODES, check_integer, check_number
from engine.core.files import StrPath
from engine.errors import InputError
from engine.gng.batch import FACING_APART, BatchGas
from engine.gng.features import SearchCoordinates, as_matrix, near_order, without_strays
from engine.gng.online import OnlineGas, Rule
from engine.gng.scikit import Quantiser
from engine.gng.topology import topographic_product

KIND, VERSION = "growing neural gas", 1
STAGE_GROWTH = 1.15  # between checks of a stopping rule
FEWEST_FOR_TOPOLOGY = 20  # nodes; a smaller graph scores near 0 whatever its shape
REMEMBERED_PER_NODE = 8  # signals; a smaller batch is topped up from earlier ones
NORMAL_WEIGHT = 3.0  # a unit normal's length, in RMS errors of the nodes


@dataclass(eq=False)
class GrowingNeuralGas(Quantiser):
    """Learns `nodes_` (N, D) and `edges_` (E, 2) from (P, D) rows. docs/gng.md explains each setting."""

    max_nodes: int = 100
    random_state: int | np.random.Generator | None = None
    mode: str = "batch"  # or online: Fritzke's rule, one signal at a time
    max_error: float | None = None  # stop growing at this RMS distance to the nearest node
    max_topographic_product: float | None = None  # stop growing once its magnitude is this small
    backend: str = "auto"
    winner_rate: float = Rule.winner_rate  # this and the rest apply to the online mode
    neighbor_rate: float = Rule.neighbor_rate
    insert_every: int = Rule.insert_every
    max_age: int = Rule.max_age
    split_decay: float = Rule.split_decay
    error_decay: float = Rule.error_decay
    threads: int | None = None  # None is one a core, up to four

    def fit(self, X: np.ndarray, y: object = None, *, normals: np.ndarray | None = None) -> Self:
        """Grow a new network. With (P, D) `normals`, surfaces that face apart are not joined."""
        X = as_matrix("X", X)
        if normals is not None:
            normals = as_matrix("normals", normals, X.shape[1])
            if len(normals) != len(X) or self.mode != "batch":
                raise InputError("normals need the batch mode, and one row for each row of X.")
        self._start(X)
        self._learn(X, afresh=True)
        if normals is not None:
            self._part_sides(X, normals)
            self.labels_ = self.predict(X)
        return self

    def partial_fit(self, X: np.ndarray, y: object = None) -> Self:
        """Adapt to more rows without starting again. Nodes go where the recent rows are."""
        afresh = not hasattr(self, "nodes_")
        X = as_matrix("X", X, None if afresh else self.n_features_in_)
        if afresh:
            self._start(X)
        if self.mode == "online":
            self._online.learn(without_strays(X), self._budget)
            self._publish(self._signals_of(X)[0])
        else:
            wanting = max(REMEMBERED_PER_NODE * self.max_nodes - len(X), 0)
            X = np.concatenate([self._recent[max(len(self._recent) - wanting, 0) :], X])
            self._learn(X, afresh)
        vars(self).pop("labels_", None)  # they describe only the rows of `fit`
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(P,) index of each row's nearest node."""
        X = self._rows(X)
        signals, order = self._signals_of(X)
        signals.assign(self._batch.nodes)
        return _in_order(signals.nearest(), order)

    def topographic_product(self) -> float:
        return topographic_product(self.nodes_, self.edges_)

    def save(self, path: StrPath) -> None:
        """Save the full state, so that a loaded copy goes on learning exactly as this one would."""
        self._check_fitted()
        settings = self.get_params()
        settings["random_state"] = self.random_state if isinstance(self.random_state, int | np.integer) else None
        about = {
            "settings": settings,
            "error": self.error_,
            "budget": self._budget,
            "rng": self._rng.bit_generator.state,
        }
        arrays = {"nodes": self.nodes_, "edges": self.edges_, "recent": self._recent, **vars(self._coordinates)}
        arrays |= {"inner_nodes": self._batch.nodes, **(self._online.state() if self.mode == "online" else {})}
        save_archive(path, KIND, VERSION, about, arrays)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        with opened_archive(path, KIND, VERSION) as (about, arrays):
            gas = cls(**about["settings"] | {"backend": "auto"})  # the saved backend may be missing here
            gas._start(as_matrix("nodes", arrays["nodes"]))
            gas.nodes_, gas.edges_, gas._recent = arrays["nodes"], arrays["edges"], arrays["recent"]
            gas.error_, gas._budget = about["error"], about["budget"]
            gas._coordinates = SearchCoordinates(arrays["centre"], float(arrays["scale"]), arrays["axes"])
            if arrays["inner_nodes"].shape != (len(gas.nodes_), gas._coordinates.dims) or not gas.edges_.max(
                initial=0
            ) < len(gas.nodes_):
                raise ValueError
            if about["rng"]["bit_generator"] == gas._rng.bit_generator.state["bit_generator"]:
                gas._rng.bit_generator.state = about["rng"]
            gas._batch.restore(arrays["inner_nodes"])
            if gas.mode == "online":
                gas._online.restore(arrays)
        return gas

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_backend"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if hasattr(self, "nodes_"):
            self._backend = select_backend(self.backend, self.threads)

    def _check_fitted(self) -> None:
        if not hasattr(self, "nodes_"):
            raise InputError("This GrowingNeuralGas has no nodes yet. Call fit first.")

    def _rows(self, X: np.ndarray) -> np.ndarray:
        self._check_fitted()
        return as_matrix("X", X, self.n_features_in_)

    def _start(self, X: np.ndarray) -> None:
        check_integer("max_nodes", self.max_nodes, 2 if self.mode == "online" else 1, MAX_NODES)
        if self.mode not in ("batch", "online"):
            raise InputError(f"mode must be batch or online, not {self.mode!r}.")
        for name in ("max_error", "max_topographic_product"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)
        if self.threads is not None:
            check_integer("threads", self.threads, 1)
        self._backend = select_backend(self.backend, self.threads)
        seed: Any = self.random_state
        self._rng = np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
        self._coordinates = SearchCoordinates.around(X)
        self._batch = BatchGas(self._coordinates.dims, self._rng)
        self._recent, self._budget = X[:0].copy(), self.max_nodes
        self.n_features_in_ = X.shape[1]
        if self.mode == "online":
            rule = Rule(*(getattr(self, field.name) for field in fields(Rule)))
            self._online = OnlineGas(self._rng.choice(without_strays(X), 2, replace=len(X) < 2), self.max_nodes, rule)

    def _stages(self) -> Iterator[int]:
        """The node counts to grow through, until a stopping rule is met."""
        ruled = self.max_error is not None or self.max_topographic_product is not None
        budget = max(len(self._batch.nodes), 2) if ruled else self.max_nodes
        while budget < self.max_nodes:
            yield budget
            if self._is_good_enough():
                return
            budget = int(budget * STAGE_GROWTH) + 1
        yield self.max_nodes

    def _is_good_enough(self) -> bool:
        if self.error_ <= (self.max_error or 0):
            return True
        if self.max_topographic_product is None or len(self.nodes_) < FEWEST_FOR_TOPOLOGY:
            return False
        return abs(self.topographic_product()) <= self.max_topographic_product

    def _learn(self, X: np.ndarray, afresh: bool) -> None:
        signals, order = self._signals_of(X)
        taught = without_strays(X) if self.mode == "online" else X  # a stray would drag node after node away
        for budget in self._stages():
            self._budget = budget
            if self.mode == "online":
                self._present(taught)
            elif afresh:
                self._batch.grow(signals, self._budget)
            elif not self._batch.follow(signals, self._budget):
                self._batch.polish(signals)
            self._publish(signals)
        self.labels_ = _in_order(signals.nearest(), order)
        self._recent = X[-REMEMBERED_PER_NODE * self.max_nodes :].copy()

    def _present(self, X: np.ndarray) -> None:
        """Draw rows at random until the nodes are there, and a tenth as many again to settle the last."""
        budget = max(min(self._budget, len(X)), 2)
        for _ in range(4):  # nodes are also lost on the way
            missing = budget - len(self._online.nodes)
            for _ in range(0, missing + budget // 10 + 1, 16):
                self._online.learn(X[self._rng.integers(len(X), size=16 * self.insert_every)], budget)
            if len(self._online.nodes) == budget:
                break

    def _signals_of(self, X: np.ndarray) -> tuple[Signals, np.ndarray]:
        """The rows as spatially sorted signals, and each one's row. Sorting first avoids permuting all coordinates."""
        order = near_order(self._coordinates.enter(X, dims=3))
        return self._backend.signals(self._coordinates.enter(X, order, workers=self._backend.workers)), order

    def _publish(self, signals: Signals) -> None:
        network = self._batch
        if self.mode == "online":
            network.nodes = self._coordinates.enter(self._online.nodes).T.copy()
        statistics = network.compete(signals)
        squares = (
            statistics.error.sum() + (statistics.weight * np.square(statistics.pull, dtype=float).sum(axis=1)).sum()
        )
        self.error_ = float(np.sqrt(squares / signals.count) * self._coordinates.scale)
        self.nodes_ = self._coordinates.leave(network.nodes)
        self.edges_ = self._online.edges if self.mode == "online" else signals.winner_pairs()

    def _part_sides(self, X: np.ndarray, normals: np.ndarray) -> None:
        """Learn again with the normals as further coordinates, so that each side of a thin part has its nodes."""
        points, dims = self._coordinates.enter(X), self._coordinates.dims
        units = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        weight = NORMAL_WEIGHT * self.error_ / self._coordinates.scale
        lifted = np.vstack([points, weight * units.T], dtype=np.float32)
        signals = self._backend.signals(lifted.take(near_order(lifted), axis=1))
        sided = BatchGas(dims + X.shape[1], self._rng)
        sided.grow(signals, self._budget)
        sided.compete(signals)
        edges = signals.winner_pairs()
        sided.nodes, directions = sided.nodes[:, :dims].copy(), sided.nodes[:, dims:]
        self._batch = sided
        self._publish(self._signals_of(X)[0])
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-30)
        self.edges_ = edges[np.prod(directions[edges], axis=1).sum(axis=1) > FACING_APART]


def _in_order(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    restored = np.empty(len(order), np.int64)
    restored[order] = labels
    return restored

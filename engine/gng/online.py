"""Fritzke's growing neural gas (1995), which learns from one signal at a time."""

from dataclasses import astuple, dataclass

import numpy as np

from engine.core.arrays import plain
from engine.core.checks import check_integer, check_number
from engine.core.jit import inlined, kernel

NODES, SEEN = range(2)
OTHER, AGE = range(2)


@dataclass(frozen=True)
class Rule:
    """The defaults are those of Fiser et al. (2013)."""

    winner_rate: float = 0.05
    neighbor_rate: float = 0.0006
    insert_every: int = 200  # signals
    max_age: int = 200
    split_decay: float = 0.95  # scales the errors on either side of a new node
    error_decay: float = 0.9995  # scales all errors after each signal

    def __post_init__(self) -> None:
        check_integer("insert_every", self.insert_every, 1)
        check_integer("max_age", self.max_age, 1)
        for name in ("winner_rate", "neighbor_rate", "split_decay", "error_decay"):
            check_number(name, getattr(self, name), -1e-12, 1 + 1e-12)


class OnlineGas:
    def __init__(self, nodes: np.ndarray, capacity: int, rule: Rule) -> None:
        self._rule = tuple(float(value) for value in astuple(rule))
        self._positions = np.zeros((nodes.shape[1], capacity))
        self._positions[:, : len(nodes)] = nodes.T
        self._errors, self._degrees = np.zeros(capacity), np.zeros(capacity, np.int64)
        self._links = np.zeros((capacity, 8, 2), np.int64)  # each edge is listed at both of its ends
        self._counts = np.array([len(nodes), 0])

    @property
    def nodes(self) -> np.ndarray:
        return self._positions[:, : self._counts[NODES]].T.copy()

    @property
    def edges(self) -> np.ndarray:
        starts, slots = np.nonzero(np.arange(self._links.shape[1]) < self._degrees[:, None])
        pairs = np.stack([starts, self._links[starts, slots, OTHER]], axis=1)
        return np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)

    def state(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, f"_{name}") for name in ("positions", "errors", "degrees", "links", "counts")}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        vars(self).update({f"_{name}": state[name] for name in self.state()})

    def learn(self, signals: np.ndarray, budget: int) -> None:
        """Present (P, D) signals in order, growing to `budget` nodes at most."""
        signals = plain(signals, np.float64)
        while len(signals):
            state = self._positions, self._errors, self._links, self._degrees, self._counts
            signals = signals[_learn(signals, *state, min(budget, len(self._errors)), self._rule) :]
            if len(signals):
                self._links = np.concatenate([self._links, self._links], axis=1)


@inlined
def _slot(links: np.ndarray, degrees: np.ndarray, node: int, other: int) -> int:
    """Where `node` lists `other`, or its first free place."""
    slot = 0
    while slot < degrees[node] and links[node, slot, OTHER] != other:
        slot += 1
    return slot


@kernel
def _join(links: np.ndarray, degrees: np.ndarray, a: int, b: int) -> None:
    for node, other in ((a, b), (b, a)):
        slot = _slot(links, degrees, node, other)
        links[node, slot, OTHER], links[node, slot, AGE] = other, 0
        degrees[node] = max(degrees[node], slot + 1)


@kernel
def _part(links: np.ndarray, degrees: np.ndarray, a: int, b: int) -> None:
    for node, other in ((a, b), (b, a)):
        slot = _slot(links, degrees, node, other)
        degrees[node] -= 1
        for field in (OTHER, AGE):
            links[node, slot, field] = links[node, degrees[node], field]


@kernel
def _drop_lone_nodes(
    positions: np.ndarray, errors: np.ndarray, links: np.ndarray, degrees: np.ndarray, count: int
) -> int:
    for node in range(count - 1, -1, -1):
        if degrees[node] == 0:
            count -= 1
            for axis in range(len(positions)):
                positions[axis, node] = positions[axis, count]
            for slot in range(degrees[count]):
                other = links[count, slot, OTHER]
                links[node, slot, OTHER], links[node, slot, AGE] = other, links[count, slot, AGE]
                links[other, _slot(links, degrees, other, count), OTHER] = node
            errors[node], degrees[node] = errors[count], degrees[count]
            degrees[count] = 0
    return count


@kernel
def _insert(
    positions: np.ndarray, errors: np.ndarray, links: np.ndarray, degrees: np.ndarray, new: int, decay: float
) -> None:
    worst = 0
    for node in range(new):
        if degrees[node] and (errors[node] > errors[worst] or not degrees[worst]):
            worst = node
    partner = links[worst, 0, OTHER]
    for slot in range(degrees[worst]):
        if errors[links[worst, slot, OTHER]] > errors[partner]:
            partner = links[worst, slot, OTHER]
    for axis in range(len(positions)):
        positions[axis, new] = (positions[axis, worst] + positions[axis, partner]) / 2
    _part(links, degrees, worst, partner)
    for end in (worst, partner):
        _join(links, degrees, end, new)
        errors[end] *= decay
    errors[new] = errors[worst]


@inlined
def _two_nearest(positions: np.ndarray, count: int, signal: np.ndarray, squares: np.ndarray) -> tuple[int, int]:
    for node in range(count):
        squares[node] = 0
    for axis in range(len(positions)):
        coordinate = signal[axis]
        for node in range(count):
            squares[node] += (positions[axis, node] - coordinate) ** 2
    first, second, best, runner = 0, 1, np.inf, np.inf
    for node in range(count):
        if squares[node] < runner:
            if squares[node] < best:
                first, second, best, runner = node, first, squares[node], best
            else:
                second, runner = node, squares[node]
    return first, second


@kernel
def _learn(
    signals: np.ndarray,
    positions: np.ndarray,
    errors: np.ndarray,
    links: np.ndarray,
    degrees: np.ndarray,
    counts: np.ndarray,
    budget: int,
    rule: tuple[float, ...],
) -> int:
    """Return how many signals were learnt: all, unless a node has run out of room for edges."""
    winner_rate, neighbor_rate, insert_every, max_age, split_decay, error_decay = rule
    squares = np.empty(len(errors))
    for index in range(len(signals)):
        signal = signals[index]
        first, second = _two_nearest(positions, counts[NODES], signal, squares)
        if max(degrees[first], degrees[second]) == links.shape[1]:
            return index
        errors[first] += squares[first]
        for axis in range(len(positions)):
            positions[axis, first] += winner_rate * (signal[axis] - positions[axis, first])
        for slot in range(degrees[first]):
            other = links[first, slot, OTHER]
            links[first, slot, AGE] += 1
            links[other, _slot(links, degrees, other, first), AGE] += 1
            for axis in range(len(positions)):
                positions[axis, other] += neighbor_rate * (signal[axis] - positions[axis, other])
        _join(links, degrees, first, second)
        expired = False
        for slot in range(degrees[first] - 1, -1, -1):
            if links[first, slot, AGE] > max_age:
                _part(links, degrees, first, links[first, slot, OTHER])
                expired = True
        if expired:
            counts[NODES] = _drop_lone_nodes(positions, errors, links, degrees, counts[NODES])
        counts[SEEN] += 1
        if counts[SEEN] % insert_every == 0 and counts[NODES] < budget:
            _insert(positions, errors, links, degrees, counts[NODES], split_decay)
            counts[NODES] += 1
        for node in range(counts[NODES]):
            errors[node] *= error_decay
    return len(signals)

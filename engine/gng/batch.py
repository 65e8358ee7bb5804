"""The batch growing neural gas: how nodes move, where they are inserted, and which are retired."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.backends.protocol import ERROR, OFFSETS, RIM_WEIGHT, RIVAL, UTILITY, WEIGHT, Competition, Signals
from engine.core.checks import INDEX_MASK
from engine.core.jit import kernel
from engine.errors import InputError

SIGNALS_PER_NODE = 6  # enough to steer a node while the network is still changing
DENSEST = 8  # times as close as the rest that important nodes may be; each still needs its signals
NEWCOMER = 0.5  # share of all error in the cells to split, above which a new part is still short of nodes
OVERLOOKED = 30  # times the mean error
OVERSHOOT = 1.6
LARGEST_COORDINATE = 1e16  # squared distances must fit in float32
MOST_ROUNDS = 200
FINE_ENOUGH = 2**12  # steps of the sums that a point's squared distance has, on average
FACING_APART = -0.25  # cosine between normals that are never joined; the halves of a finger are at about 0


class Schedule(NamedTuple):
    """How hard a network works to even out its error."""

    rounds: int  # at most, once all nodes are there
    retire_below: float  # a node makes way when its utility is under this share of another cell's error
    settled: float  # share of the nodes that may have changed in the last round
    ignored: float  # share of the nodes whose changes are put down to sampling, and not made


GROWING = Schedule(rounds=6, retire_below=0.6, settled=0.02, ignored=0)
TRACKING = Schedule(rounds=20, retire_below=0.16, settled=0.08, ignored=0.03)  # slacker, so that ids last


class NodeStatistics(NamedTuple):
    """Each node's result in one competition."""

    weight: np.ndarray  # (N,) of the points won
    pull: np.ndarray  # (N, D) from the node to their centre
    error: np.ndarray  # (N,) their summed squared distance from that centre
    utility: np.ndarray  # (N,) the error that losing the node would add
    rival: np.ndarray  # (N,) a neighbouring node
    farthest: np.ndarray  # (N, D)


class BatchGas:
    def __init__(self, dims: int, rng: np.random.Generator) -> None:
        self.nodes = np.zeros((1, dims), np.float32)
        self.ids = np.zeros(1, np.int64)
        self.weights = np.zeros(1)  # what each node won when it last moved
        # Scales each node's error where nodes are shared out.
        self.importance: Callable[[np.ndarray], np.ndarray] | None = None
        self._next_id = 1
        self._rng = rng
        self._phase: int | None = None  # of the next sample, once it has been drawn

    def restore(self, nodes: np.ndarray) -> None:
        self.nodes, self.ids, self._next_id = nodes.astype(np.float32), np.arange(len(nodes)), len(nodes)

    def sample(self, signals: Signals, per_node: int = SIGNALS_PER_NODE) -> Signals:
        count = self._sample_size(per_node)
        if count > 0.8 * signals.count:
            return signals
        phase, self._phase = self._next_phase(), None
        return signals.resampled(count, phase)

    def next_competition(self, per_node: int, extent: float) -> Competition:
        """What `compete` will ask of the next `sample`, if the signals have about this extent."""
        count = self._sample_size(per_node)
        offset_scale, square_scale = map(np.float32, self._scales(count, self._reach(extent)))
        return Competition(count, self._next_phase(), self.nodes.copy(), (offset_scale, square_scale))

    def _sample_size(self, per_node: int) -> int:
        return per_node * max(len(self.nodes), 32) * (DENSEST if self.importance else 1)

    def _next_phase(self) -> int:
        if self._phase is None:
            self._phase = int(self._rng.integers(256))
        return self._phase

    def _reach(self, extent: float) -> float:
        return extent + float(np.abs(self.nodes).max()) + 1e-6

    def _scales(self, count: int, reach: float) -> tuple[float, float]:
        """Sums are whole numbers, in the finest steps that hold offsets of up to `reach`."""
        headroom = 2.0**61 / (count * RIM_WEIGHT)
        return _power_of_two(headroom / reach), _power_of_two(headroom / (reach * reach * self.nodes.shape[1]))

    def compete(self, signals: Signals) -> NodeStatistics:
        reach = self._reach(signals.extent)
        if not reach < LARGEST_COORDINATE:
            raise InputError(
                "Points lie too far out to be compared. Check the camera's intrinsics, which are in pixels."
            )
        statistics, square_scale = self._statistics(signals, reach)
        is_fine = statistics.error.sum() * square_scale >= FINE_ENOUGH * signals.count
        return statistics if is_fine else self._refined(signals, statistics, reach)

    def _statistics(self, signals: Signals, reach: float) -> tuple[NodeStatistics, float]:
        offset_scale, square_scale = self._scales(signals.count, reach)
        sums = signals.compete(self.nodes, np.float32(offset_scale), np.float32(square_scale))
        return NodeStatistics._make((*_unscale(sums.totals, offset_scale, square_scale), sums.farthest)), square_scale

    def _refined(self, signals: Signals, statistics: NodeStatistics, reach: float) -> NodeStatistics:
        """Beside a far outlier, ordinary cells' errors round to nothing. They are summed again in finer steps."""
        nodes = self.nodes.astype(float)
        radii = np.linalg.norm(statistics.farthest - nodes, axis=1) * (statistics.weight > 0)
        reaches = radii + np.linalg.norm(nodes[statistics.rival] - nodes, axis=1)  # no second winner is farther
        bounds = np.concatenate([radii, reaches[radii > 0]])
        while reach := float(bounds[bounds < reach / FINE_ENOUGH].max(initial=0)):
            finer = self._statistics(signals, reach)[0]  # the sums of what lies farther overflow
            fits = radii <= reach
            statistics.pull[fits], statistics.error[fits] = finer.pull[fits], finer.error[fits]
            statistics.utility[reaches <= reach] = finer.utility[reaches <= reach]
        return statistics

    def adapt(self, signals: Signals, rate: float = 1.0) -> NodeStatistics:
        """Move each node by `rate` times its pull. Rates up to 2 overshoot, and converge sooner."""
        statistics = self.compete(signals)
        self.nodes += statistics.pull if rate == 1 else np.float32(rate) * statistics.pull
        self.weights = statistics.weight
        return statistics

    def _rebalance(self, statistics: NodeStatistics, budget: int, schedule: Schedule) -> bool:
        """Split the cells with most error, with spare nodes and then the least useful. True once settled."""
        if np.count_nonzero(statistics.weight) > budget:
            useful = np.sort(np.argsort(-statistics.utility, kind="stable")[:budget])
            self.nodes, self.ids, self.weights = self.nodes[useful], self.ids[useful], statistics.weight[useful]
            self._note_change(useful, 0)
            return False
        error, utility = statistics.error, statistics.utility
        if self.importance:
            error, utility = (values * self.importance(self.nodes) for values in (error, utility))
        alive, spare, needy, idle = _shortlist(statistics.weight, error, utility, budget, schedule.retire_below)
        needy, idle = _ranked(needy, -error[needy]), _ranked(idle, utility[idle])
        splits = _match(needy, idle, schedule.retire_below * error, utility, statistics.rival, spare, alive)
        calm = error[needy[:splits]].sum() <= NEWCOMER * error.sum()
        if calm and len(alive) == budget and max(splits, spare) <= schedule.ignored * budget:
            return True
        self.nodes, self.ids, self.weights = _split(
            self.nodes,
            self.ids,
            self._next_id,
            alive,
            needy[:splits],
            statistics.weight,
            statistics.error,
            statistics.farthest,
        )
        self._next_id += splits
        self._note_change(alive, splits)
        return splits == 0 or (calm and splits <= schedule.settled * budget and len(self.nodes) == budget)

    def _note_change(self, kept: np.ndarray, added: int) -> None:
        """For a subclass that knows more about each node. New nodes come last."""

    def rename(self, nodes: np.ndarray) -> None:
        """Give new ids to these nodes."""
        self.ids[nodes] = np.arange(self._next_id, self._next_id + len(nodes))
        self._next_id += len(nodes)

    def follow(self, signals: Signals, budget: int) -> bool:
        """Adapt to new signals, and grow if that leaves too few nodes. True if the network had to grow."""
        if len(self.nodes) > budget / 2:
            self._settle(signals, budget, TRACKING)
        grows = len(self.nodes) < 0.9 * budget
        if grows:
            self.grow(signals, budget)
        return grows

    def grow(self, signals: Signals, budget: int) -> None:
        self._settle(signals, budget, GROWING)
        error = self.polish(signals).error
        # A few points far from the rest are overlooked by the samples, or else hide the error of all others.
        if error.max() > (OVERLOOKED * error.mean() if 2 * len(error) > budget else 0):
            self._settle(signals, budget, TRACKING, per_node=signals.count)
            self.polish(signals)

    def _settle(self, signals: Signals, budget: int, schedule: Schedule, per_node: int = SIGNALS_PER_NODE) -> None:
        """Adapt and rebalance until little changes."""
        sample, sampled_for, rounds = signals, 0, 0
        for _ in range(MOST_ROUNDS):
            if len(self.nodes) > 1.2 * sampled_for:
                sample, sampled_for = self.sample(signals, per_node), len(self.nodes)
            rounds += len(self.nodes) >= budget
            if self._rebalance(self.adapt(sample), budget, schedule) or rounds >= schedule.rounds:
                break

    def polish(self, signals: Signals) -> NodeStatistics:
        """Even out the nodes, and leave each at the centre of its points."""
        for per_node in (24, 24, 256):
            self.adapt(self.sample(signals, per_node), OVERSHOOT)
        return self.adapt(signals)


def _power_of_two(limit: float) -> float:
    """Scaling by a power of two does not round."""
    return math.ldexp(1, min(math.frexp(limit)[1] - 1, 120))


@kernel
def _unscale(totals: np.ndarray, offset_scale: float, square_scale: float) -> tuple:
    count, dims = len(totals), totals.shape[1] - OFFSETS
    weight, error, utility = np.zeros(count), np.zeros(count), np.zeros(count)
    pull, rival = np.zeros((count, dims), np.float32), np.zeros(count, np.int64)
    for node in range(count):
        if totals[node, WEIGHT]:
            weight[node], rival[node] = totals[node, WEIGHT], totals[node, RIVAL]
            utility[node] = totals[node, UTILITY] / square_scale
            about_node = about_centre = totals[node, ERROR] / square_scale
            for axis in range(dims):
                offset = totals[node, OFFSETS + axis] / (offset_scale * weight[node])
                pull[node, axis] = offset
                about_centre -= weight[node] * offset * offset
            error[node] = about_centre if about_centre > 1e-6 * about_node else 0  # or it is only rounding
    return weight, pull, error, utility, rival


@kernel
def _shortlist(weight: np.ndarray, error: np.ndarray, utility: np.ndarray, budget: int, retire_below: float) -> tuple:
    """Which nodes won anything, how many are to spare, and those that may be split and retired."""
    alive = np.empty(len(weight), np.bool_)
    living, total, most, least = 0, 0.0, 0.0, np.inf
    for node in range(len(weight)):
        alive[node] = weight[node] > 0
        living, total, most = living + alive[node], total + error[node], max(most, error[node])
        least = min(least, utility[node] if alive[node] else np.inf)
    # Only cells worse than average are split, so that nodes are not spent before a new part has its share.
    floor = max(0.999 * total / living, least / retire_below if living == budget else 0.0)
    needy, idle = np.empty(len(weight) + 1, np.int64), np.empty(len(weight) + 1, np.int64)
    needs, offers = 0, 0
    for node in range(len(weight)):
        needy[needs] = idle[offers] = node
        needs += error[node] > floor
        offers += alive[node] & (utility[node] < retire_below * most)
    return alive, budget - living, needy[:needs], idle[:offers]


def _ranked(nodes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Nodes by rising score. With the node in its low bits a key is unique, so the fastest sort is stable."""
    keys = (scores.view(np.int64) & ~INDEX_MASK | nodes).view(np.float64)
    keys.sort()
    return keys.view(np.int64) & INDEX_MASK


@kernel
def _match(
    needy: np.ndarray,
    idle: np.ndarray,
    bids: np.ndarray,
    utility: np.ndarray,
    rival: np.ndarray,
    spare: int,
    alive: np.ndarray,
) -> int:
    """How many of `needy` get a new node. Nodes of `idle` that make way are struck from `alive`."""
    needed = np.zeros(len(alive), np.bool_)
    served, offer = 0, 0
    for node in needy:
        if not alive[node]:
            break
        needed[node] = True
        if served >= spare:
            # A utility holds only while the node's neighbours stay.
            while offer < len(idle) and (needed[idle[offer]] or not alive[rival[idle[offer]]]):
                offer += 1
            if offer == len(idle) or utility[idle[offer]] >= bids[node]:
                break
            alive[idle[offer]] = False
            needed[rival[idle[offer]]] = True
            offer += 1
        served += 1
    return served


@kernel
def _split(
    nodes: np.ndarray,
    ids: np.ndarray,
    next_id: int,
    alive: np.ndarray,
    parents: np.ndarray,
    weight: np.ndarray,
    error: np.ndarray,
    farthest: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The living nodes and then the new. Parent and child part along the line to the farthest point."""
    count, dims = np.count_nonzero(alive), nodes.shape[1]
    total = count + len(parents)
    grown, grown_ids, shares = np.empty((total, dims), np.float32), np.empty(total, np.int64), np.empty(total)
    for child, parent in enumerate(parents):
        length = 1e-60
        for axis in range(dims):
            length += np.float64(farthest[parent, axis] - nodes[parent, axis]) ** 2
        reach = 0.65 * np.sqrt(error[parent] / weight[parent] / length)
        for axis in range(dims):
            offset = reach * (farthest[parent, axis] - nodes[parent, axis])
            grown[count + child, axis] = nodes[parent, axis] + offset
            nodes[parent, axis] -= offset
        weight[parent] /= 2
        grown_ids[count + child], shares[count + child] = next_id + child, weight[parent]
    kept = 0
    for node in range(len(nodes)):
        if alive[node]:
            for axis in range(dims):
                grown[kept, axis] = nodes[node, axis]
            grown_ids[kept], shares[kept] = ids[node], weight[node]
            kept += 1
    return grown, grown_ids, shares

"""The filter, the chain and the matcher, each against its textbook form."""

from itertools import pairwise, permutations, product

import numpy as np
import pytest

from engine.people import kalman
from engine.people.kalman import Estimate, Reading
from engine.people.markov import IS_LEFT, probability, stepped, together
from engine.people.matching import matched


def test_the_smoother_gives_the_least_squares_path():
    rng, size, count = np.random.default_rng(0), 30.0, 9
    steps, places, shifts = rng.uniform(0.02, 0.08, count), rng.normal(0, 1, count), rng.normal(0, 1, count)
    estimates = [Estimate.first(Reading(places[0], 2.0), size)]
    for at in range(1, count):
        shift, seen = Reading(shifts[at], 1.5) if at % 4 else None, None if at % 3 else Reading(places[at], 2.0)
        estimates.append(estimates[-1].advanced(steps[at], size, shift, seen))
    for at in range(count - 2, -1, -1):
        estimates[at] = estimates[at].smoothed(estimates[at + 1], steps[at + 1], size)

    # The unknowns are the first place and every velocity.
    start, *velocity = np.eye(count + 1)
    path = start + np.cumsum([0 * start, *(steps[at] * velocity[at] for at in range(1, count))], axis=0)
    kept, speed = np.exp(-steps / kalman.PERSISTENCE), kalman.SPEED * size
    terms = [(velocity[0], 0, speed), *((path[at], places[at], 2.0) for at in range(0, count, 3))]
    terms += [(steps[at] * velocity[at], shifts[at], 1.5) for at in range(count) if at % 4]
    terms += [
        (velocity[at] - kept[at] * velocity[at - 1], 0, speed * np.sqrt(1 - kept[at] ** 2)) for at in range(1, count)
    ]
    best = np.linalg.lstsq([row / spread for row, _, spread in terms], [goal / spread for _, goal, spread in terms])[0]
    assert [estimate.place.real for estimate in estimates] == pytest.approx(path @ best)


def test_flow_that_has_slipped_gives_way_to_the_network():
    still = Estimate.first(Reading(0j, 1.0), 30).advanced(1 / 30, 30, Reading(0j, 0.1), Reading(40j, 1.0))
    assert still.place == pytest.approx(40j, abs=0.1)


def test_forward_and_backward_give_the_sum_over_all_sequences():
    evidence, switching = [1.0, -2.0, 0.5, -0.3, 2.5], [0.0, 0.1, 0.01, 0.4, 0.2]
    sequences = np.array(list(product((0, 1), repeat=5)))
    weights = np.exp(sequences @ evidence) * [
        np.prod(
            [chance if a != b else 1 - chance for (a, b), chance in zip(pairwise(each), switching[1:], strict=True)]
        )
        for each in sequences
    ]
    beliefs, news = {}, {}
    for at in range(3):
        beliefs = stepped(beliefs, switching[at], {IS_LEFT: evidence[at]})
    for at in (4, 3):
        news = stepped(together(news, {IS_LEFT: evidence[at]}), switching[at], {})
    assert probability(together(beliefs, news)[IS_LEFT]) == pytest.approx(weights @ sequences[:, 2] / weights.sum())


@pytest.mark.parametrize("seed", range(20))
def test_matching_finds_the_cheapest_pairs_within_the_gate(seed):
    costs, gate = np.random.default_rng(seed).choice([*np.linspace(0, 1, 99), np.inf], (3, 4)), 0.4
    pairs = matched(costs.tolist(), gate)
    total = sum(costs[pair] for pair in pairs.items()) + gate * (3 - len(pairs))
    assert len(set(pairs.values())) == len(pairs)
    assert total == pytest.approx(min(costs[range(3), each].clip(max=gate).sum() for each in permutations(range(4), 3)))

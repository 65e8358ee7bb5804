"""Beliefs: two-state hidden Markov models, in log-odds.

Each question about a hand has its own chain. The same step serves forward, for what earlier frames say, and backward,
for what later ones do.
"""

import math

type Odds = dict[str | int, float]  # by question; one that is missing is even

SUREST = 30.0


def stepped(odds: Odds, switching: float, evidence: Odds) -> Odds:
    """After a step in which every answer may have changed with this probability, which is at most a half."""
    after = dict(evidence)
    for question, belief in odds.items():
        likely = probability(belief)
        likely += switching * (1 - 2 * likely)
        after[question] = after.get(question, 0.0) + log_odds(likely)
    return after


def together(one: Odds, other: Odds) -> Odds:
    return one | {question: belief + one.get(question, 0.0) for question, belief in other.items()}


def chance_of_switching(rate: float, seconds: float) -> float:
    """`rate` is in switches a second."""
    return (1 - math.exp(-2 * rate * seconds)) / 2


def probability(belief: float) -> float:
    return 1 / (1 + math.exp(min(-belief, SUREST)))


def log_odds(likely: float, most: float = SUREST) -> float:
    return max(-most, min(most, math.log((likely + 1e-12) / (1 - likely + 1e-12))))

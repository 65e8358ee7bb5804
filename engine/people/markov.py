"""Beliefs: two-state hidden Markov models, in log-odds.

Each question about a hand has its own chain. The same step serves forward, for what earlier frames say, and backward,
for what later ones do.
"""

import math

type Odds = dict[str | int, float]  # log-odds by question; a missing key means 0

IS_HAND, IS_LEFT = "hand", "left"  # two questions; a person's number asks whether it is theirs
# Caps on log-odds. The side's is higher: a tracklet can slide off a hand unnoticed, but hardly onto the other one, and
# crossed arms are misread for seconds.
SUREST, SUREST_SIDE = 7.0, 60.0


def stepped(odds: Odds, switching: float, evidence: Odds) -> Odds:
    """One filter step: each state flips with probability `switching` (at most 0.5), then `evidence` is added."""
    after = dict(evidence)
    for question, belief in odds.items():
        ratio = math.exp(bounded(belief, SUREST_SIDE if question == IS_LEFT else SUREST))
        kept = math.log((ratio * (1 - switching) + switching) / (1 - switching + ratio * switching))
        after[question] = after.get(question, 0.0) + kept
    return after


def together(one: Odds, other: Odds) -> Odds:
    return one | {question: belief + one.get(question, 0.0) for question, belief in other.items()}


def probability(belief: float) -> float:
    return 1 / (1 + math.exp(min(-belief, 700)))


def log_odds(likely: float) -> float:
    return math.log((likely + 1e-9) / (1 - likely + 1e-9))


def bounded(value: float, most: float) -> float:
    return max(-most, min(most, value))

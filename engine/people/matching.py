"""Gated linear assignment."""

import numpy as np


def matched(costs: list[list[float]], gate: float) -> dict[int, int]:
    """Map rows to columns at the least total cost. Leaving a row unmatched costs `gate`."""
    if not costs or not costs[0]:
        return {}
    gains = (gate - np.array(costs)).clip(0)
    best = gains.argmax(axis=1).tolist()
    wishes = {row: column for row, column in enumerate(best) if gains[row, column]}
    if len(set(wishes.values())) == len(wishes):
        return wishes
    from scipy.optimize import linear_sum_assignment  # slow to load, and a lone picture seldom needs it

    rows, columns = linear_sum_assignment(gains, maximize=True)
    return {row: column for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if gains[row, column]}

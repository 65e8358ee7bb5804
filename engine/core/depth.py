"""What a depth reading is worth: whether there is one, and whether two neighbours lie on one surface."""

from typing import Any

import numpy as np

from engine.core.jit import inlined

NEAREST_DEPTH, FARTHEST_DEPTH = 0.001, 1000.0  # metres; a reading outside them counts as unknown
NOISE, NOISE_GROWTH = 0.008, 0.004  # metres between neighbours that noise explains; and at 1 m, growing with z^2
STEEPEST = 4.0  # slope of a surface that still counts as continuous

Continuity = tuple[Any, Any, Any]  # a, b and c of the tolerance a + b z + c z^2


def has_reading(depth: Any) -> Any:
    return (depth > np.float32(NEAREST_DEPTH)) & (depth <= np.float32(FARTHEST_DEPTH))


def continuity(spacing: float) -> Continuity:
    """For samples that are `spacing` metres apart at a depth of 1 m."""
    return NOISE, STEEPEST * spacing, NOISE_GROWTH


def tolerance(z: Any, step: Continuity) -> Any:
    """The difference between neighbours at depth z beyond which they are on different surfaces."""
    return step[0] + z * (step[1] + z * step[2])


is_known, tolerance_at = inlined(has_reading), inlined(tolerance)  # for kernels

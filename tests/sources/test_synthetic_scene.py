"""The rendered person that most tests look at."""

import numpy as np

from engine import SyntheticScene


def test_the_synthetic_scene_is_exact_noisy_and_repeatable(truth):
    assert np.percentile(truth.distance(truth.points), 99.9) < 1e-6
    assert 0.0003 < np.std((truth.frame.depth - truth.depth)[truth.mask]) < 0.003
    np.testing.assert_array_equal(next(iter(SyntheticScene())).color, truth.frame.color)
    assert (SyntheticScene().truth(10).mask != truth.mask).sum() > 3000

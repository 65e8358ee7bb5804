"""Smooth places and their derivatives."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.tracks.smoothing import fit_all


@given(st.lists(st.floats(0.01, 0.05), min_size=4, max_size=30), st.lists(st.floats(-5, 5), min_size=4, max_size=4))
def test_a_cubic_path_is_recovered_at_any_frame_times(intervals, coefficients):
    times, path = np.cumsum([0, *intervals]), np.polynomial.Polynomial(coefficients)
    fitted = fit_all(times + 1000, path(times)[:, None])[:, 2:-2, 0]
    np.testing.assert_allclose(fitted, [path.deriv(order)(times[2:-2]) for order in range(4)], atol=1e-4)

"""Motion: a Kalman filter in seconds, and its Rauch-Tung-Striebel smoother.

Velocity is a random walk that decays toward zero. Optical flow measures the velocity over the last step, and a network
measures the place. Both axes have the same variances, so a place is one complex number.
"""

import math
from typing import NamedTuple, Self

import numpy as np

SPEED, PERSISTENCE = 9.0, 0.15  # a part's usual speed in sizes a second, and its velocity's time constant in seconds
SURPRISE = 3.0  # standard deviations beyond which a network shows that flow has slipped


class Reading(NamedTuple):
    value: complex  # pixels: a place, or a shift since the last frame
    spread: float  # its standard deviation


class Estimate(NamedTuple):
    place: complex
    velocity: complex
    place_variance: float
    covariance: float
    velocity_variance: float

    @classmethod
    def first(cls, seen: Reading, size: float) -> Self:
        return cls(seen.value, 0j, seen.spread**2, 0.0, (SPEED * size) ** 2)

    @property
    def point(self) -> np.ndarray:
        return np.array([self.place.real, self.place.imag])

    @property
    def spread(self) -> float:
        return math.sqrt(self.place_variance)

    def predicted(self, seconds: float, size: float) -> "Estimate":
        place, velocity, xx, xv, vv = self
        kept = math.exp(-seconds / PERSISTENCE)
        velocity, xv, vv = kept * velocity, kept * xv, kept**2 * vv + (1 - kept**2) * (SPEED * size) ** 2
        xx += seconds * (2 * xv + seconds * vv)
        return Estimate(place + seconds * velocity, velocity, xx, xv + seconds * vv, vv)

    def given_shift(self, shift: Reading, seconds: float) -> "Estimate":
        error = shift.value / seconds - self.velocity
        return self._corrected(
            error, self.covariance, self.velocity_variance, self.velocity_variance + (shift.spread / seconds) ** 2
        )

    def given_place(self, seen: Reading) -> "Estimate":
        variance = self.place_variance + seen.spread**2
        return self._corrected(seen.value - self.place, self.place_variance, self.covariance, variance)

    def _corrected(self, error: complex, with_place: float, with_velocity: float, variance: float) -> "Estimate":
        """The Kalman update. `with_place` and `with_velocity` are the measurement's covariances with the state."""
        place, velocity, xx, xv, vv = self
        to_place, to_velocity = with_place / variance, with_velocity / variance
        return Estimate(
            place + to_place * error,
            velocity + to_velocity * error,
            xx - to_place * with_place,
            xv - to_place * with_velocity,
            vv - to_velocity * with_velocity,
        )

    def advanced(self, seconds: float, size: float, shift: Reading | None, seen: Reading | None = None) -> "Estimate":
        """Predict the next frame, then update with its flow `shift` and the network's measurement `seen`."""
        estimate = blind = self.predicted(seconds, size)
        if shift:
            estimate = blind.given_shift(shift, seconds)
        if not seen:
            return estimate
        error = abs(seen.value - estimate.place) / SURPRISE
        if error > math.hypot(estimate.spread, seen.spread):
            estimate = blind._replace(place_variance=max(blind.place_variance, (SURPRISE * error) ** 2))
        return estimate.given_place(seen)

    def smoothed(self, later: "Estimate", seconds: float, size: float) -> "Estimate":
        """One backward smoothing step, from the next frame's smoothed estimate. Variances are not smoothed."""
        ahead, kept = self.predicted(seconds, size), math.exp(-seconds / PERSISTENCE)
        place, velocity, xx, xv, vv = self
        off, faster = later.place - ahead.place, later.velocity - ahead.velocity
        scale = ahead.place_variance * ahead.velocity_variance - ahead.covariance**2
        by_place = (ahead.velocity_variance * off - ahead.covariance * faster) / scale
        by_velocity = kept * (seconds * by_place + (ahead.place_variance * faster - ahead.covariance * off) / scale)
        return Estimate(
            place + xx * by_place + xv * by_velocity, velocity + xv * by_place + vv * by_velocity, xx, xv, vv
        )


def as_place(point: np.ndarray) -> complex:
    return complex(point[0], point[1])

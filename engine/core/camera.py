"""The pinhole camera."""

from dataclasses import dataclass

import numpy as np

from engine.core.checks import check_number


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at whole numbers. x is right, y down and z forward."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        for name, above in (("fx", 0), ("fy", 0), ("cx", -np.inf), ("cy", -np.inf)):
            check_number(f"The camera's {name}", getattr(self, name), above)
            object.__setattr__(self, name, float(getattr(self, name)))

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, across: float, down: float) -> "Camera":
        """For the same view in so many times the columns and rows."""
        return Camera(self.fx * across, self.fy * down, (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5)

    def unproject(self, u: np.ndarray, v: np.ndarray, z: np.ndarray) -> np.ndarray:
        """(..., 3) points, from columns, rows and depths of one shape."""
        return np.stack([(u - self.cx) / self.fx * z, (v - self.cy) / self.fy * z, z], axis=-1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) columns and rows of (..., 3) points."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

"""The camera behind a cloud that keeps its sensor's rows and columns."""

import numpy as np

from engine.core.camera import Camera
from engine.sources.intrinsics import Intrinsics

SAMPLE, FEWEST = 5000, 50  # points
PINHOLE, LENS = 0.25, 1.0  # pixels within which 95% of the points must lie, without and with distortion


def fitted_lens(points: np.ndarray, origin: str) -> Intrinsics | None:
    """Of (H, W, 3) points in a camera's own frame. None if no camera puts them on their pixels, as with a lidar's."""
    places = np.flatnonzero(np.isfinite(points).all(axis=2) & (points[..., 2] != 0))
    if len(places) < FEWEST:
        return None
    rows, columns = np.divmod(np.random.default_rng(0).choice(places, SAMPLE), points.shape[1])
    x, y, z = points[rows, columns].astype(float).T
    for terms, tolerance in ((0, PINHOLE), (3, LENS)):
        radial = ((x * x + y * y) / (z * z))[:, None] ** np.arange(terms + 1)
        fits, misses = [], []
        for pixels, along in ((columns, x / z), (rows, y / z)):
            design = np.column_stack([np.ones(SAMPLE), along[:, None] * radial])
            fits.append(np.linalg.lstsq(design, pixels)[0])
            misses.append(design @ fits[-1] - pixels)
        (cx, fx, *bends), (cy, fy, *_) = fits
        if np.quantile(np.abs(misses), 0.95) < tolerance and min(abs(fx), abs(fy)) > 1:
            k1, k2, k3 = [*np.divide(bends, fx).tolist(), 0, 0, 0][:3]
            # A negative focal length only means that y points up, or z backward.
            camera = Camera(abs(fx), abs(fy), cx, cy)
            return Intrinsics(camera, (points.shape[1], points.shape[0]), origin, distortion=(k1, k2, 0, 0, k3))
    return None

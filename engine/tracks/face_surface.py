"""A face's landmarks in metres, on the measured surface.

The network's relief is set at the distance where most readings put it, and tilted onto those. A landmark takes its own
reading if that agrees. Any other lies on the relief, as when it is on the far cheek or behind a hand.
"""

import numpy as np

from engine.core.camera import Camera
from engine.core.depth import NOISE_GROWTH, has_reading, tolerance
from engine.people.landmarks import FacePose

AGREES = 0.015, 0.0, NOISE_GROWTH  # terms of the `tolerance` within which a reading agrees with the relief
FEWEST = 0.15  # share of the landmarks that make a surface
WIDTHS = 0.05, 0.16  # metres between the eyes' outer corners, beyond which it is no face at that distance
STIFFNESS = 0.05  # ridge penalty on the relief's tilt, for each landmark without a reading


def on_surface(
    pose: FacePose, eye_span: float, is_free: np.ndarray, depth: np.ndarray, lens: Camera
) -> np.ndarray | None:
    """(468, 3), or None if too little of the face is measured. Only landmarks that are `is_free` are read."""
    columns, rows = np.rint(pose.points).astype(int).T
    is_inside = (columns >= 0) & (columns < depth.shape[1]) & (rows >= 0) & (rows < depth.shape[0])
    readings = depth[rows * is_inside, columns * is_inside].astype(float)
    is_read = is_free & is_inside & has_reading(readings)
    readings[~is_read] = 0
    shares = 1 + pose.relief / lens.fx  # of the head's distance
    distances = readings / shares
    is_read &= (WIDTHS[0] < distances * eye_span / lens.fx) & (distances * eye_span / lens.fx < WIDTHS[1])
    if not (distance := _farthest_surface(np.sort(distances[is_read]), FEWEST * len(readings))):
        return None
    slopes = np.column_stack([np.ones(len(readings)), (pose.points - pose.middle) / eye_span])
    z = relief = distance * shares
    for _ in range(3):
        own = is_read & (abs(readings - z) < tolerance(distance, AGREES))
        normal = slopes[own].T @ slopes[own] + np.diag([1e-9, 1, 1]) * (1 + STIFFNESS * np.count_nonzero(~own))
        z = relief + slopes @ np.linalg.solve(normal, slopes[own].T @ (readings - relief)[own])
    z = np.where(is_read & (abs(readings - z) < tolerance(distance, AGREES)), readings, z)
    return lens.unproject(pose.points[:, 0], pose.points[:, 1], z)


def _farthest_surface(distances: np.ndarray, fewest: float) -> float:
    """The farthest cluster of at least `fewest` sorted distances, or 0. Occluders are nearer than the face."""
    if not len(distances):
        return 0.0
    reach = tolerance(distances[-1], AGREES)
    counts = np.searchsorted(distances, distances + reach) - np.searchsorted(distances, distances - reach)
    if counts.max() < fewest:
        return 0.0
    farthest = distances[counts >= fewest][-1]
    return float(np.median(distances[distances > farthest - 2 * reach]))

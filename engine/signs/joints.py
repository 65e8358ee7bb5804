"""A handshape by its joints: reading them, and how far apart two readings are.

A reading is the mean of both hand networks'. The full one alone would not match the lite readings in earlier books.
"""

import numpy as np
from scipy.spatial.distance import pdist

from engine.people.crops import Crop
from engine.people.landmarks import PRESENT, crop_of_hand, hand_pose
from engine.people.networks import Networks
from engine.people.weights import HAND, LITE_HAND
from engine.tracks.skeleton import HAND_BONES

SHAPE = 2, 21, 3  # of a reading: the joints in the picture with their relief, and the network's shape in metres
PALM_SPANS = np.array([(0, 5), (0, 9), (0, 13), (0, 17), (5, 17), (2, 17)])
NEAR = 0.3  # palm spans; gaps are compared as ratios down to about this, since contact tells signs apart
# Weights of the joint gaps in the picture, of those in metres, and of the bones' directions. Each is divided by the
# usual squared distance between two people's examples of one sign.
WEIGHTS = 0.25 / 3.1, 0.5 / 1.7, 0.25 / 1.55
_DIRECTIONS = 3 * len(HAND_BONES)


def read_joints(networks: Networks, color: np.ndarray, rough: np.ndarray) -> np.ndarray | None:
    """The joints of the hand near these (21, 2) pixels, averaged over both networks and the mirror image."""
    crop = crop_of_hand(rough)
    poses = [
        hand_pose(networks, color, crop, mirrored, name=name)
        for name in (HAND, LITE_HAND)
        for mirrored in (False, True)
    ]
    readings = np.array([(np.c_[pose.joints, pose.relief], pose.shape) for pose in poses if pose.presence > PRESENT])
    return readings.mean(axis=0).astype(np.float32) if len(readings) else None


def rough_joints(networks: Networks, color: np.ndarray, centre: tuple[float, float], side: float) -> np.ndarray | None:
    """The (21, 2) joints of a hand that fills this square, tried at four rotations. None if there is no hand."""
    poses = (hand_pose(networks, color, Crop(*centre, side, turns * np.pi / 2), name=LITE_HAND) for turns in range(4))
    best = max(poses, key=lambda pose: pose.presence)
    return best.joints if best.presence > PRESENT else None


def describe_joints(reading: np.ndarray) -> np.ndarray:
    """A feature vector of joint gaps, which do not depend on the viewpoint, and bone directions, which do."""
    gaps = [np.log(pdist(joints) / (_lengths(joints, PALM_SPANS).mean() + 1e-9) + NEAR) for joints in reading]
    bones = np.subtract(*reading[0][HAND_BONES.T]) / (_lengths(reading[0], HAND_BONES)[:, None] + 1e-9)
    return np.concatenate([weight**0.5 * part.ravel() for weight, part in zip(WEIGHTS, [*gaps, bones], strict=True)])


def joint_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(2, R, O) squared distances to `others` and their mirror images. Two people's examples differ by about 1."""
    across = np.s_[:, -_DIRECTIONS::3]
    plain = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T
    return np.stack([plain, plain + 4 * rows[across] @ others[across].T]).clip(0)


def _lengths(joints: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(np.subtract(*joints[pairs.T]), axis=1))

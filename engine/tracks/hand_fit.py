"""A hand's joints in metres: the network's shape, fitted to the measured surface by robust least squares.

Each joint stays near its ray through the picture, each bone keeps its length, and the flesh that the camera sees lies
on the measured surface. Where nothing is measured, or something else is, the network's shape and the bones decide.
"""

from functools import cache

import numpy as np
from scipy.linalg.lapack import dposv

from engine.core.camera import Camera
from engine.core.depth import has_reading
from engine.tracks.skeleton import HAND_BONES

LINKS = np.vstack([HAND_BONES, [(5, 9), (9, 13), (13, 17), (5, 17), (1, 5), (1, 17)]])  # the palm is stiff too
# An adult's. The proportions are the network's own on photos of flat hands.
_FINGERS = (32, 35, 28, 22), (90, 36, 22, 19), (89, 40, 25, 21), (85, 36, 24, 20), (78, 28, 18, 17)
LENGTHS = 0.001 * np.r_[np.ravel(_FINGERS), 20, 19, 21, 56, 72, 81]
RADII = 0.001 * np.r_[18, 16, 12, 10, 8, [12, 9.5, 8, 7] * 3, 11, 8.5, 7.5, 6.5]  # from each joint to the skin

# Standard deviations, in metres or as shares.
ACROSS_RAY, BONE_TILT, ON_SURFACE = 0.005, 0.03, 0.005
SIZE_SPREAD, PROPORTION_SPREAD = 0.05, 0.06  # between people: of the whole hand, and of one bone beside the rest
REMEMBERED = 60  # well measured frames over which the bones' lengths are learnt
TOLERANCES = 0.03, 0.025, 0.02, 0.015, 0.015  # metres from the surface at which a reading counts half, round by round
REACH = 0.2  # metres from the palm's depth beyond which a reading is not the hand's
STRETCH, SLACK = 1.15, 0.015  # times the way along the bones, and metres, by which two readings may be apart
FEWEST = 3  # places with a reading

_JOINTS = np.eye(21)
_ALONG = _JOINTS[LINKS[:, 1]] - _JOINTS[LINKS[:, 0]]  # from joints to links
# From joints to the places where the surface is read: balls along the bones, close enough to cover the hand.
_STEPS = [
    (bone, share) for bone in HAND_BONES for share in ((0.25, 0.5, 0.75) if bone[0] == 0 < bone[1] - 1 else (0.5,))
]
_PLACES = np.vstack([_JOINTS, *((1 - share, share) @ _JOINTS[bone] for bone, share in _STEPS)])
_PLACE_RADII = _PLACES @ RADII
_PATCH = 0.5 * np.array([(0, 0), (1, 0), (0.5, 0.87), (-0.5, 0.87), (-1, 0), (-0.5, -0.87), (0.5, -0.87)])  # radii
_TILTS = _ALONG.T @ _ALONG / BONE_TILT**2
_HUMAN = np.linalg.inv(SIZE_SPREAD**2 * np.outer(LENGTHS, LENGTHS) + np.diag(PROPORTION_SPREAD * LENGTHS) ** 2)
_EACH_FRAME = np.eye(len(LINKS)) / (2 * ACROSS_RAY**2)  # what one frame tells of the lengths


class HandFit:
    """Of one hand through a take. It learns the lengths of that hand's bones."""

    def __init__(self) -> None:
        self._lengths, self._frames = LENGTHS, 0.0

    def joints(
        self,
        pixels: np.ndarray,
        shape: np.ndarray,
        palm_depth: float,
        depth: np.ndarray,
        mask: np.ndarray,
        lens: Camera,
    ) -> np.ndarray | None:
        """(21, 3) from the network's (21, 2) pixels and (21, 3) shape. None if too little of the hand has a depth."""
        rays = lens.unproject(pixels[:, 0], pixels[:, 1], np.ones(21))
        wanted = _readings(_PLACES @ pixels, lens.fx / palm_depth, palm_depth, depth, mask) + _PLACE_RADII
        flat = _PLACES @ (rays[:, 0] + 1j * rays[:, 1]) * palm_depth
        is_read = _of_one_hand(wanted, gaps := abs(flat[:, None] - flat))
        if np.count_nonzero(is_read) < FEWEST:
            return None
        covered, covering = np.nonzero(gaps < _PLACE_RADII)
        z = shape[:, 2] + np.median((wanted - _PLACES @ shape[:, 2])[is_read])
        joints, wanted = rays * z[:, None], np.nan_to_num(wanted)

        across = np.zeros((21, 2, 21, 3))
        across[range(21), :, range(21)] = np.dstack([np.broadcast_to(np.eye(2), (21, 2, 2)), -rays[:, :2]])
        across = across.reshape(42, 63) / np.hypot(ACROSS_RAY, palm_depth / lens.fx)
        steady = across.T @ across
        steady[2::3, 2::3] += _TILTS
        stiffness = _HUMAN + self._frames * _EACH_FRAME
        pull = _HUMAN @ LENGTHS + self._frames * _EACH_FRAME @ self._lengths
        for tolerance in TOLERANCES:
            z = _PLACES @ joints[:, 2]
            is_shown = is_read.copy()
            is_shown[covered[z[covering] < z[covered] - _PLACE_RADII[covered] / 2]] = False
            trust = is_shown / (1 + ((wanted - z) / tolerance) ** 2) ** 2
            links = _ALONG @ joints
            links /= np.sqrt((links**2).sum(axis=1, keepdims=True) + 1e-12)
            stretch = (_ALONG[:, :, None] * links[:, None]).reshape(len(LINKS), 63)  # from joints to lengths
            normal, goal = steady + stretch.T @ stiffness @ stretch, stretch.T @ pull
            weighed = _PLACES.T * trust / ON_SURFACE**2
            normal[2::3, 2::3] += weighed @ _PLACES
            goal[2::3] += weighed @ wanted + _TILTS @ shape[:, 2]
            _, solution, failed = dposv(normal, goal)
            if failed or trust.sum() < 0.5:
                return None
            joints = solution.reshape(21, 3)
        self._learn(np.linalg.norm(_ALONG @ joints, axis=1), trust.mean() ** 2)
        return joints

    def _learn(self, lengths: np.ndarray, quality: float) -> None:
        """A hand that is half hidden, or cut by the picture's edge, teaches little."""
        self._lengths, self._frames = lengths, min(self._frames + quality, REMEMBERED)


@cache
def _ways() -> np.ndarray:
    """The metres along the links from each place to each other."""
    ways = np.full((len(_PLACES),) * 2, np.inf)
    for link, length in zip(LINKS, LENGTHS, strict=True):
        on_it = np.flatnonzero(_PLACES[:, link].sum(axis=1) == 1)
        ways[np.ix_(on_it, on_it)] = length * abs(_PLACES[on_it, link[0], None] - _PLACES[on_it, link[0]])
    for over in range(len(ways)):
        ways = np.minimum(ways, ways[:, over, None] + ways[over])
    return ways


def _of_one_hand(depths: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Which readings to keep. Two that the bones cannot join are at odds, and the one most at odds goes first."""
    at_odds = abs(depths[:, None] - depths) > np.sqrt(((STRETCH * _ways()) ** 2 - gaps**2).clip(0)) + SLACK
    is_kept, counts = depths == depths, at_odds.sum(axis=1)
    while counts[worst := counts.argmax()] > 0:
        is_kept[worst], counts[worst] = False, 0
        counts -= at_odds[worst]
    return is_kept


def _readings(places: np.ndarray, scale: float, palm_depth: float, depth: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The median depth of the skin around each place, or NaN. `scale` is pixels to the metre."""
    points = np.rint(places[:, None] + scale * _PLACE_RADII[:, None, None] * _PATCH).astype(int)
    inside = points.clip(0, np.subtract(depth.shape[::-1], 1))
    where = inside[..., 1], inside[..., 0]
    values = depth[where]
    counts = (inside == points).all(axis=2) & mask[where] & has_reading(values) & (abs(values - palm_depth) < REACH)
    ranked = np.sort(np.where(counts, values, np.nan))
    return ranked[np.arange(len(places)), (counts.sum(axis=1) - 1) // 2]

"""An adult's hand as bones, and as balls of flesh along them."""

import numpy as np

from engine.tracks.skeleton import HAND_BONES

LINKS = np.vstack([HAND_BONES, [(5, 9), (9, 13), (13, 17), (5, 17), (1, 5), (1, 17)]])  # the palm is stiff too
# The proportions are the network's own on photos of flat hands.
_FINGERS = (32, 35, 28, 22), (90, 36, 22, 19), (89, 40, 25, 21), (85, 36, 24, 20), (78, 28, 18, 17)
LENGTHS = 0.001 * np.r_[np.ravel(_FINGERS), 20, 19, 21, 56, 72, 81]
RADII = 0.001 * np.r_[18, 16, 12, 10, 8, [12, 9.5, 8, 7] * 3, 11, 8.5, 7.5, 6.5]  # from each joint to the skin
PALM_FLESH = 0.006  # metres more by which the palm keeps fingers off, since its muscles lie on their side of the bones

# The balls lie at the joints first, and then a share of the way along a bone, close enough to cover the hand.
_BALLS = [(joint, joint, 0.0) for joint in range(21)] + [
    (start, end, share)
    for start, end in HAND_BONES
    for share in ((0.25, 0.5, 0.75) if start == 0 < end - 1 else (0.5,))
]
BALL_ENDS, BALL_SHARES = np.array([ball[:2] for ball in _BALLS]), np.array([ball[2] for ball in _BALLS])
BALLS = np.eye(21)[BALL_ENDS[:, 0]] * (1 - BALL_SHARES[:, None]) + np.eye(21)[BALL_ENDS[:, 1]] * BALL_SHARES[:, None]
BALL_RADII = BALLS @ RADII

_is_palm = np.isin(BALL_ENDS, (0, 1, 5, 9, 13, 17)).all(axis=1)
_is_free = ~np.isin(BALL_ENDS, (0, 1, 2, 5, 9, 13, 17)).any(axis=1)
BALL_FINGERS = np.where(_is_palm, -1, (BALL_ENDS[:, 1] - 1) // 4)
# The pairs of balls that could pass through each other, and how far apart their middles stay.
PAIRS = np.argwhere(
    _is_free[:, None]
    & (BALL_FINGERS[:, None] != BALL_FINGERS)
    & (np.triu(np.ones((len(BALLS),) * 2, bool)) | ~_is_free)
)
CLEARANCES = BALL_RADII[PAIRS].sum(axis=1) + PALM_FLESH * _is_palm[PAIRS[:, 1]]

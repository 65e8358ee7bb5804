"""Known paths for the synthetic scene's hands, with holds, crossings and exits."""

import numpy as np

from engine.sources.synthetic.body import Part

# Where the left and the right palm go, in metres. Each act starts and ends at REST.
REST = (0.23, 0.05, 0.76), (-0.23, 0.05, 0.76)
ACTS = (
    [((0.12, -0.02, 0.8), REST[1]), ((-0.1, -0.1, 0.68), (-0.28, 0.1, 0.84))],  # across the face
    [(REST[0], (-0.01, -0.1, 0.86)), (REST[0], (0.0, -0.09, 0.885))],  # up to the face, to touch it
    [  # across each other, and back
        ((0.2, 0.02, 0.64), (-0.2, 0.03, 0.82)),
        ((-0.17, 0.02, 0.64), (0.17, 0.04, 0.82)),
        ((0.2, 0.0, 0.64), (-0.2, 0.06, 0.82)),
    ],
    [((0.75, 0.1, 0.76), (-0.15, 0.0, 0.7)), ((0.75, 0.0, 0.76), (-0.25, 0.1, 0.8))],  # one leaves at the side
    [((0.22, 0.6, 0.76), (-0.22, 0.6, 0.76)), ((0.15, 0.6, 0.72), (-0.3, 0.6, 0.8))],  # both drop out of view
    [((0.052, 0.06, 0.75), (-0.052, 0.06, 0.76))],  # side by side, in contact
)
SPREAD = 0.01  # metres by which a place varies
MOVES, HOLDS = (16, 28), (4, 12)  # frames


def signing_paths(frames: int, seed: int) -> dict[Part, np.ndarray]:
    """(frames, 3) palms of each hand: the acts in a random order, joined by moves of least jerk."""
    rng = np.random.default_rng(seed)
    places = [np.array(REST)] * HOLDS[1]
    while len(places) < frames:
        for act in rng.permutation(len(ACTS)):
            for goal in (*ACTS[act], REST):
                start, end = places[-1], goal + rng.uniform(-SPREAD, SPREAD, (2, 3))
                share = np.linspace(0, 1, rng.integers(*MOVES))[1:, None, None]
                places += [*(start + (end - start) * share**3 * (10 - 15 * share + 6 * share**2))]
                places += [end] * rng.integers(*HOLDS)
    left, right = np.array(places[:frames]).transpose(1, 0, 2)
    return {Part.LEFT_HAND: left, Part.RIGHT_HAND: right}

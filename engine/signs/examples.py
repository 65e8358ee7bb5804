"""Choosing a sign's examples from a video, in which the hand also rests, rises and sinks."""

from collections.abc import Iterable

import numpy as np

from engine.signs.hand import SPREAD, HandPatch
from engine.signs.matcher import distances_among

MOST = 600  # frames that are kept; a longer video is thinned evenly
RAISED = 4.0  # hand spreads, or about a hand's length, below its high places within which it still signs
ALIKE = 0.5  # the distance within which two frames show one handshape
BRISK = 8.0  # hand spreads a second at which a frame counts half


def examples_in(frames: Iterable[tuple[float, HandPatch | None]], count: int) -> list[HandPatch]:
    """Of the handshape that is held longest while the hand is raised, spread over the time that it is held."""
    seen, every = list[tuple[float, HandPatch]](), 1
    for number, frame in enumerate((time, hand) for time, hand in frames if hand):
        seen += [frame] * (number % every == 0)
        if len(seen) > MOST:
            seen, every = seen[::2], 2 * every
    seen = [frame for frame in seen if frame[1].joints is not None] or seen
    if len(seen) < 2:
        return [hand for _, hand in seen]
    times, hands = np.array([time for time, _ in seen]), [hand for _, hand in seen]
    places = np.array([hand.centre for hand in hands]) / (SPREAD * np.median([hand.scale for hand in hands]))
    speeds = np.linalg.norm(np.gradient(places, axis=0), axis=1) / np.gradient(times).clip(1e-3)
    weights = (places[:, 1] <= np.percentile(places[:, 1], 10) + RAISED) / (1 + (speeds / BRISK) ** 2)
    distances = distances_among(hands)
    closeness = np.exp(-distances / ALIKE) * weights
    typical = (weights**0.5 * closeness.sum(axis=1)).argmax()
    held = np.flatnonzero((distances[typical] < ALIKE) & (weights > 0))
    if len(held) < count:  # a moving sign has no two frames alike
        held = np.sort(np.argsort(-closeness[typical], kind="stable")[: min(count, np.count_nonzero(weights))])
    return [hands[part[closeness[typical, part].argmax()]] for part in np.array_split(held, min(count, len(held)))]

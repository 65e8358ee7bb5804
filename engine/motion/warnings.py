"""Warnings about a hand whose figures rest on too little."""

import numpy as np

from engine.motion.measures import Motion
from engine.tracks.track import OUT_OF_VIEW

ENOUGH_OF_THE_TAKE, ENOUGH_TIME = 0.5, 0.5  # a share, and seconds
MOST_UNMEASURED, MOST_INFERRED = 0.1, 0.25  # shares of the frames in which the hand was in the picture
SURE = 0.5  # the confidence above which the network has just seen it


def warnings_of(motion: Motion, frames: int) -> list[str]:
    """Each ends without a full stop. `frames` are those of the whole take."""
    track, is_measured, has_speed = motion.track, np.isfinite(motion.places[:, 0]), np.isfinite(motion.speeds)
    measured, seconds = int(is_measured.sum()), float(np.diff(motion.times)[has_speed[1:]].sum())
    in_view = sum(state != OUT_OF_VIEW for state in track.states)
    doubts = []
    if measured < ENOUGH_OF_THE_TAKE * frames:
        doubts.append(f"measured in only {measured} of {frames} frames, so its totals cover a part of the take")
    elif in_view - measured > MOST_UNMEASURED * in_view:
        doubts.append(f"hidden or without depth in {in_view - measured} frames, so its path is too short")
    if seconds < ENOUGH_TIME:
        doubts.append(f"its speeds rest on {has_speed.sum()} frames")
    elif not has_speed[np.clip(np.nanargmax(motion.speeds) + np.array([-1, 1]), 0, len(has_speed) - 1)].all():
        doubts.append("it was fastest where it was found or lost, so its true peak speed may be higher")
    if track.confidences is not None:
        inferred = np.count_nonzero(track.confidences[np.isfinite(track.pixels[:, 0])] <= SURE)
        if inferred > MOST_INFERRED * in_view:
            doubts.append(f"in {inferred} frames its place was inferred and not seen")
    if motion.leaps:
        doubts.append(f"its track leaps {motion.leaps} time{'s' * (motion.leaps > 1)}, perhaps to another hand")
    return doubts

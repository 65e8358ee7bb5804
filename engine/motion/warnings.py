"""Warnings about figures that rest on too little, or on a run that is not whole. Each ends without a full stop."""

from typing import Any

import numpy as np

from engine.motion.measures import Motion
from engine.motion.timeline import Timeline
from engine.tracks.track import OUT_OF_VIEW

ENOUGH_OF_THE_TAKE, ENOUGH_TIME = 0.5, 0.5  # a share, and seconds
MOST_UNMEASURED, MOST_INFERRED = 0.1, 0.25  # shares of the time for which the hand was in the picture
SURE = 0.5  # the confidence above which the network has just seen it
COMPLETED, INTERRUPTED, FAILED = "completed", "interrupted", "failed"


def status_of(run: dict[str, Any]) -> str:
    """A run's status from its run.json. A camera has no end, so Ctrl-C or a closed window completes its run."""
    ended = run.get("ended", COMPLETED)
    if ended in (COMPLETED, FAILED):
        return str(ended)
    return INTERRUPTED if ended == "running" or run.get("source_arguments") else COMPLETED


def warnings_of_take(run: dict[str, Any], take: Timeline) -> list[str]:
    doubts = []
    if (status := status_of(run)) != COMPLETED:
        how = "was interrupted" if status == INTERRUPTED else "failed"
        cause = f" ({str(run['error']).rstrip('.')})" if run.get("error") else ""
        doubts.append(f"the run is not whole: it {how} {take.at(take.times[-1:])}{cause}")
    if paused := take.paused():
        doubts.append(f"there are no frames {paused}, so nothing is measured there")
    return doubts + [str(warning).rstrip(".") for warning in run.get("warnings") or ()]


def warnings_of_hand(motion: Motion, take: Timeline) -> list[str]:
    track, has_speed = motion.track, np.isfinite(motion.speeds)
    is_in_view = np.array(track.states) != OUT_OF_VIEW
    measured, unmeasured = track.frames[motion.is_measured], track.frames[is_in_view & ~motion.is_measured]
    in_view, doubts = take.seconds_of(track.frames[is_in_view]), []
    if (seconds := take.seconds_of(measured)) < ENOUGH_OF_THE_TAKE * take.seconds:
        when = f", {take.during(measured)}" if len(measured) else ""
        doubts.append(
            f"measured for only {take.length(seconds)} of {take.length(take.seconds)}{when}, "
            "so its totals cover a part of the take"
        )
    elif take.seconds_of(unmeasured) > MOST_UNMEASURED * in_view:
        doubts.append(f"hidden or without depth {take.during(unmeasured)}, so its path is too short")
    if motion.durations[has_speed].sum() < ENOUGH_TIME:
        doubts.append(f"its speeds rest on {has_speed.sum()} frames")
    elif not has_speed[np.clip((peak := np.nanargmax(motion.speeds)) + np.array([-1, 1]), 0, len(has_speed) - 1)].all():
        doubts.append(
            f"it was fastest where it was found or lost, {take.at([motion.times[peak]])}, "
            "so its true peak speed may be higher"
        )
    if track.confidences is not None:
        inferred = track.frames[np.isfinite(track.pixels[:, 0]) & (track.confidences <= SURE)]
        if take.seconds_of(inferred) > MOST_INFERRED * in_view:
            doubts.append(f"its place was inferred and not seen {take.during(inferred)}")
    if leaps := len(motion.leaps):
        doubts.append(
            f"its track leaps {leaps} time{'s' * (leaps > 1)}, {take.at(motion.leaps)}, perhaps to another hand"
        )
    return doubts

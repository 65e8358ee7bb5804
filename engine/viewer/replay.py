"""Playing a stored run in the window, round and round."""

import time

from engine.output.stored_run import StoredRun
from engine.viewer.link import Viewer, ViewerFrame

UNTIMED_INTERVAL, LONGEST_INTERVAL = 1 / 30, 1.0  # seconds


def replay(run: StoredRun, viewer: Viewer) -> None:
    """Until the window is closed."""
    kept = set(run.numbers)
    while True:
        for number, color, tracks in zip(range(run.numbers[-1] + 1), run.pictures(), run.tracks(), strict=False):
            if number not in kept:
                continue
            due = time.monotonic() + _interval(run, number)
            viewer.show(ViewerFrame(number, run.mesh(number), run.mask(number), color, tracks))
            while viewer.paused or time.monotonic() < due or viewer.closed.is_set():
                if viewer.closed.wait(0.002):
                    return


def _interval(run: StoredRun, number: int) -> float:
    if len(run.numbers) == 1:
        return LONGEST_INTERVAL
    now, then = run.time(number), run.time(number + 1)
    return UNTIMED_INTERVAL if now is None or then is None else min(max(then - now, 0.001), LONGEST_INTERVAL)

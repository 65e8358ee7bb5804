"""The share of a frame on one thread that holds the GIL: python bench/gil_share.py VIDEO...

Another thread wakes every few milliseconds without the GIL, and notes whether it then has to wait for it.
"""

import ctypes
import time
from collections import deque
from pathlib import Path
from threading import Event, Thread

import cv2
import numba
import numpy as np
import typer

from engine import Config, Engine, open_source
from report import show, verdict

NAP, WAITED, GOAL = 3000, 25_000, 0.25  # microseconds, nanoseconds and a share
libc = ctypes.CDLL(None)
usleep, clock_gettime, MONOTONIC = libc.usleep, libc.clock_gettime, time.CLOCK_MONOTONIC
usleep.argtypes, clock_gettime.argtypes = [ctypes.c_uint], [ctypes.c_int, ctypes.c_void_p]


@numba.njit(nogil=True)
def nap(clock):
    usleep(NAP)
    clock_gettime(MONOTONIC, clock.ctypes.data)
    return clock[0] * 10**9 + clock[1]


def share_during(work):
    waits, clock, done = [], np.zeros(2, np.int64), Event()

    def probe():
        while not done.is_set():
            woke = nap(clock)
            waits.append(time.monotonic_ns() - woke > WAITED)

    nap(clock)
    (thread := Thread(target=probe)).start()
    work()
    done.set()
    thread.join()
    return float(np.mean(waits))


def main(videos: list[Path]):
    cv2.setNumThreads(1)
    clips, rows = [list(open_source(video)) for video in videos], [("idle", share_during(lambda: time.sleep(2)), "")]
    for name, settings in {"defaults": {}, "joints": {"joints": True}}.items():
        Engine(config := Config(threads=1, **settings)).warm_up()
        share = share_during(lambda config=config: [deque(Engine(config).results(frames), 0) for frames in clips])
        rows.append((name, share, verdict(share < GOAL)))
    show("Share of the time that holds the GIL", ("", "share", "under a quarter"), rows)


if __name__ == "__main__":
    typer.run(main)

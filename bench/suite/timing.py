"""What every case reports."""

import re
from pathlib import Path

import numpy as np

from report import timed

SEED = 4001


def figures(case, times, peak=None, **more):
    """Peak memory is the whole process's: interpreter, libraries and inputs too. It needs Linux."""
    peak = peak or int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    median, worst = np.percentile(times, [50, 99]).tolist()
    return {"case": case, "median_ms": median, "p99_ms": worst, "peak_mb": round(peak), **more}


def repeated(function, *arguments, seconds=1.5, most=300):
    """The last value, and the times of the calls after a first. One that is slow is its own only sample."""
    value, first = timed(function, *arguments)
    if first > 4000 * seconds:
        return value, [first]
    times = []
    while len(times) < 2 or (sum(times) < 1000 * seconds and len(times) < most):
        value, ms = timed(function, *arguments)
        times.append(ms)
    return value, times


def peer_median(function, *arguments):
    return float(np.median(repeated(function, *arguments)[1]))

"""The part of a frame's time that no backend can take over, which bounds what a GPU can gain. Needs no GPU."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from engine import Config, Engine, SyntheticScene
from engine.backends.cpu.backend import CpuBackend, CpuPixels
from engine.backends.cpu.point_grid import CpuPointGrid
from engine.backends.cpu.signals import CpuSignals
from report import show, timed

in_backend = []


def clocked(method):
    def wrapper(*arguments):
        value, ms = timed(method, *arguments)
        in_backend.append(ms)
        return value

    return wrapper


engine, times = Engine(Config(nodes=10_000, backend="cpu", threads=2, adapt=False, tracks=False)), []
with ExitStack() as patches:
    for owner in (CpuBackend, CpuPixels, CpuSignals, CpuPointGrid):
        for name, method in list(vars(owner).items()):
            if callable(method) and not name.startswith("_") and name != "search":  # which the others call
                patches.enter_context(patch.object(owner, name, clocked(method)))
    for frame in list(SyntheticScene(24, size=(1920, 1080), seed=7)):
        in_backend.clear()
        total = timed(engine.process, frame)[1]
        times.append((total, total - sum(in_backend)))
total, host = np.median(times[2:], axis=0)
show(
    "1080p, 10,000 nodes", ("CPU backend ms", "outside the backend ms", "greatest gain"), [(total, host, total / host)]
)

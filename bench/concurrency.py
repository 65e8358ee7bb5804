"""Two engines in two threads, and two batch workers, beside one engine: python bench/concurrency.py RECORDING"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copytree

import numpy as np
import typer

from engine import Config, Engine, SyntheticScene, open_source
from report import show, timed, verdict

CLIPS = 24


def follow(frames, nodes):
    engine = Engine(Config(nodes=nodes, backend="cpu", threads=1))
    for frame in frames:
        engine.process(frame)


def threads(name, frames, nodes):
    with ThreadPoolExecutor(2) as pool:
        rounds = [
            [timed(list, pool.map(follow, [frames] * count, [nodes] * count))[1] for count in (1, 2)] for _ in range(7)
        ]
    one, two = np.median(rounds, axis=0)
    return f"threads, {name}", 1000 * len(frames) / one, 2000 * len(frames) / two, 2 * one / two


def workers(recording):
    """The whole command, start-up included."""
    with tempfile.TemporaryDirectory() as scratch:
        clips = [copytree(recording, Path(scratch, str(clip)), copy_function=os.symlink) for clip in range(CLIPS)]
        command = [sys.executable, "-m", "engine", "batch", *clips, "--backend", "cpu"]
        one, two = (
            timed(subprocess.check_output, [*command, "--workers", count, "--out", Path(scratch, f"out{count}")])[1]
            for count in "12"
        )
    frames = 1000 * CLIPS * open_source(recording).length
    return f"batch workers, {CLIPS} copies of {recording.name}", frames / one, frames / two, one / two


def main(recording: Path):
    Engine().warm_up()
    small, large = (list(SyntheticScene(30, size=size, seed=3)) for size in ((640, 480), (1920, 1080)))
    rows = [
        threads(recording.name, list(open_source(recording)) * 2, 1000),
        threads("synthetic 640x480", (small + small[::-1]) * 5, 1000),
        threads("synthetic 1080p, 10,000 nodes", large + large[::-1], 10_000),
        workers(recording.absolute()),
    ]
    header = "what", "one: frames a second", "two", "ratio", "1.7x"
    show("Single-threaded engines side by side", header, [(*row, verdict(row[-1] >= 1.7)) for row in rows])


if __name__ == "__main__":
    typer.run(main)

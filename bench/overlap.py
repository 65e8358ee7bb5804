"""`engine run` beside decoding alone, and how soon a missing camera is reported: python bench/overlap.py RECORDING"""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import typer

from engine import Engine, open_source
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from engine.sources.layouts import find_shots
from report import show, timed, verdict

ROUNDS = 9
OUTPUTS = {"the default files": {}, "and overlay.mp4": {"overlay": True}, "and OBJ, GLB": {"exports": ["obj", "glb"]}}


def decode_with_opencv(recording):
    for shot in find_shots(recording)[0]:
        cv2.imread(str(shot.color)), cv2.imread(str(shot.depth), cv2.IMREAD_UNCHANGED)


def decode_with_the_engine(recording):
    for _ in open_source(recording, threads=1):
        pass


def run(recording, out, outputs):
    """All that the command does after its imports and warm-up."""
    engine = Engine()
    with open_source(recording) as source, closing(RunLog(engine, source)) as log:
        run_source(engine, source, log, RunFolder(out, False, **outputs))


def main(recording: Path):
    Engine().warm_up()
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([timed(decode, recording)[1] for decode in (decode_with_opencv, decode_with_the_engine)])
        for outputs in OUTPUTS.values():
            with tempfile.TemporaryDirectory() as out:
                rounds[-1].append(timed(run, recording, Path(out), outputs)[1])
    opencv, own, *runs = np.median(rounds, axis=0)
    rows = [
        (name, ms, ms / opencv, ms / own, ms / runs[0], verdict(ms <= 1.3 * runs[0]))
        for name, ms in zip(OUTPUTS, runs, strict=True)
    ]
    over = f"over cv2.imread ({opencv:.0f} ms)", f"over the engine's reader ({own:.0f} ms)", "over the default files"
    show(f"engine run {recording.name}", ("writing", "ms", *over, "1.3x"), rows)
    rows = []
    for device in ("kinect", "kinect2", "realsense", "webcam"):
        command = [sys.executable, "-m", "engine", "run", "--device", device, "--frames", "1"]
        done, ms = timed(lambda command=command: subprocess.run(command, capture_output=True, check=False))
        rows.append((device, ms, verdict(ms < 2000) if done.returncode else "it is plugged in"))
    show("A missing camera, from the command's start", ("device", "ms", "2 s"), rows)


if __name__ == "__main__":
    typer.run(main)

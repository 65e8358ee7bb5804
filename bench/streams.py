"""Speed on real clips, beside MediaPipe Holistic and Hands: python bench/streams.py CLIPS PYTHON

PYTHON is that of an environment with mediapipe==0.10.14. All take turns, clip by clip, on frames that are decoded.
"""

import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time

import numpy as np
import typer

from engine import Config, Engine, open_source
from people import ask_peer
from report import show, timed, verdict

# The settings of each run, whether it uses `results`, and how many times as fast as each peer it should be.
RUNS = {
    "results": (Config(), True, {"holistic": 5}),
    "results, joints": (Config(joints=True), True, {"holistic": 3.5}),
    "results, joints, no mask": (Config(joints=True, mask=False), True, {"holistic": 5, "hands": 2.5}),
    "process": (Config(), False, {"holistic": 4}),
    "process, joints": (Config(joints=True), False, {}),
    "results, one thread": (Config(threads=1), True, {}),
}
BATCH_GOAL = 3


def play(config, looks_ahead, frames):
    """Each frame's time in each stage."""
    engine = Engine(config)
    return [result.timings for result in (engine.results(frames) if looks_ahead else map(engine.process, frames))]


def streams(paths, peer):
    spent, timings, count = defaultdict(lambda: np.zeros(2)), defaultdict(list), 0
    for path in paths:
        count += len(frames := list(open_source(path)))
        for name, (config, looks_ahead, _) in RUNS.items():
            started = process_time()
            own, elapsed = timed(play, config, looks_ahead, frames)
            spent[name] += elapsed, 1000 * (process_time() - started)
            timings[name].append(own)
        for name in ("holistic", "hands"):
            spent[name] += ask_peer(peer, "mediapipe_speed.py", name, path)
    rows = []
    for name, (elapsed, busy) in spent.items():
        ratios, goals = {each: spent[each][0] / elapsed for each in ("holistic", "hands")}, RUNS.get(name, [{}])[-1]
        met = ", ".join(f"{goal}x {verdict(ratios[each] >= goal)}" for each, goal in goals.items())
        rows.append((name, elapsed / count, busy / count, *ratios.values(), met))
    show(f"{count} frames, in ms a frame", ("", "elapsed", "processor", "x Holistic", "x Hands", "goals"), rows)
    frames = [[1000 * sum(stages.values()) for stages in clip] for clip in timings["process"]]
    worst, first = np.percentile([ms for clip in frames for ms in clip[1:]], 99), np.mean([clip[0] for clip in frames])
    is_met = verdict(worst < spent["holistic"][0] / count / 2)
    print(f"process: 99% of frames after the first take {worst:.0f} ms (half of Holistic's mean: {is_met}).")
    print(f"process: a clip's first frame takes {first:.0f} ms.")
    stages = sum((Counter(own) for clip in timings["results, one thread"] for own in clip), Counter())
    print("One thread, ms:", ", ".join(f"{name} {1000 * seconds / count:.1f}" for name, seconds in stages.items()))
    chain = sum(own["people"] for clip in timings["process"] for own in clip)
    print(f"People are one chain of {1000 * chain / count:.1f} ms, beside which further cores can do the rest.")
    print(f"That would be {stages.total() / chain:.1f} times as fast as one thread.")


def batch(paths, peer, rounds):
    """Whole commands, start-up included."""
    ours = [sys.executable, "-m", "engine", "batch", "--joints", "--no-mask", "--export", "pose", "--out"]
    theirs = [peer, Path(__file__).with_name("holistic_corpus.py")]

    def seconds(command):
        with tempfile.TemporaryDirectory() as out:
            return timed(lambda: subprocess.run([*command, out, *paths], capture_output=True, check=True))[1] / 1000

    own, other = np.median([(seconds(ours), seconds(theirs)) for _ in range(rounds)], axis=0)
    header = "engine batch, s", "two of Holistic, s", "ratio", f"{BATCH_GOAL}x"
    show("Landmarks to files", header, [(own, other, other / own, verdict(other >= BATCH_GOAL * own))])


def main(clips: Path, peer: Path, every: int = typer.Option(1, help="Take every n-th clip."), rounds: int = 3):
    Engine(Config(joints=True)).warm_up()
    paths = sorted(clips.glob("*.mp4"))[::every]
    streams(paths, peer)
    if rounds:
        batch(paths, peer, rounds)


if __name__ == "__main__":
    typer.run(main)

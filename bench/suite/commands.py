"""Each command as a user types it, start-up included."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from engine import Engine, Mesh, SignBook
from engine.output.png import encode_mask, encode_png
from engine.output.recorder import Recorder
from engine.output.tracks_table import HEADER, TrackRows
from engine.sources.source import OwnFrames
from engine.sources.synthetic.paths import signing_paths
from engine.tracks.track import Track
from suite import inputs
from suite.timing import SEED, figures

# A small process of its own, since a child's peak memory starts at its parent's.
WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(1000 * (time.perf_counter() - started), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def picture(size):
    Path("picture.png").write_bytes(encode_png(inputs.waving(size, 1)[0].color))


def recording(count, name="take"):
    """Its lists play 16 frames to and fro."""
    source = OwnFrames(inputs.waving())
    for frame in source:
        frame.depth = np.rint(frame.depth * 1000) / np.float32(1000)
    source.depth_scale = 1000
    Recorder(Path(name), False).record(source, None, lambda: False)
    for stream, file in (("color", "rgb.txt"), ("depth", "depth.txt")):
        Path(name, file).write_text("".join(f"{at / 30} {stream}/{abs(at % 30 - 15):06}.png\n" for at in range(count)))


def video(count):
    recording(count)
    subprocess.run(
        [sys.executable, "-m", "engine", "run", "take", "--out", "made", "--overlay"], check=True, capture_output=True
    )


def corpus(clips):
    recording(30, "clips/0")
    for clip in range(1, clips):
        shutil.copytree("clips/0", f"clips/{clip}", copy_function=os.link)


def cloud(count):
    points, empty = inputs.manifold(count, 3), Mesh.empty()
    Mesh(points, empty.faces, empty.edges, np.zeros(points.shape, np.uint8), 0 * points, np.arange(count)).save(
        "cloud.ply"
    )


def tracks(count):
    rows, (left, right) = TrackRows(), signing_paths(count, SEED).values()
    text = [HEADER]
    for at in range(count):
        places = {"face": (0, -0.1, 1), "left_hand": left[at], "right_hand": right[at]}
        text.append(
            rows.add(
                at, at / 30, [Track(n, name, "seen", (0, 0), tuple(places[name])) for n, name in enumerate(places)]
            )
        )
    Path("tracks.csv").write_text("".join(text) + rows.finish())


def masked(count):
    files = [(encode_png(color), encode_mask(mask)) for color, mask in inputs.masked_pictures(10)]
    for side, folder in enumerate(map(Path, ("images", "masks"))):
        folder.mkdir()
        for at in range(count):
            (folder / f"{at}.png").write_bytes(files[at % 10][side])


def hands(examples):
    colors, labels, masks = inputs.turned_hands(8, examples)
    for at, (color, label) in enumerate(zip(colors, labels, strict=True)):
        Path(f"hands/{label}").mkdir(parents=True, exist_ok=True)
        Path(f"hands/{label}/{at}.png").write_bytes(encode_png(color))
    SignBook().fit(colors, labels, masks).save("signs.npz")


def command(case, words, prepare=None, amount=None, goal_ms=None, is_cold=False):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if prepare:
            prepare(amount)
        Engine().warm_up()
        env = os.environ | ({"NUMBA_CACHE_DIR": str(Path(folder, "cache"))} if is_cold else {})
        times = []
        while not times or (sum(times) < 5000 and len(times) < 7):
            line = [
                sys.executable,
                "-c",
                WATCHER,
                sys.executable,
                "-m",
                "engine",
                *words.format(out=f"out{len(times)}").split(),
            ]
            ms, peak = map(float, subprocess.check_output(line, env=env).split())
            times.append(ms)
        os.chdir(Path(folder).parent)
    return figures(case, times, peak, goal_ms=goal_ms, note="Whole commands.")


def sized(case, words, prepare, *amounts):
    return [(command, case.format(amount), words, prepare, amount) for amount in amounts]


GROUPS = {
    "start": [
        (command, "--help", "--help", None, None, 300),
        (command, "run on one picture", "run picture.png --out {out}", picture, (640, 480), 1500),
        (command, "the first run after install", "run picture.png --out {out}", picture, (640, 480), 12_500, True),
    ],
    "commands": [
        (command, "run, a 4K picture", "run picture.png --out {out}", picture, (3840, 2160)),
        *sized("run, a recording of {:,} frames", "run take --out {out}", recording, 100, 10_000),
        *sized("run, a video of {:,} frames", "run made/overlay.mp4 --out {out}", video, 30, 1000),
        *sized("run, a cloud of {:,} points", "run cloud.ply --out {out}", cloud, 10_000, 1_000_000),
        *sized("record, {:,} frames", "record take --out {out}", recording, 10, 300),
        *sized("batch, {} clips of 30 frames", "batch clips/* --out {out}", corpus, 2, 100),
        *sized("report, {:,} frames", "report . --out {out}", tracks, 100, 100_000),
        *sized("train, {:,} pictures", "train images masks --out {out}", masked, 10, 1000),
        *sized("evaluate, {:,} pictures", "evaluate images masks", masked, 10, 1000),
        *sized("compare, {:,} pictures", "compare images masks --out {out}", masked, 10, 100),
        *sized("signs enroll, 8 x {} pictures", "signs enroll hands --book {out}", hands, 1, 30),
        *sized("signs recognize, 8 x {} pictures", "signs recognize hands", hands, 1, 30),
    ],
}

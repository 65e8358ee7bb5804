"""The motion of clips whose pictures are repeated, beside that of the clean files: python bench/repeats.py CLIPS

Every second picture of a clip is written at 15 a second, and four times each at 60 a second.
"""

import json
import tempfile
from collections import defaultdict
from itertools import islice
from pathlib import Path

import av
import numpy as np
import typer

from engine import Config, Engine, open_source
from engine.motion.report import MotionReport
from report import show

RATE, MEASURES = 15, ("path_length", "peak_speed", "hold_time")
CLEAN = 1, 18  # copies of each picture, and H.264's constant rate factor
FILES = (1, 23), (4, 18), (4, 23), (4, 28)


def write(path, pictures, copies, crf):
    height, width = pictures[0].shape[:2]
    with av.open(str(path), "w") as file:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        stream = file.add_stream("libx264", RATE * copies, options, width=width, height=height)
        for picture in pictures:
            converted = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(format="yuv420p")
            for _ in range(copies):
                converted.pts = None
                file.mux(stream.encode(converted))
        file.mux(stream.encode())


def measure(pictures, copies, crf):
    """All hands' path, the highest peak speed, all hands' hold time; and the run's milliseconds for each picture."""
    with tempfile.TemporaryDirectory() as folder:
        write(video := Path(folder, "clip.mp4"), pictures, copies, crf)
        with open_source(video) as source:
            run = Engine(Config(mesh=False)).run(source, Path(folder, "run"))
        hands = MotionReport(Path(folder, "run")).hands
    paths, peaks, holds = ([hand[name] or 0 for hand in hands] for name in MEASURES)
    return sum(paths), max(peaks, default=0), sum(holds), 1000 * run["seconds"] / len(pictures)


def main(clips: Path):
    Engine().warm_up()
    found = defaultdict(list)
    for entry in json.loads((clips / "index.json").read_text()):
        with open_source(clips / f"{entry['name']}.mp4") as source:
            pictures = [frame.color for frame in islice(source, 0, None, 2)]
        for kind in (CLEAN, *FILES):
            found[kind].append(measure(pictures, *kind))
    clean, rows = np.array(found[CLEAN]), []
    for copies, crf in FILES:
        own = np.array(found[copies, crf])
        close = np.isclose(own, clean, rtol=0.1).sum(axis=0)[:3]
        rows.append((RATE * copies, crf, *own.sum(axis=0) / clean.sum(axis=0), ", ".join(map(str, close))))
    header = "frames a second", "crf", "path", "peak speed", "hold time", "run time", "clips within 10% on each"
    show(f"Sums over {len(clean)} clips, divided by those of the clean files", header, rows)


if __name__ == "__main__":
    typer.run(main)

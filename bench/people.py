"""Tracks and masks on model-labelled clips: python bench/people.py CLIPS

Distances are in face widths.
"""

import json
import resource
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import typer
from scipy.optimize import linear_sum_assignment

from engine import Config, Engine, open_source
from report import show

PALM, MIDDLE_JOINTS = [0, 5, 9, 13, 17], [6, 10, 14, 18]
ARM_ENDS = {"left_hand": [15, 17, 19], "right_hand": [16, 18, 20]}  # stand in for a hand that the labels missed
MEASURES = "face", "hand", "exact", "wrong", "false", "swaps", "skin", "inside"


def covered(mask, point, reach):
    x, y = np.rint(point).astype(int)
    return mask[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1].mean() >= 0.5


def unexplained(tracks, places):
    """How many tracks have no (point, face width) of their own within that width."""
    is_near = np.array([[np.linalg.norm(t.pixel - point) <= width for point, width in places] for t in tracks])
    return len(tracks) - (is_near[linear_sum_assignment(is_near, maximize=True)].sum() if tracks else 0)


def score_frame(result, labels, at, last_ids, tallies):
    limits, tracks = (
        np.subtract(result.mask.shape[::-1], 1),
        [t for t in result.tracks if t.pixel and t.label != "other"],
    )
    places = {"face": [], "hand": []}
    for person, width in enumerate(labels["face_width"]):
        body = labels["body"][at, person, :, :2]
        parts = [("face", "face", labels["face"][at, person], body[0], [])]
        for side, ends in ARM_ENDS.items():
            joints = labels[side][at, person]
            parts.append(("hand", side, joints[PALM].mean(axis=0), body[ends].mean(axis=0), joints[MIDDLE_JOINTS]))
        for kind, label, point, guess, fingers in parts:
            places[kind].append((guess if np.isnan(point).any() else point, width))
            if ((point >= 0) & (point < limits)).all():
                gaps = [(np.linalg.norm(t.pixel - point) / width, t.id) for t in tracks if t.label == label]
                gap, own = min(gaps, default=(np.inf, None))
                tallies[kind].append(gap <= 0.5)
                shown = [each for each in (point, *fingers) if ((each >= 0) & (each < limits)).all()]
                tallies["skin"] += [covered(result.mask, each, 1) for each in shown]
                if kind == "hand":
                    others = (np.linalg.norm(t.pixel - point) for t in tracks if t.label in ARM_ENDS.keys() - {label})
                    tallies["exact"].append(gap <= 0.15)
                    tallies["wrong"].append(gap > 0.3 and min(others, default=np.inf) <= 0.3 * width)
                if kind == "hand" and gap <= 0.5:
                    tallies["swaps"].append(100 * (last_ids.get((person, label), own) != own))
                    last_ids[person, label] = own
    if tracks:
        wrong = sum(unexplained([t for t in tracks if t.label.endswith(kind)], own) for kind, own in places.items())
        tallies["false"] += [wrong / len(tracks)] * len(tracks)


def score_clip(path, config, lookahead=0):
    labels, engine, last_ids, tallies = dict(np.load(path.with_suffix(".npz"))), Engine(config), {}, defaultdict(list)
    outlines = dict(zip(labels["outline_frames"], labels["outlines"], strict=True))
    with open_source(path) as frames:
        for at, result in enumerate(engine.results(frames, lookahead)):
            score_frame(result, labels, at, last_ids, tallies)
            if at in outlines and result.mask.any():
                person = cv2.resize(np.uint8(outlines[at]), result.mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
                tallies["inside"].append(person[result.mask].mean())
    return {name: np.mean(tallies[name]) if tallies[name] else np.nan for name in MEASURES}


def mean_scores(rows):
    return {name: np.ma.masked_invalid([row[name] for row in rows]).mean() for name in MEASURES}


def ask_peer(peer, script, *arguments):
    command = [peer, Path(__file__).with_name(script), *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def holistic_hands(peer, pictures):
    """The (21, 2) joints of each side that it finds in each picture."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "pictures.npy"), pictures)
        found = ask_peer(peer, "holistic_hands.py", file)
    return [{side: np.array(joints) for side, joints in frame.items() if joints} for frame in found]


def main(clips: Path, lookahead: float = 0):
    Engine().warm_up()
    index = json.loads((clips / "index.json").read_text())
    paths = [clips / f"{entry['name']}.mp4" for entry in index]
    scores = [score_clip(path, Config(), lookahead) for path in paths]
    groups = {path.stem: [row] for path, row in zip(paths, scores, strict=True)}
    groups |= {"settings chosen on": scores[::2], "held out": scores[1::2], "all": scores}
    groups["dark skin"] = [row for entry, row in zip(index, scores, strict=True) if entry["skin_tone"] == "dark"]
    show(
        "Clips",
        ("", *MEASURES),
        [
            (name, *(f"{np.ma.filled(value, np.nan):.3f}" for value in mean_scores(rows).values()))
            for name, rows in groups.items()
        ],
    )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB.")


if __name__ == "__main__":
    typer.run(main)

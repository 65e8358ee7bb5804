"""Tracks beside known paths and model-labelled landmarks: python bench/tracks.py [RGBD_FOLDER] [--seeds N]"""

import csv
from pathlib import Path

import numpy as np
import typer

from engine import Engine, Frame, SyntheticScene, open_source
from engine.sources.synthetic.body import PALM_RADIUS, Part
from engine.sources.synthetic.paths import signing_paths
from engine.sources.synthetic.scene import FRAME_RATE
from engine.tracks.smoothing import fit_all
from report import show, verdict

LABELS = {Part.LEFT_HAND: "left_hand", Part.RIGHT_HAND: "right_hand"}
PALM_LANDMARKS = 0, 5, 9, 13, 17  # the wrist and four knuckles
UNKNOWN = (np.nan,) * 3


def follow(scene, paths):
    """The tracks of each frame, with depth and from colour alone."""
    engines, tracks = (Engine(), Engine()), ([], [])
    for index in range(len(paths[Part.LEFT_HAND])):
        frame = scene.truth(index, {part: path[index] for part, path in paths.items()}).frame
        for engine, found, given in zip(engines, tracks, (frame, Frame(frame.color, time=frame.time)), strict=True):
            found.append({track.label: track for track in engine.process(given).tracks})
    return tracks


def swaps(tracks, paths, camera):
    """Changes of a label's id, and frames in which it is over 10 cm from its hand across the picture."""
    count = len({frame["face"].id for frame in tracks if "face" in frame}) - 1
    for part, label in LABELS.items():
        count += abs(len({frame[label].id for frame in tracks if label in frame}) - 1)
        for frame, palm in zip(tracks, paths[part], strict=True):
            if label in frame and frame[label].pixel:
                count += np.linalg.norm(camera.project(palm) - frame[label].pixel) * palm[2] / camera.fx > 0.1
    return int(count)


def known_paths(seeds):
    rows = []
    for seed in seeds:
        scene, paths = SyntheticScene(seed=seed, tone=0.2 + 0.2 * (seed % 4)), signing_paths(1000, seed)
        tracks, flat = follow(scene, paths)
        errors, peaks, shares = [], [], []
        for part, label in LABELS.items():
            places = np.array([(label in frame and frame[label].position) or UNKNOWN for frame in tracks])
            errors += [*np.linalg.norm(places - paths[part] * (1 - PALM_RADIUS / paths[part][:, 2:]), axis=1)]
            speeds = np.linalg.norm(fit_all(np.arange(len(places)) / FRAME_RATE, places)[1], axis=1)
            true = np.linalg.norm(np.gradient(paths[part], 1 / FRAME_RATE, axis=0), axis=1)
            peaks.append(100 * (np.nanmax(speeds) / true[~np.isnan(speeds)].max() - 1))
            shares.append(np.isfinite(speeds).mean())
        median, worst = 1000 * np.nanpercentile(errors, [50, 99])
        swapped, peak = swaps(tracks, paths, scene.camera), max(peaks, key=abs)
        met = verdict(not swapped and median < 10 and abs(peak) < 5)
        rows.append((seed, swapped, median, worst, peak, np.mean(shares), met, swaps(flat, paths, scene.camera)))
    header = (
        "seed",
        "swaps",
        "median mm",
        "99th percentile",
        "peak speed off %",
        "share seen",
        "goals",
        "colour only: swaps",
    )
    show("Known paths, 1,000 frames, to the palm's surface", header, rows)


def jitter():
    rows = []
    for distance in (0.6, 0.9, 1.2):
        scene, engine, palm = (
            SyntheticScene(seed=9),
            Engine(),
            {Part.LEFT_HAND: np.array([0.28 * distance, 0, distance])},
        )
        places = []
        for index in range(100):
            tracks = engine.process(scene.truth(index, palm, pose=0).frame).tracks
            places += [track.position for track in tracks if track.label == "left_hand"]
        raw = 1000 * np.sqrt(np.var(places, axis=0).sum())
        rows.append((distance, len(places), raw, verdict(raw < 1)))
    show("A resting hand, before smoothing", ("metres", "frames", "RMS mm", "1 mm"), rows)


def recordings(folder):
    rows = []
    for name in ("realsense_hand", "kinect_wave", "person"):
        frames = list(open_source(folder / name))
        results = list(map(Engine().process, frames))
        named = sorted(
            {(track.id, track.label) for result in results for track in result.tracks if track.label != "other"}
        )
        near = "-"
        if name == "realsense_hand":
            with (folder / f"{name}_landmarks.csv").open() as file:
                trusted = [row for row in csv.DictReader(file) if row["n_in_image"] == "21"]
            gaps = []
            for row in trusted:
                palm = np.mean([[float(row[f"{axis}{at}"]) for axis in "xy"] for at in PALM_LANDMARKS], axis=0)
                hands = [
                    track.pixel for track in results[int(row["frame"])].tracks if "hand" in track.label and track.pixel
                ]
                gaps.append(np.linalg.norm(palm - hands[0]) if hands else np.inf)
            near = f"{np.mean(np.less(gaps, 25)):.0%} of {len(gaps)}; median {np.median(gaps):.0f} px"
        rows.append((name, ", ".join(f"{id} {label}" for id, label in named), near))
    show("Recordings", ("name", "every id and label", "palm within 25 px"), rows)


def main(folder: Path = typer.Argument(None), seeds: int = 5, first_seed: int = 0):  # noqa: B008
    Engine().warm_up()
    if folder:
        recordings(folder)
    jitter()
    known_paths(range(first_seed, first_seed + seeds))


if __name__ == "__main__":
    typer.run(main)

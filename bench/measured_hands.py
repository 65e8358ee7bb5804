"""Joints in metres against measured ones: python bench/measured_hands.py DATA/hands [--peer PYTHON]

The peer is MediaPipe Hands with a depth lookup that rejects outliers. Each take also runs mirrored, as a left hand.
"""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import typer

from engine import Camera, Config, Engine, Frame, open_source
from people import ask_peer
from report import show, verdict

GOALS = {"at once": (18, 13.5, 22), "looking ahead": (17.5, 13, 21)}
FOUND = 0.09  # metres across the view
PATCH, OUTLIER, UNDER_THE_SKIN = 2, 0.03, 0.01  # pixels to each side, and metres


def labelled(folder, frames):
    """(frames, 21, 3) with NaN for joints that are unknown or outside, and for hands that are mostly so."""
    truths = np.full((len(frames), 21, 3), np.nan)
    for truth, item, frame in zip(truths, json.loads((folder / "truth.json").read_text()), frames, strict=True):
        for hand in item["hands"]:
            pixels = np.array([pixel or [np.nan] * 2 for pixel in hand["joints_px"]], float)
            known, inside = np.isfinite(pixels[:, 0]).sum(), ((pixels >= 0) & (pixels < frame.depth.shape[::-1])).all(1)
            if hand["joints"] and known >= 8 and inside.sum() >= 0.8 * known:
                truth[inside] = np.array([joint or [np.nan] * 3 for joint in hand["joints"]], float)[inside]
    return truths


def flipped(frame):
    lens, width = frame.camera, frame.depth.shape[1]
    camera = Camera(lens.fx, lens.fy, width - 1 - lens.cx, lens.cy)
    return Frame(frame.color[:, ::-1], frame.depth[:, ::-1], camera, time=frame.time)


def looked_up(hand, frame):
    """Each joint takes the depth at its pixel, unless the network's shape and the other joints gainsay it."""
    pixels, shape = np.array(hand["pixels"])[:, :2], np.array(hand["metres"])[:, 2]
    readings = np.full(21, np.nan)
    for at, (u, v) in enumerate(np.rint(pixels).astype(int).clip(-PATCH - 1)):
        patch = frame.depth[max(v - PATCH, 0) : v + PATCH + 1, max(u - PATCH, 0) : u + PATCH + 1]
        readings[at] = np.median(patch[patch > 0]) + UNDER_THE_SKIN if (patch > 0).any() else np.nan
    if np.isnan(readings).all():
        return []
    expected = shape + np.nanmedian(readings - shape)
    return [frame.camera.unproject(*pixels.T, np.where(abs(readings - expected) < OUTLIER, readings, expected))]


def by_peer(peer, frames):
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{at}.bmp" for at in range(len(frames))]
        for file, frame in zip(files, frames, strict=True):
            cv2.imwrite(file, frame.color[..., ::-1])
        hands = ask_peer(peer, "mediapipe_hands.py", "video", *files)
    return [looked_up(hand, frame) if hand else [] for hand, frame in zip(hands, frames, strict=True)]


def by_engine(results):
    return [[track.joints for track in result.tracks if track.joints is not None] for result in results]


def score(found, truths):
    """The share found; and in mm the error, the error without the mean offset, and the worst joint's jerk."""
    errors, is_labelled = np.full(truths.shape, np.nan), np.isfinite(truths).any(axis=(1, 2))
    for at in np.flatnonzero(is_labelled):
        for joints in found[at]:
            if np.nanmean(np.linalg.norm((joints - truths[at])[:, :2], axis=1)) < FOUND:
                errors[at] = 1000 * (joints - truths[at])
    is_found = np.isfinite(errors).any(axis=(1, 2))
    own, steps = errors[is_found], np.diff(errors, axis=0)[is_found[1:] & is_found[:-1]]
    means = (
        np.nanmean(np.linalg.norm(each, axis=2), axis=1).mean() for each in (own, own - np.nanmean(own, 1)[:, None])
    )
    return is_found.sum() / is_labelled.sum(), *means, np.percentile(np.nanmax(np.linalg.norm(steps, axis=2), 1), 90)


def main(hands: Path, peer: Path | None = None):
    scores = defaultdict(list)
    for folder in sorted(file.parent for file in hands.glob("*/truth.json")):
        plain = list(open_source(folder, fps=30))
        truths = labelled(folder, plain)
        for frames, own in ((plain, truths), (list(map(flipped, plain)), truths * (-1, 1, 1))):
            engines = [Engine(Config(joints=True, mesh=False)) for _ in range(2)]
            scores["at once"].append(score(by_engine(map(engines[0].process, frames)), own))
            scores["looking ahead"].append(score(by_engine(engines[1].results(frames)), own))
            if peer:
                scores["MediaPipe Hands and a lookup"].append(score(by_peer(peer, frames), own))
    rows = []
    for name, own in scores.items():
        means = np.mean(own, axis=0)
        rows.append((name, *means, verdict((means[1:] <= GOALS[name]).all()) if name in GOALS else ""))
    show("Measured joints, mm", ("", "found", "error", "shape", "jerk", "goals"), rows)


if __name__ == "__main__":
    typer.run(main)

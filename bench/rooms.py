"""Masks in real rooms and photos, and what each cue adds: python bench/rooms.py DATA [--ablate] [--every N]

DATA holds rgbd, rooms, skin and clips. Settings were chosen on the even-numbered clips and web photos.
"""

import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import typer

from engine import Config, Engine, Frame, SyntheticScene, open_source
from engine.people import landmarks, search, stage
from engine.skin import adaptation, domain_transform, fitting, zones
from engine.sources.synthetic.scene import LIGHTS
from engine.training.pictures import MaskedPictures
from people import covered, mean_scores, score_clip
from report import show

WITHOUT = {
    "zones": lambda: patch.object(adaptation, "ODDS", np.zeros_like(zones.ODDS)),
    "figures": lambda: patch.object(landmarks, "figures_in", lambda *_: np.zeros((256, 256), np.float32)),
    "spreading": lambda: patch.object(domain_transform, "SWEEPS", 0),
    "shade": lambda: patch.object(fitting, "SHADE", 1),
    "tracing": lambda: patch.object(adaptation.SkinAdapter, "_trace", lambda _, __, ___, likely: likely),
    "depth limits": lambda: patch.object(adaptation, "THICKNESS", 1000),
    "refitting": lambda: patch.multiple(adaptation, REFIT_EVERY=10**9, DRIFT=9, JUMP=9),
    "moving skin": lambda: patch.object(stage, "crop_of_moving_skin", lambda *_: None),
    "edges": lambda: patch.object(search.Search, "edges", lambda _: None),
}


def last_result(frames, adapt=True):
    engine = Engine(Config(mesh=False, adapt=adapt))
    return [engine.process(frame) for frame in frames][-1]


def judge_room(room, result):
    """Whether it holds, the share of its mask inside the outlines, and how many of its parts have their track."""
    mask, tracks = result.mask, [track for track in result.tracks if track.pixel]
    if not room["skin"]:
        return mask.mean() < 0.002 and all(track.label == "other" for track in tracks), np.nan, 0
    outlines = np.zeros(mask.shape, np.uint8)
    for outline in room["outline"]:
        cv2.fillPoly(outlines, [np.int32(outline)], 1)
    inside = outlines[mask].sum() / max(mask.sum(), 1)
    found = sum(
        any(
            t.label == part["label"] and np.linalg.norm(np.subtract(t.pixel, part["pixel"])) <= part["size"] / 2
            for t in tracks
        )
        for part in room.get("parts", [])
    )
    return np.mean([covered(mask, point, 3) for point in room["skin"]]) >= 0.75 and inside >= 0.9, inside, found


def overlap(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def takes_in(folder):
    rooms = json.loads((folder / "scenes.json").read_text())
    return [(room, list(open_source(folder / room["source"]))[: room["frame"] + 1 or None]) for room in rooms]


def main(data: Path, ablate: bool = False, every: int = typer.Option(1, help="Take every n-th picture of HGR.")):
    older, newer = takes_in(data / "rgbd"), takes_in(data / "rooms")
    hgr = MaskedPictures(data / "skin/hgr/images", data / "skin/hgr/masks", "black")
    web = MaskedPictures(*(data / "skin/pratheepan" / kind for kind in ("images", "masks")))
    photos = [hgr[at] for at in range(0, len(hgr), every)], list(web)
    tones = enumerate(np.linspace(0, 1, 5))
    scenes = [SyntheticScene(tone=tone, light=light, seed=seed).truth(0) for seed, tone in tones for light in LIGHTS]
    variants = {"defaults": (True, nullcontext), "--no-adapt": (False, nullcontext)}
    variants |= {f"without {name}": (True, cut) for name, cut in WITHOUT.items() if ablate}
    rows = []
    for name, (adapt, cut) in variants.items():
        with cut():
            old, new = (
                [judge_room(room, last_result(frames, adapt)) for room, frames in takes] for takes in (older, newer)
            )
            overlaps = (
                np.array([overlap(last_result([Frame(rgb)], adapt).mask, skin) for _, rgb, skin in each])
                for each in photos
            )
            f1 = [2 * each / (1 + each) for each in overlaps]
            worst = min(overlap(last_result([truth.frame], adapt).mask, truth.mask) for truth in scenes)
            config = Config(mesh=False, adapt=adapt)
            clips = mean_scores([score_clip(path, config) for path in sorted(data.glob("clips/*.mp4"))])
        counts = (int(sum(row[at] for row in rooms)) for rooms, at in ((old, 0), (new, 0), (new, 2)))
        shares = np.nanmean([row[1] for row in old + new]), f1[0].mean(), f1[1].mean(), worst
        rows.append(
            (name, *counts, *(f"{value:.3f}" for value in (*shares, clips["skin"], clips["inside"], clips["hand"])))
        )
        if name == "defaults":
            table = [(room["source"], *verdict) for (room, _), verdict in zip(older + newer, old + new, strict=True)]
            show("Rooms", ("room", "holds", "mask inside", "parts found"), table)
            print(f"Web photos: F1 {f1[1][::2].mean():.3f} where settings were chosen, else {f1[1][1::2].mean():.3f}.")
    header = (
        "older rooms",
        "rooms",
        "parts",
        "inside",
        "HGR F1",
        "web F1",
        "synthetic",
        "clips: skin",
        "on person",
        "hands",
    )
    show("Masks", ("", *header), rows)


if __name__ == "__main__":
    typer.run(main)

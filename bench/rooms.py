"""Masks in real rooms, and what each cue adds: python bench/rooms.py DATA [--ablate]. DATA holds rgbd and skin."""

import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import typer
from engine.skin.scene import cues, faces, spread, study

from engine import Config, Engine, Frame, SyntheticScene, open_source
from engine.labelled.pictures import MaskedPictures
from engine.sources.synthetic.scene import LIGHTS
from report import show, verdict


def nothing(glimpse, *_):
    return np.zeros(glimpse.shape, bool)


WITHOUT = {
    "faces": lambda: patch.object(faces, "has_detector", lambda: False),
    "cast correction": lambda: patch.object(study, "white_balance", lambda _: np.ones(3)),
    "planes": lambda: patch.object(study, "find_planes", lambda glimpse: (nothing(glimpse), np.zeros(glimpse.shape))),
    "boards": lambda: patch.object(cues, "find_boards", nothing),
    "size": lambda: patch.object(cues, "wrong_size", nothing),
    "far surfaces": lambda: patch.object(cues, "far_behind", nothing),
    "no depth": lambda: patch.object(cues, "unmeasured", nothing),
    "depth's margin": lambda: patch.object(cues, "out_of_sight", nothing),
    "border": lambda: patch.object(cues, "on_the_border", nothing),
    "motion": lambda: patch.object(cues, "left_behind", nothing),
    "spreading": lambda: patch.object(spread, "SWEEPS", 0),
    "refitting": lambda: patch.object(study, "ROUNDS", 0),
    "lookalikes": lambda: patch.object(study, "NOT_SKIN", -np.inf),
}


def last_mask(frames, adapt):
    engine = Engine(Config(nodes=3, adapt=adapt))
    return [engine.process(frame).mask for frame in frames][-1]


def holding(room, mask):
    """The share of the skin points that are covered, and of the mask that is inside the outlines."""
    inside = np.zeros(mask.shape, np.uint8)
    for outline in room["outline"]:
        cv2.fillPoly(inside, [np.int32(outline)], 1)
    covered = np.mean([mask[y - 3 : y + 4, x - 3 : x + 4].mean() >= 0.5 for x, y in room["skin"]])
    return covered, inside[mask].sum() / max(mask.sum(), 1)


def overlap(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def with_door(truths):
    """Colour alone, with a panel of the person's own skin colour on the wall."""
    tone = np.median(truths[0].frame.color[truths[0].mask], axis=0)
    for truth in truths:
        color = truth.frame.color.copy()
        color[30:110, 60:200][truth.parts[30:110, 60:200] == 0] = tone
        yield Frame(color)


def with_near_wall(truths):
    """A wall of the person's own skin colour, 15 cm behind the head."""
    tone = np.median(truths[0].frame.color[truths[0].mask], axis=0)
    for truth in truths:
        wall = truth.parts == 0
        yield Frame(
            np.where(wall[..., None], tone, truth.frame.color).astype(np.uint8),
            np.where(wall, 1.15, truth.frame.depth),
            truth.frame.camera,
        )


def main(data: Path, ablate: bool = False, every: int = typer.Option(1, help="Take every n-th picture of HGR.")):
    rooms = json.loads((data / "rgbd/scenes.json").read_text())
    takes = [list(open_source(data / "rgbd" / room["source"]))[: room["frame"] + 1 or None] for room in rooms]
    hgr = MaskedPictures(data / "skin/hgr/images", data / "skin/hgr/masks", "black")
    photos = (
        [hgr[at] for at in range(0, len(hgr), every)],
        list(MaskedPictures(*(data / "skin/pratheepan" / kind for kind in ("images", "masks")))),
    )
    tones = np.linspace(0, 1, 5)
    scenes = [
        SyntheticScene(tone=tone, light=light, seed=seed).truth(0)
        for seed, tone in enumerate(tones)
        for light in LIGHTS
    ]
    waving = [SyntheticScene(seed=3).truth(index) for index in range(20)]
    variants = {"defaults": (True, nullcontext), "--no-adapt": (False, nullcontext)}
    variants |= {f"without {name}": (True, cut) for name, cut in WITHOUT.items() if ablate}
    rows = []
    for name, (adapt, cut) in variants.items():
        with cut():
            shares = [holding(room, last_mask(frames, adapt)) for room, frames in zip(rooms, takes, strict=True)]
            overlaps = (
                [overlap(last_mask([Frame(rgb)], adapt), skin) for _, rgb, skin in pictures] for pictures in photos
            )
            f1 = [np.mean([2 * iou / (1 + iou) for iou in each]) for each in overlaps]
            worst = min(overlap(last_mask([truth.frame], adapt), truth.mask) for truth in scenes)
            door = overlap(last_mask(with_door(waving), adapt), waving[-1].mask)
            wall = overlap(last_mask(with_near_wall(waving), adapt), waving[-1].mask)
        held = sum(covered >= 0.75 and inside >= 0.9 for covered, inside in shares)
        rows.append((name, held, *(f"{value:.3f}" for value in (np.mean(shares, axis=0)[1], *f1, worst, door, wall))))
        if name == "defaults":
            show(
                "Rooms",
                ("room", "points covered", "mask inside"),
                [(r["source"], *map(float, s)) for r, s in zip(rooms, shares, strict=True)],
            )
            goals = (
                "goals",
                verdict(held == len(rooms)),
                "",
                verdict(f1[0] >= 0.97),
                verdict(f1[1] >= 0.76),
                verdict(worst >= 0.9),
                "",
                "",
            )
    header = (
        "",
        "rooms that hold",
        "mask inside",
        "HGR F1",
        "Pratheepan F1",
        "synthetic worst IoU",
        "panel IoU",
        "wall IoU",
    )
    show("Masks", header, [goals, *rows])


if __name__ == "__main__":
    typer.run(main)

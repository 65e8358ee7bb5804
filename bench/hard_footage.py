"""The clips made hard: dimmed, gloved, cut together and in a grid: python bench/hard_footage.py CLIPS [--peer PYTHON]

PYTHON is that of an environment with mediapipe==0.10.14.
"""

import json
from itertools import islice, permutations
from pathlib import Path

import cv2
import numpy as np
import typer

from engine import Config, Engine, Frame, open_source
from people import PALM, holistic_hands
from report import show

SIDES, FRAMES, LONGEST = ("left_hand", "right_hand"), 45, 640
TRACKS = Config(mesh=False)
GLOVES = {"blue": (60, 110, 195), "white": (215, 215, 220), "black": (35, 35, 40)}


def pictures_of(path, longest=LONGEST):
    """The first pictures, and the scale that they have been given."""
    with open_source(path) as frames:
        pictures = [frame.color for frame in islice(frames, FRAMES)]
    scale = min(longest / max(pictures[0].shape), 1)
    return [cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for each in pictures], scale


def results_of(pictures):
    return list(Engine(TRACKS).results(map(Frame, pictures), lookahead=0))


def dimmed(pictures, share):
    rng = np.random.default_rng(0)
    return [np.uint8((share * each + rng.normal(0.5, 2, each.shape)).clip(0, 255)) for each in pictures]


def gloved(result, hands, width, color):
    """The skin around the labelled hands takes this colour, and keeps its shading."""
    picture, area = result.frame.color.copy(), np.zeros(result.mask.shape, np.uint8)
    for joints in (joints for joints in hands if np.isfinite(joints).all()):
        outline = cv2.convexHull(np.int32(joints))
        cv2.polylines(cv2.fillConvexPoly(area, outline, 1), [outline], True, 1, round(0.25 * width))
    if (area := (area > 0) & result.mask).any():
        shade = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[area] + 1.0
        picture[area] = (np.outer(shade / np.median(shade), color)).clip(0, 255)
    return picture


def share_found(found, hands, width):
    """`found` has each frame's palms by side."""
    palms = hands[:, :, PALM].mean(axis=2)
    return np.mean(
        [
            side in own and np.linalg.norm(own[side] - palm) <= 0.5 * width
            for own, both in zip(found, palms, strict=True)
            for side, palm in zip(SIDES, both, strict=True)
            if np.isfinite(palm).all()
        ]
    )


def changed_looks(paths, peer):
    shares = {}
    for path in paths:
        (pictures, scale), labels = pictures_of(path), np.load(path.with_suffix(".npz"))
        hands = scale * np.stack([labels[side][: len(pictures), 0] for side in SIDES], axis=1)
        width, plain = scale * labels["face_width"][0], results_of(pictures)
        kinds = {"as it is": pictures} | {f"{share:.0%} of the light": dimmed(pictures, share) for share in (0.2, 0.08)}
        for name, color in GLOVES.items():
            kinds[f"{name} gloves"] = [gloved(*pair, width, color) for pair in zip(plain, hands, strict=True)]
        for name, own in kinds.items():
            ours = [{t.label: t.pixel for t in result.tracks if t.pixel} for result in results_of(own)]
            theirs = holistic_hands(peer, own) if peer else [{}] * len(own)
            theirs = [{side: joints[PALM].mean(axis=0) for side, joints in frame.items()} for frame in theirs]
            shares.setdefault(name, []).append([share_found(each, hands, width) for each in (ours, theirs)])
    rows = [(name, *(f"{share:.3f}" for share in np.mean(own, axis=0))) for name, own in shares.items()]
    show("Share of the labelled hands that are found", ("", "engine", "Holistic"), rows)


def tile(picture, width, height):
    scale = min(width / picture.shape[1], height / picture.shape[0])
    shift = (np.array([width, height]) - scale * np.array(picture.shape[1::-1])) / 2
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.warpAffine(small, np.c_[np.eye(2), shift.round()], (width, height))


def persons_in(result):
    return {track.person for track in result.tracks if track.label == "face" and track.pixel}


def cuts(paths):
    shots = [[tile(each, 640, 360) for each in pictures_of(path)[0]] for path in paths]
    pairs = {
        "to another clip": [(one[20:23], other[30]) for one, other in list(permutations(shots, 2))[::3]],
        "to another clip and back": [(one[10:13] + shots[at - 1][:1], one[40]) for at, one in enumerate(shots)],
    }
    rows = []
    for name, own in pairs.items():
        runs = [results_of([*before, after]) for before, after in own]
        kept = sum(bool(persons_in(run[0]) & persons_in(run[-1])) for run in runs)
        rows.append((name, len(runs), sum(run[-1].is_cut for run in runs), kept))
    show("Cuts", ("", "tried", "noticed", "the person keeps their number"), rows)


def grids(paths):
    rows = []
    for side, width, height in ((2, 640, 360), (3, 426, 240), (4, 320, 180), (4, 480, 270)):
        tiles = [[tile(each, width, height) for each in pictures_of(path)[0][:40]] for path in paths[: side**2]]
        stacked = np.reshape(tiles, (side, side, 40, height, width, 3)).transpose(2, 0, 3, 1, 4, 5)
        results, is_home = results_of(stacked.reshape(40, side * height, side * width, 3)), []
        for result in results:
            places = [(t, tuple(np.floor_divide(t.pixel, (width, height)))) for t in result.tracks if t.pixel]
            homes = {t.person: place for t, place in places if t.label == "face"}
            is_home += [homes[t.person] == place for t, place in places if t.label in SIDES and t.person in homes]
        rows.append(
            (f"{side**2} of {width}x{height}", len(persons_in(results[30])), len(is_home), is_home.count(False))
        )
    show("Grids", ("tiles", "faces after a second", "hands in 40 frames", "given to another tile"), rows)


def main(clips: Path, peer: Path | None = None):
    index = json.loads((clips / "index.json").read_text())
    paths = [clips / f"{entry['name']}.mp4" for entry in index if entry["people"] == 1]
    changed_looks(paths[::3], peer)
    cuts(paths)
    grids(paths)


if __name__ == "__main__":
    typer.run(main)

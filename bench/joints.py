"""Joints beside labels, known truth and MediaPipe: python bench/joints.py DATA [--peer PYTHON]

PYTHON is that of an environment with mediapipe==0.10.14.
"""

import json
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
import typer

from engine import Config, Engine, SyntheticScene, open_source
from engine.motion.measures import Motion, Units
from engine.output.tracks_table import Trajectory
from engine.sources.synthetic.body import Part
from engine.tracks.skeleton import HAND_BONES
from engine.tracks.track import Track
from people import PALM, ask_peer, holistic_hands
from report import show, verdict

JOINTS = Config(joints=True)
SIDES = {"left_hand": Part.LEFT_HAND, "right_hand": Part.RIGHT_HAND}
KNUCKLES, TIPS, NYU_TIPS = [2, 5, 9, 13, 17], [4, 8, 12, 16, 20], [8, 6, 4, 2, 0]
SHORTEST = 15  # labelled frames of a hand whose motion is compared


def tracks_of(frames):
    return [result.tracks for result in map(Engine(JOINTS).process, frames)]


def bones(joints):
    """(..., 5, 4) lengths, by finger."""
    lengths = np.linalg.norm(np.subtract(*np.moveaxis(joints[..., HAND_BONES, :], -2, 0)), axis=-1)
    return lengths.reshape(*lengths.shape[:-1], 5, 4)


def labelled_hands(path, size):
    """Each hand's label, face width and (frames, 21, 2) joints, which are NaN unless the palm is in the picture."""
    labels = np.load(path.with_suffix(".npz"))
    for person, width in enumerate(labels["face_width"]):
        for side in SIDES:
            joints = labels[side][:, person].astype(float)
            palms = joints[:, PALM].mean(axis=1)
            joints[~((palms >= 0) & (palms < np.subtract(size, 1))).all(axis=1)] = np.nan
            yield side, width, joints


def measures(clock, places, height):
    """`clock` has each frame's time, and whether it repeats a picture."""
    times, repeats = clock
    unknown = np.full((len(times), 3), np.nan)
    track = Trajectory(0, "hand", np.arange(len(times)), times, places, unknown, [], repeats=repeats)
    summary = Motion("", track, Units("px", "s", 0.1 * height, height), None).summary()
    return np.array([summary["path_length"], summary["peak_speed"]], float)


def motion_errors(clock, tracks, side, width, joints, height):
    """Of path length and peak speed: over all the frames of each, and over those that both have."""
    theirs = joints[:, PALM].mean(axis=1)
    near = [
        track.id
        for frame, palm in zip(tracks, theirs, strict=True)
        for track in frame
        if track.label == side and track.pixel and np.linalg.norm(track.pixel - palm) < width
    ]
    if not near:
        return np.ones(4)
    own = max(set(near), key=near.count)
    ours = np.array([next((t.pixel for t in frame if t.id == own), None) or (np.nan,) * 2 for frame in tracks])
    pairs = (ours, theirs), (ours + 0 * theirs, theirs + 0 * ours)
    return np.concatenate(
        [abs(measures(clock, one, height) / measures(clock, other, height) - 1) for one, other in pairs]
    )


def mirrored_holistic(peer, frames):
    """The labels' own maker on the mirror image: how well the labels agree with themselves."""
    width, tracks = frames[0].color.shape[1], []
    for found in holistic_hands(peer, [frame.color[:, ::-1] for frame in frames]):
        tracks.append([])
        for at, (side, opposite) in enumerate(zip(SIDES, reversed(SIDES), strict=True)):
            if opposite in found:
                joints = (width, 0) + (-1, 1) * found[opposite]
                tracks[-1].append(Track(at, side, "seen", tuple(joints[PALM].mean(axis=0)), None, joints_px=joints))
    return tracks


def score_clip(frames, repeats, tracks, hands):
    """The share of labelled hands whose joints are matched, and each hand's errors of motion."""
    clock, is_near, errors = (np.array([frame.time for frame in frames]), np.array(repeats)), [], []
    for side, width, joints in hands:
        labelled = np.flatnonzero(np.isfinite(joints[:, 0, 0]))
        for at in labelled:
            found = [track.joints_px for track in tracks[at] if track.label == side and track.joints_px is not None]
            is_near.append(any(np.linalg.norm(own - joints[at], axis=1).mean() <= 0.1 * width for own in found))
        if len(labelled) >= SHORTEST:
            errors.append(motion_errors(clock, tracks, side, width, joints, len(frames[0].color)))
    return np.mean(is_near), errors


def clips(paths, peer):
    scores = defaultdict(list)
    for path in paths:
        frames = list(open_source(path))
        hands = list(labelled_hands(path, frames[0].color.shape[1::-1]))
        plain, repeats = zip(*((one.tracks, one.is_repeat) for one in map(Engine().process, frames)), strict=True)
        runs = {"defaults": plain, "with joints": tracks_of(frames)}
        runs["with joints, looking ahead"] = [result.tracks for result in Engine(JOINTS).results(frames)]
        for name, tracks in (runs | ({"Holistic, mirrored": mirrored_holistic(peer, frames)} if peer else {})).items():
            scores[name].append(score_clip(frames, repeats, tracks, hands))
    rows = []
    for name, by_clip in scores.items():
        for group, part in {"settings chosen on": np.s_[::2], "held out": np.s_[1::2], "all": np.s_[:]}.items():
            shares, errors = zip(*by_clip[part], strict=True)
            rows.append((name, group, 100 * np.mean(shares), *100 * np.nanmedian(list(chain(*errors)), axis=0)))
    print(f"The motion of {sum(len(errors) for _, errors in scores['defaults'])} hands is compared.")
    header = "", "clips", "joints (goal 90)", "path (5)", "peak speed (10)", "in common frames: path", "peak speed"
    show("Hands with joints within 0.1 face widths of the labels, and median difference in motion, %", header, rows)


def synthetic(first_seed):
    rows = []
    for curl in (0.2, 0.5, 0.8, 1.1):
        errors = []
        for seed in range(first_seed, first_seed + 4):
            scene = SyntheticScene(seed=seed, tone=0.2 + 0.2 * (seed % 4))
            truths = [scene.truth(index, curl=curl) for index in range(30)]
            for truth, tracks in zip(truths, tracks_of(truth.frame for truth in truths), strict=True):
                for side, part in SIDES.items():
                    found = [track.joints for track in tracks if track.label == side and track.joints is not None]
                    own = found[0][[KNUCKLES, TIPS]] if found else np.inf
                    errors.append(
                        1000 * np.linalg.norm(own - np.array([truth.knuckles[part], truth.fingertips[part]]), axis=2)
                    )
        both = np.median(errors)
        rows.append((curl, *np.median(errors, axis=(0, 2)), both, verdict(both < 8)))
    show("Synthetic hands, median mm", ("curl", "knuckles", "fingertips", "both", "8 mm"), rows)


def recordings(data, peer):
    names = "kinect_wave", "realsense_hand", "tabletop", "office", "blue_room"
    fitted, rows = {}, []
    for folder in (*sorted(data.glob("rooms/*/")), *(data / "rgbd" / name for name in names)):
        hands = [
            track.joints for tracks in tracks_of(open_source(folder)) for track in tracks if track.joints is not None
        ]
        if hands:
            fitted[folder.name] = np.array(hands)
            lengths = 100 * bones(fitted[folder.name])[:, 2].sum(axis=1)
            rows.append(
                (
                    folder.name,
                    len(hands),
                    lengths.min(),
                    lengths.max(),
                    verdict(lengths.min() >= 15 and lengths.max() <= 23),
                )
            )
    show("Wrist to middle fingertip", ("scene", "hands", "least cm", "most cm", "15 to 23"), rows)
    tips = np.array(json.loads((data / "rooms/nyu_hand/truth/joints.json").read_text())["xyz_m"])[NYU_TIPS]
    error = 1000 * np.linalg.norm(fitted["nyu_hand"][:, TIPS] - tips, axis=2).mean(axis=1).min()
    print(f"nyu_hand's fingertips: {error:.1f} mm off on average (goal 15).")
    series = {"engine": fitted["realsense_hand"]}
    if peer:
        found = ask_peer(peer, "mediapipe_hands.py", "video", *sorted(data.glob("rgbd/realsense_hand/color_*")))
        series["MediaPipe Hands"] = np.array([hand["metres"] for hand in found if hand])
    lengths = {name: bones(joints)[:, :, 1:].sum(axis=2) for name, joints in series.items()}
    rows = [(name, len(own), *100 * own.std(axis=0) / own.mean(axis=0)) for name, own in lengths.items()]
    header = "", "frames", "thumb", "index", "middle", "ring", "little"
    show("realsense_hand: standard deviation of a finger's length, % (goal 5)", header, rows)


def main(data: Path, peer: Path | None = None, first_seed: int = 20):
    Engine(JOINTS).warm_up()
    paths = [data / f"clips/{entry['name']}.mp4" for entry in json.loads((data / "clips/index.json").read_text())]
    clips(paths, peer)
    synthetic(first_seed)
    recordings(data, peer)


if __name__ == "__main__":
    typer.run(main)

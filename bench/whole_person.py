"""The .pose export beside Holistic's own files, and the head's angles on the synthetic scene."""

import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import typer
from pose_format import Pose
from typer.testing import CliRunner

from engine import Config, Engine, Frame, SyntheticScene
from engine.cli import app
from report import show, verdict

# The least share that is given, and the greatest differences across the picture and in z.
GOALS = {"FACE": (0.99, 0.01, 0.1), "HAND": (0.98, 0.02, 0.2), "WORLD": (0.99, 0.02, 0.2), "POSE": (0.99, 0.06, 0.2)}
DEGREES = 5


def differences(file):
    """By component, at the points that Holistic is sure of and that are in the picture."""
    with tempfile.TemporaryDirectory() as out:
        CliRunner().invoke(app, ["run", str(file.with_suffix(".mp4")), "--no-mask", "--export", "pose", "--out", out])
        poses = [Pose.read(path.read_bytes()) for path in (Path(out, "joints.pose"), file)]
    header, width = poses[1].header, np.load(file.with_suffix(".npz"))["face_width"][0]
    size, start = np.array([header.dimensions.width, header.dimensions.height]), 0
    ours, theirs = (np.dstack([pose.body.data.data[:, 0], pose.body.confidence[:, 0]]) for pose in poses)
    for part in header.components:
        own, start, is_world = slice(start, start + len(part.points)), start + len(part.points), "WORLD" in part.name
        pixels = theirs[:, :33, :2] if is_world else theirs[:, own, :2]
        is_sure = (theirs[:, own, 3] > 0.9) & (abs(pixels / size - 0.5) < 0.5).all(axis=2)
        if is_sure.any():
            given, wanted = ours[:, own][is_sure], theirs[:, own][is_sure]
            off = (given - wanted)[given[:, 3] > 0]
            across = np.linalg.norm(off[:, :2] / (size if is_world else width), axis=1)
            yield part.name, (len(off) / len(given), np.median(across), np.median(abs(off[:, 2])) / wanted[:, 2].std())


def angle_errors(seed, has_depth):
    """The head turns from level to 30 degrees about each axis, and then to 20 about all three."""
    scene = SyntheticScene(seed=seed, tone=seed % 5 / 4)
    for end in (*(30 * np.eye(3)), *(-30 * np.eye(3)), *product((-20, 20), (-20, 20), (20,))):
        engine = Engine(Config(joints=True, mask=False))
        for at in range(11):
            truth = scene.truth(at, head=tuple(np.radians(end) * at / 10))
            frame = truth.frame if has_depth else Frame(truth.frame.color, None, scene.camera, time=truth.frame.time)
            heads = [track.head for track in engine.process(frame).tracks if track.head]
            yield np.degrees(np.subtract(heads[0], truth.head)) if heads else np.full(3, np.nan)


def main(clips: Path, seeds: tuple[int, int] = (10, 15)):
    found, rows = defaultdict(list), []
    for file in sorted(clips.glob("*.pose")):
        for name, figures in differences(file):
            found[name].append(figures)
    for name, figures in found.items():
        (given, xy, z), goal = np.mean(figures, axis=0), next(GOALS[part] for part in GOALS if part in name)
        rows.append(
            (name, f"{given:.3f}", f"{xy:.3f}", z, verdict(given >= goal[0] and xy <= goal[1] and z <= goal[2]))
        )
    show("Beside Holistic", ("", "given", "x and y", "z", "goal"), rows)
    rows = []
    for has_depth in (True, False):
        errors = np.array([error for seed in range(*seeds) for error in angle_errors(seed, has_depth)])
        found = errors[np.isfinite(errors[:, 0])]
        for name, own in zip(("yaw", "pitch", "roll"), found.T, strict=True):
            figures = len(found) / len(errors), own.mean(), abs(own).mean(), np.percentile(abs(own), 95)
            rows.append((name, has_depth, *figures, abs(own).max(), verdict(abs(own).max() <= DEGREES)))
    show("Head, in degrees", ("", "depth", "given", "bias", "mean error", "95%", "worst", "goal"), rows)


if __name__ == "__main__":
    typer.run(main)

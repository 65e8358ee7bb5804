"""A run's hands, measured."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.checks import check_number
from engine.errors import InputError
from engine.output.report_folder import ReportFolder
from engine.ownership import RUN, read_manifest
from engine.tracks import plots, table
from engine.tracks.elan import encode_elan
from engine.tracks.motion import Motion, Units, envelope
from engine.tracks.table import Trajectory
from engine.tracks.track import FACE, HANDS

FORMAT, VERSION = "gng-engine motion summary", 1
HOLD_SPEED = 0.1  # metres a second; or picture heights, since a signer's picture spans about a metre


class MotionReport:
    def __init__(self, run: Path, fps: float | None = None, hold_speed: float | None = None) -> None:
        for name, value in (("--fps", fps), ("--hold-speed", hold_speed)):
            if value is not None:
                check_number(name, value, 0)
        path = run if run.is_file() else run / table.NAME
        if not path.exists():
            raise InputError(f"{path} is missing. Give the folder that `engine run --out` made, without --no-tracks.")
        self._run = read_manifest(path.parent, RUN) or {}
        tracks = _timed(table.read_trajectories(path), fps, path)
        hands = [track for track in tracks if track.label in HANDS and np.isfinite(track.pixels).any()]
        in_metres = any(np.isfinite(track.positions).any() for track in hands or tracks)
        size = self._run.get("picture_size")
        if not (hold_speed or in_metres or size or not hands):
            raise InputError(f"{path} is in pixels, and has no run.json to give the picture's size. Add --hold-speed.")
        hold_speed = hold_speed or HOLD_SPEED * (1 if in_metres or not size else size[1])
        has_clock = all(np.isfinite(track.times).all() for track in tracks)
        self.units = Units("m" if in_metres else "px", "s" if has_clock else "frame", hold_speed)
        faces = [track for track in tracks if track.label == FACE and _known(track, in_metres).any()]
        counts = Counter(hand.label for hand in hands)
        self.motions = [
            Motion(hand.label + f"_{hand.id}" * (counts[hand.label] > 1), hand, self.units, _own_face(hand, faces))
            for hand in hands
        ]
        self.origin = "face" if faces else "camera" if in_metres else "top left corner"

    def summary(self) -> dict[str, Any]:
        offsets = [motion.offsets for motion in self.motions]
        return {
            "format": FORMAT,
            "version": VERSION,
            "length_unit": self.units.length,
            "time_unit": self.units.time,
            "hold_speed": self.units.hold_speed * self.units.tick,
            "relative_to": self.origin,
            "mirrored": self._run.get("settings", {}).get("mirrored"),
            "hands": [motion.summary() for motion in self.motions],
            "sign_space": envelope(np.concatenate(offsets)) if offsets else None,
        }

    def write(self, folder: ReportFolder) -> None:
        summary, tick = self.summary(), self.units.tick
        folder.add("summary.json", json.dumps(summary, indent=2).encode() + b"\n")
        if not self.motions:
            return
        units = {name: summary[name] for name in ("length_unit", "time_unit", "relative_to")}
        folder.add_table("summary.csv", (hand | units for hand in summary["hands"]))
        phases = [
            {"hand": motion.name, "kind": kind, "start": start / tick, "end": end / tick, "unit": self.units.time}
            for motion in self.motions
            for kind, start, end in motion.phases
        ]
        if phases:
            folder.add_table("phases.csv", phases)
        folder.add("trajectories.png", plots.trajectory_plot(self.motions, self.origin))
        folder.add("speed.png", plots.speed_plot(self.motions))
        folder.add("density.png", plots.density_plot(self.motions, self.origin))
        if self.units.time == "s":
            source = (self._run.get("source_arguments") or {}).get("path")
            folder.add("movements.eaf", encode_elan(self.motions, Path(source) if source else None))


def _timed(tracks: list[Trajectory], fps: float | None, path: Path) -> list[Trajectory]:
    is_timed = np.isfinite(np.concatenate([[], *(track.times for track in tracks)]))
    if is_timed.any() and not is_timed.all():
        raise InputError(f"{path} has a time in some rows and not in others. Fill in time_s, or empty it.")
    if fps is None:
        return tracks
    if is_timed.any():
        raise InputError(f"{path} has its own times. Leave --fps out.")
    return [replace(track, times=track.frames / fps) for track in tracks]


def _known(track: Trajectory, in_metres: bool) -> np.ndarray:
    return np.asarray(np.isfinite(track.positions if in_metres else track.pixels).all(axis=1))


def _own_face(hand: Trajectory, faces: list[Trajectory]) -> Trajectory | None:
    """The one that is there for most of the hand's time, and of those the nearest."""

    def rank(face: Trajectory) -> tuple[float, float]:
        gap = np.linalg.norm(np.nanmean(face.pixels, axis=0) - np.nanmean(hand.pixels, axis=0))
        return -round(np.isin(hand.frames, face.frames).mean()), float(gap)

    return min(faces, key=rank, default=None)

"""A run's hands, measured."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.checks import check_number
from engine.core.ownership import RUN, read_manifest
from engine.errors import InputError
from engine.motion.elan import add_elan_files
from engine.motion.elan_series import measures_of, speeds_of
from engine.motion.measures import Motion, Units, envelope, times_of
from engine.motion.timeline import Timeline
from engine.motion.warnings import warnings_of_hand, warnings_of_take
from engine.output import faces_file, tracks_table
from engine.output.report_folder import ReportFolder
from engine.output.tracks_table import Trajectory
from engine.tracks.track import FACE, HANDS

FORMAT, VERSION = "gng-engine motion summary", 1
HOLD_SPEED = 0.1  # metres a second; or picture heights, since a signer's picture spans about a metre
SQUARE_ON = 75  # the percentile of a person's shoulder widths that counts, since turning only narrows them
# The measures that are also given in shoulder widths, and the power of length in each.
LENGTHS = dict.fromkeys(("path_length", "peak_speed", "mean_speed", "x_extent", "y_extent", "z_extent"), 1)
LENGTHS |= {"hull_area": 2, "hull_volume": 3}


class MotionReport:
    """A run's motion measures. With `keeps_clock`, its own times win over `fps`. `notes` are added to its warnings."""

    def __init__(
        self,
        run: Path,
        fps: float | None = None,
        hold_speed: float | None = None,
        keeps_clock: bool = False,
        notes: Sequence[str] = (),
    ) -> None:
        check_options(fps, hold_speed)
        path = run if run.is_file() else run / tracks_table.NAME
        if not path.exists():
            raise InputError(f"{path} is missing. Give the folder that `engine run --out` made, without --no-tracks.")
        self._folder, self._run = path.parent, read_manifest(path.parent, RUN) or {}
        tracks = _timed(tracks_table.read_trajectories(path), fps, keeps_clock, path)
        hands = [track for track in tracks if track.label in HANDS and np.isfinite(track.pixels).any()]
        in_metres = any(np.isfinite(track.positions).any() for track in hands or tracks)
        size = self._run.get("picture_size")
        if not (hold_speed or in_metres or size or not hands):
            raise InputError(f"{path} is in pixels, and has no run.json to give the picture's size. Add --hold-speed.")
        metre = 1 if in_metres else size[1] if size else (hold_speed or HOLD_SPEED) / HOLD_SPEED
        has_clock = all(np.isfinite(track.times).all() for track in tracks)
        self.units = Units(
            "m" if in_metres else "px", "s" if has_clock else "frame", hold_speed or HOLD_SPEED * metre, metre
        )
        faces = [track for track in tracks if track.label == FACE and _known(track, in_metres).any()]
        self.motions = _motions(hands, faces, self.units)
        self.origin = "face" if faces else "camera" if in_metres else "top left corner"
        self._frames = max([self._run.get("frames", 0), *(int(track.frames[-1]) + 1 for track in tracks)])
        self._take = self._timeline(tracks)
        measures = self._folder / faces_file.NAME
        has_faces = self._run.get("settings", {}).get("joints") and measures.exists()  # else the file is not ours
        self._faces = faces_file.read_faces(measures) if has_faces else []
        self._start = float(self._take.times[0])
        # Warnings about the whole take; each hand also has its own.
        self.warnings = [*notes, *warnings_of_take(self._run, self._take), *["no hand was seen"] * (not self.motions)]

    def _timeline(self, tracks: list[Trajectory]) -> Timeline:
        """The take's frame times. run.json supplies those of frames without rows, unless the table's were edited."""
        known: dict[int, float] = {}
        for track in tracks:
            known.update(zip(track.frames.tolist(), times_of(track, self.units).tolist(), strict=True))
        logged = dict(enumerate(entry.get("time_s") for entry in self._run.get("frame_times") or ()))
        if None not in logged.values() and all(abs(logged.get(at, time) - time) < 1e-3 for at, time in known.items()):
            known = logged | known
        return Timeline.of_take(known, self._frames, self.units.time == "s")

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
            "frames": self._frames,
            "warnings": self.warnings,
            "hands": self.hands,
            "people": [self._person(number, own) for number, own in self.people.items()],
            "sign_space": envelope(np.concatenate(offsets)) if offsets else None,
        }

    @cached_property
    def hands(self) -> list[dict[str, Any]]:
        rows = []
        for motion in self.motions:
            fields = motion.summary()
            share = self._take.seconds_of(motion.track.frames[motion.is_measured]) / self._take.seconds
            fields |= {"measured_share": round(share, 6)} | self._in_shoulders(fields, motion)
            rows.append(fields | {"warnings": warnings_of_hand(motion, self._take)})
        return rows

    @cached_property
    def people(self) -> dict[int | None, list[Motion]]:
        """Motions by person number, with ownerless hands under None."""
        return {own.person: [other for other in self.motions if other.person == own.person] for own in self.motions}

    def _person(self, number: int | None, motions: list[Motion]) -> dict[str, Any]:
        space = envelope(np.concatenate([motion.offsets for motion in motions]))
        space |= self._in_shoulders(space, motions[0])
        return {"person": number, "hands": [motion.name for motion in motions], "sign_space": space}

    def _in_shoulders(self, fields: dict[str, Any], motion: Motion) -> dict[str, float | None]:
        widths = motion.face.shoulder_widths if motion.face else None
        known = [] if widths is None else [each for each in widths[:, int(self.units.length == "m")] if each > 0]
        width = float(np.percentile(known, SQUARE_ON)) if known else None
        return {"shoulder_width": width} | {
            f"{name}_shoulders": fields[name] / width**power if width and fields[name] is not None else None
            for name, power in LENGTHS.items()
            if name in fields
        }

    def rows(self) -> list[dict[str, Any]]:
        """The rows of summary.csv."""
        units = {"length_unit": self.units.length, "time_unit": self.units.time, "relative_to": self.origin}
        return [hand | {"warnings": "; ".join(self.warnings + hand["warnings"])} | units for hand in self.hands]

    def phases(self) -> list[dict[str, Any]]:
        tick, shared = self.units.tick, {"unit": self.units.time, "warnings": "; ".join(self.warnings)}
        return [
            {"hand": motion.name, "kind": kind, "start": start / tick, "end": end / tick} | shared
            for motion in self.motions
            for kind, start, end in motion.phases
        ]

    def write(self, folder: ReportFolder) -> None:
        from engine.motion import plots

        folder.add("summary.json", json.dumps(self.summary(), indent=2).encode() + b"\n")
        self.write_elan(folder)
        if not self.motions:
            return
        folder.add_table("summary.csv", self.rows())
        if phases := self.phases():
            folder.add_table("phases.csv", phases)
        folder.add("trajectories.png", plots.trajectory_plot(self.people, self.origin))
        folder.add("speed.png", plots.speed_plot(self.motions, self._start if self.units.time == "s" else 0))
        folder.add("density.png", plots.density_plot(self.people, self.origin))

    def write_elan(self, folder: ReportFolder, inside: str = "") -> None:
        if (self.motions or self._faces) and self.units.time == "s":
            tables = [
                table for table in (speeds_of(self.motions), measures_of(self._faces, self._take)) if table.series
            ]
            source = (self._run.get("source_arguments") or {}).get("path")
            videos = [*([Path(source)] if source else []), *self._folder.glob("overlay.mp4")]
            add_elan_files(folder, inside, self.motions, tables, videos, self._start)


def check_options(fps: float | None, hold_speed: float | None) -> None:
    for name, value in (("--fps", fps), ("--hold-speed", hold_speed)):
        if value is not None:
            check_number(name, value, 0)


def _motions(hands: list[Trajectory], faces: list[Trajectory], units: Units) -> list[Motion]:
    """A motion for each hand. The first release stored no persons, so there the face's index stands in."""
    counts, motions = Counter(hand.label for hand in hands), []
    for hand in hands:
        face = _own_face(hand, [face for face in faces if face.person == hand.person] or faces)
        person = hand.person if face is None else faces.index(face) if face.person is None else face.person
        motions.append(Motion(hand.label + f"_{hand.id}" * (counts[hand.label] > 1), hand, units, face, person))
    return motions


def _timed(tracks: list[Trajectory], fps: float | None, keeps_clock: bool, path: Path) -> list[Trajectory]:
    is_timed = np.isfinite(np.concatenate([[], *(track.times for track in tracks)]))
    if is_timed.any() and not is_timed.all():
        raise InputError(f"{path} has a time in some rows and not in others. Fill in time_s, or empty it.")
    if fps is None or (keeps_clock and is_timed.any()):
        return tracks
    if is_timed.any():
        raise InputError(f"{path} has its own times. Leave --fps out.")
    return [replace(track, times=track.frames / fps) for track in tracks]


def _known(track: Trajectory, in_metres: bool) -> np.ndarray:
    return np.asarray(np.isfinite(track.positions if in_metres else track.pixels).all(axis=1))


def _own_face(hand: Trajectory, faces: list[Trajectory]) -> Trajectory | None:
    """The nearest face, preferring those present for most of the hand's frames."""

    def rank(face: Trajectory) -> tuple[float, float]:
        gap = np.linalg.norm(np.nanmean(face.pixels, axis=0) - np.nanmean(hand.pixels, axis=0))
        return -round(np.isin(hand.frames, face.frames).mean()), float(gap)

    return min(faces, key=rank, default=None)

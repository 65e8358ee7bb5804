"""Reading a run's folder back."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.files import read_bytes, reading, understood_as
from engine.core.mesh import Mesh
from engine.core.ownership import RUN, SAME_TIME, manifest_of, read_manifest
from engine.errors import EngineError, InputError
from engine.output import joints_file, tracks_table
from engine.output.joints_file import read_joints
from engine.output.run_folder import OVERLAY
from engine.output.run_log import VERSION
from engine.output.tracks_table import read_trajectories
from engine.sources.masks import read_mask
from engine.sources.opening import open_source
from engine.tracks.track import Track

log = logging.getLogger(__name__)


class StoredRun:
    def __init__(self, path: Path) -> None:
        fields = read_manifest(path, RUN)
        if fields is None:
            raise InputError(f"{path} has no run.json of the engine's. Give the folder that `engine run --out` made.")
        if fields.get("version") not in range(1, VERSION + 1):
            raise InputError(f"{path} was made by a later release. Upgrade gng-engine.")
        self.path, self.fields = path, fields
        self._has_masks = fields.get("settings", {}).get("mask", True)
        self.numbers = sorted(int(file.stem) for file in path.glob("masks/*.png") if file.stem.isdecimal())
        if not self._has_masks:
            self.numbers = list(range(fields.get("frames", 0)))

    def time(self, number: int) -> float | None:
        entries = self.fields.get("frame_times", [])
        return entries[number]["time_s"] if number < len(entries) else None

    def mesh(self, number: int) -> Mesh:
        if not self.fields.get("settings", {}).get("mesh", True):
            return Mesh.empty()
        file = self.path / f"meshes/{number:06}.ply"
        content = read_bytes(file)
        with understood_as(file, "a mesh as the engine wrote it"):
            return Mesh.from_ply(content)

    def mask(self, number: int) -> np.ndarray:
        if not self._has_masks:
            return np.zeros(self.fields["picture_size"][::-1], bool)
        return read_mask(self.path / f"masks/{number:06}.png")

    def tracks(self) -> Iterator[list[Track]]:
        """Yield each frame's tracks, with only the fields needed to draw them."""
        placed: dict[int, list[Track]] = defaultdict(list)
        for own in read_trajectories(self.path / tracks_table.NAME) if (self.path / tracks_table.NAME).exists() else ():
            for frame, state, (u, v) in zip(own.frames.tolist(), own.states, own.pixels.tolist(), strict=True):
                placed[frame].append(
                    Track(own.id, own.label, state, None if isnan(u + v) else (u, v), None, own.person)
                )
        has_joints = (self.path / joints_file.NAME).exists()
        for number, found in enumerate(read_joints(self.path / joints_file.NAME) if has_joints else repeat({})):
            yield [track._replace(**found.get(track.id, {})) for track in placed[number]]  # type: ignore[arg-type]

    def pictures(self) -> Iterator[np.ndarray | None]:
        """A run stores no pictures. They come from its source if that is as it was, or from its overlay video."""
        choices: list[dict[str, Any]] = [self.fields.get("source_arguments") or {}, {"path": self.path / OVERLAY}]
        count = 0
        for arguments in choices:
            if not count and arguments.get("path"):
                with suppress(EngineError, TypeError), open_source(**arguments) as source:
                    if arguments is choices[0] and self._has_changed(source.files()):
                        log.warning("%s has changed since this run, so its pictures are not shown.", source.name)
                        continue
                    for count, frame in enumerate(source, 1):  # noqa: B007
                        yield frame.color
        yield from repeat(None)

    def _has_changed(self, sources: list[Path]) -> bool:
        with reading(self.path):
            ended = manifest_of(self.path, RUN).stat().st_mtime
            return any(file.stat().st_mtime > ended + SAME_TIME for file in sources)

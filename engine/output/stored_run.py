"""Reading a run's folder back."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import EngineError, InputError
from engine.files import read_bytes, understood_as
from engine.labelled.masks import read_mask
from engine.mesh import Mesh
from engine.output.owned_folder import read_manifest
from engine.output.ply import decode_ply
from engine.output.run_folder import OVERLAY
from engine.output.run_log import VERSION
from engine.sources.opening import open_source


class StoredRun:
    def __init__(self, path: Path) -> None:
        fields = read_manifest(path, "run")
        if fields is None:
            raise InputError(f"{path} has no run.json of the engine's. Give the folder that `engine run --out` made.")
        if fields.get("version") not in range(1, VERSION + 1):
            raise InputError(f"{path} was made by a later release. Upgrade gng-engine.")
        self.path, self.fields = path, fields
        self.numbers = sorted(int(file.stem) for file in path.glob("masks/*.png") if file.stem.isdecimal())

    def time(self, number: int) -> float | None:
        entries = self.fields.get("frame_times", [])
        return entries[number]["time_s"] if number < len(entries) else None

    def mesh(self, number: int) -> Mesh:
        file = self.path / f"meshes/{number:06}.ply"
        content = read_bytes(file)
        with understood_as(file, "a mesh as the engine wrote it"):
            return decode_ply(content)

    def mask(self, number: int) -> np.ndarray:
        return read_mask(self.path / f"masks/{number:06}.png")

    def pictures(self) -> Iterator[np.ndarray | None]:
        """A run stores no pictures. They come from its source if that is still there, or from its overlay video."""
        choices: list[dict[str, Any]] = [self.fields.get("source_arguments") or {}, {"path": self.path / OVERLAY}]
        count = 0
        for arguments in choices:
            if not count and arguments.get("path"):
                with suppress(EngineError, TypeError), open_source(**arguments) as source:
                    for count, frame in enumerate(source, 1):  # noqa: B007
                        yield frame.color
        yield from repeat(None)

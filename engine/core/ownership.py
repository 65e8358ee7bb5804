"""Which files are the engine's own results, and which of those somebody has changed since.

Each folder of results has a manifest, which lists its files with their hashes and is sealed itself. The manifests of
earlier releases and of killed commands have no hashes; there a file is known by its name, and a change by its time.
"""

import csv
import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from engine.core.files import PARTIAL, hash_of, json_fields, read_text
from engine.core.seals import is_seal_broken
from engine.errors import InputError

RUN, RECORDING, REPORT, BATCH = "run", "recording", "report", "batch"
BATCH_SUMMARY, BATCH_LOCKS = "summary.csv", ".locks"
FIRST_BATCH_COLUMNS = ["name", "source", "status", "frames", "frames_empty", "frames_dropped", "seconds", "error"]
NAMES = {
    RUN: r"preview\.png|graph\.ply|tracks\.csv|overlay\.mp4|meshes/\d{6,}\.(ply|obj|glb)|masks/\d{6,}\.png",
    RECORDING: r"intrinsic\.json|(rgb|depth|stamps)\.txt|(color|depth)/\d{6,}\.(png|tiff)",
    BATCH: re.escape(BATCH_SUMMARY),
}
# These names count as results only in a run with joints.
JOINTS = r"|(joints|faces)\.csv|joints(_(person|stray)_\d+)?\.pose"
SNAPSHOT = re.compile(r"snapshot-\d+\.png")
UNFINISHED = re.compile(PARTIAL + "$")
LAYOUT = ".pfsx"  # ELAN saves its window's layout there whenever it closes
SAME_TIME = 2.0  # seconds; the coarsest clock that a file system has


def manifest_of(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.json"


def read_manifest(folder: Path, kind: str) -> dict[str, Any] | None:
    with suppress(InputError), json_fields(manifest_of(folder, kind), f"a {kind}") as fields:
        if fields["format"] == f"gng-engine {kind}":
            return fields
    return None


def usual_names(kind: str, fields: dict[str, Any]) -> re.Pattern[str]:
    """The names that a command writes, with these fields in its manifest. A report has no fixed ones."""
    settings = fields.get("settings")
    has_joints = kind == RUN and isinstance(settings, dict) and bool(settings.get("joints"))
    return re.compile(rf"{kind}\.json|{NAMES.get(kind, '')}{JOINTS * has_joints}")


def entries_of(folder: Path) -> dict[str, Path]:
    """Entries by relative name, two levels deep. Manifests are matched against these, so none can lead outside."""
    names: list[str] = []
    with suppress(FileNotFoundError, NotADirectoryError):
        for entry in list(os.scandir(folder)):
            names.append(entry.name)
            with suppress(OSError):
                names += [f"{entry.name}/{name}" for name in os.listdir(entry)] if entry.is_dir() else []  # noqa: PTH208
    return {name: folder / name for name in sorted(names)}


@dataclass(frozen=True, eq=False)
class Results:
    """What one command wrote into a folder."""

    folder: Path
    kind: str
    fields: dict[str, Any]  # of its manifest

    @classmethod
    def at(cls, folder: Path, kind: str) -> "Results | None":
        if (fields := read_manifest(folder, kind)) is not None:
            return cls(folder, kind, fields)
        return cls(folder, kind, {}) if kind == BATCH and _is_batch_without_manifest(folder) else None

    @property
    def manifest(self) -> Path:
        return manifest_of(self.folder, self.kind)

    @cached_property
    def _hashes(self) -> dict[str, Any] | None:
        """The manifest's hashes by file name. Early reports list their files without hashes."""
        hashes, names = self.fields.get("sha256"), self.fields.get("files")
        if isinstance(hashes, dict):
            return hashes
        return dict.fromkeys(map(str, names)) if isinstance(names, list) else None

    def claims(self, name: str) -> bool:
        name = UNFINISHED.sub("", name)
        if name == self.manifest.name:
            return bool(self.fields)
        return name in self._hashes if self._hashes is not None else bool(self._usual_names.fullmatch(name))

    @cached_property
    def _usual_names(self) -> re.Pattern[str]:
        return usual_names(self.kind, self.fields)

    @cached_property
    def files(self) -> dict[str, Path]:
        """The claimed files that still exist, by name."""
        return {name: file for name, file in entries_of(self.folder).items() if self.claims(name)}

    def changed(self) -> list[Path]:
        changed = []
        for name, file in self.files.items():
            with suppress(FileNotFoundError):  # another worker of a batch may be removing the same report
                if not (name.endswith(LAYOUT) or UNFINISHED.search(name)) and self._is_changed(name, file):
                    changed.append(file)
        return changed

    def _is_changed(self, name: str, file: Path) -> bool:
        if file == self.manifest:
            return is_seal_broken(file.read_bytes())
        facts = file.stat()
        if stated := (self._hashes or {}).get(name):
            return _hash_while(file, (facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)) != stated
        return bool(self.fields) and facts.st_mtime > self._last_written + SAME_TIME

    @cached_property
    def _last_written(self) -> float:
        """The manifest is written last, unless the command was killed. Then the last frame's files are."""
        files = [self.manifest]
        if self.fields.get("ended", "completed") != "completed":
            numbers = {file: int(file.stem) for file in self.files.values() if file.stem.isdecimal()}
            last = max(numbers.values(), default=0)
            files += [file for file, number in numbers.items() if number == last]
        return max(file.stat().st_mtime for file in files)


@lru_cache(1 << 16)
def _hash_while(file: Path, _stamp: tuple[int, ...]) -> str:
    """The file's hash, cached while `_stamp` is unchanged: files are checked at the start and again before removal."""
    return hash_of(file)


def _is_batch_without_manifest(folder: Path) -> bool:
    """Earlier releases left only their locks, and a table that must still have their columns."""
    if not (folder / BATCH_LOCKS).is_dir() or not (folder / BATCH_SUMMARY).is_file():
        return False
    with suppress(csv.Error):
        rows = list(csv.reader(io.StringIO(read_text(folder / BATCH_SUMMARY), newline="")))
        return rows[:1] == [FIRST_BATCH_COLUMNS] and all(len(row) == len(rows[0]) for row in rows)
    return False


def without_results(paths: Iterable[Path], levels: int = 1) -> list[Path]:
    """The paths that are not a run's, a report's or a batch's, by the manifests up to `levels` folders above them."""
    results_in: dict[Path, list[Results]] = {}

    def is_claimed(file: Path, folder: Path) -> bool:
        if folder not in results_in:
            results_in[folder] = [found for kind in (RUN, REPORT, BATCH) if (found := Results.at(folder, kind))]
        if not results_in[folder]:
            return False
        name = file.relative_to(folder).as_posix()
        return bool(SNAPSHOT.fullmatch(name)) or any(results.claims(name) for results in results_in[folder])

    def is_result(path: Path) -> bool:
        if levels > 1 and path.is_dir():
            shown = [entry for entry in path.iterdir() if entry.name[0] != "."]
            return bool(shown) and all(map(is_result, shown))
        return any(is_claimed(path, folder) for folder in path.parents[:levels])

    return [path for path in paths if not is_result(path)]

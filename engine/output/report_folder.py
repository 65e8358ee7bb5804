"""A folder of tables and plots that appears whole, and replaces only what an earlier report wrote."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from engine.core.files import writing
from engine.core.locks import locked_folder
from engine.core.ownership import REPORT, check_spared, claimed_files, digest_of, manifest_of, read_manifest
from engine.errors import OutputError
from engine.output.tables import csv_line

FORMAT, VERSION = "gng-engine report", 1


class ReportFolder:
    """Files are gathered out of sight, and moved into place when the block ends without an error.

    `sources` are never replaced. A report that lies in the folder of its `run` goes when that run is replaced.
    """

    def __init__(
        self,
        path: Path,
        overwrite: bool,
        settings: dict[str, Any],
        sources: Sequence[Path] = (),
        run: Path | None = None,
    ) -> None:
        self.path, self.settings, self._overwrite = path, settings, overwrite
        self._manifest, self._sources = manifest_of(path, REPORT), sources
        self._run = os.path.relpath(run.resolve(), path.resolve()) if run and lies_in(path, run) else None
        self._hashes: dict[str, str] = {}
        self._find_earlier()

    def _find_earlier(self) -> None:
        self._earlier = set(claimed_files(self.path, REPORT) if read_manifest(self.path, REPORT) else ())
        if self._earlier and not self._overwrite:
            raise OutputError(f"{self.path} holds earlier results. Choose another --out, or add --overwrite.")
        self._check_free(self._manifest.name)
        check_spared(self._sources, self._earlier)

    def __enter__(self) -> Self:
        with writing(self.path), ExitStack() as held:
            self.path.mkdir(parents=True, exist_ok=True)
            held.enter_context(locked_folder(self.path))
            self._find_earlier()  # another command may have written since the last look
            self._staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=self.path))
            held.callback(shutil.rmtree, self._staging, ignore_errors=True)
            self._held = held.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._held:
            if failure is None:
                self._publish()

    def add(self, name: str, content: bytes) -> None:
        self._check_free(name)
        with writing(self.path / name):
            (self._staging / name).parent.mkdir(exist_ok=True)
            (self._staging / name).write_bytes(content)
        self._hashes[name] = digest_of(content)

    def add_table(self, name: str, rows: Iterable[dict[str, Any]]) -> None:
        """A row leaves empty the columns that only others have."""
        rows = list(rows)
        columns = dict.fromkeys(column for row in rows for column in row)
        lines = [csv_line(columns), *(csv_line(map(row.get, columns)) for row in rows)]
        self.add(name, "".join(lines).encode(errors="replace"))

    def is_free(self, name: str) -> bool:
        return not (self.path / name).exists() or self.path / name in self._earlier

    def _check_free(self, name: str) -> None:
        if not self.is_free(name):
            raise OutputError(
                f"{self.path / name} is in the way, and is not from a report of ours. Choose another --out."
            )

    def _publish(self) -> None:
        header = {"format": FORMAT, "version": VERSION, "settings": self.settings, "run": self._run}
        manifest = header | {"files": list(self._hashes), "sha256": self._hashes}
        self.add(self._manifest.name, json.dumps(manifest, indent=2, default=str).encode())
        with writing(self.path):
            for file in self._earlier - {self._manifest}:
                file.unlink()
            for name in reversed(self._hashes):  # the manifest first: it claims the rest
                (self.path / name).parent.mkdir(exist_ok=True)
                (self._staging / name).replace(self.path / name)


def lies_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())

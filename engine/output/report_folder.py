"""A folder of tables and plots that appears whole, and replaces only what an earlier report wrote."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from engine.core.files import writing
from engine.core.locks import locked_folder
from engine.core.ownership import REPORT, manifest_of
from engine.core.seals import sealed
from engine.output.derived import link_to
from engine.output.replacing import Replacement
from engine.output.tables import csv_table

FORMAT, VERSION = "gng-engine report", 1


class ReportFolder:
    """Files are gathered out of sight, and moved into place when the block ends without an error.

    `sources` are never replaced. `run` is the folder of the run or batch that a motion report measures.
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
        self._run = run and link_to(run, path)
        self._hashes: dict[str, str] = {}
        self._check()

    def _check(self) -> None:
        self._replacement = Replacement(self.path, REPORT)
        self._replacement.check_wanted(self._overwrite)
        self._replacement.check_spared(self._sources)
        self._replacement.check_free(self._hashes)

    def __enter__(self) -> Self:
        with writing(self.path), ExitStack() as held:
            self.path.mkdir(parents=True, exist_ok=True)
            held.enter_context(locked_folder(self.path))
            self._check()  # another command may have written since the first check
            self._staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=self.path))
            held.callback(shutil.rmtree, self._staging, ignore_errors=True)
            self._held = held.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._held:
            if failure is None:
                self._publish()

    def add(self, name: str, content: bytes) -> None:
        self._replacement.check_free([name])
        with writing(self.path / name):
            (self._staging / name).parent.mkdir(exist_ok=True)
            (self._staging / name).write_bytes(content)
        self._hashes[name] = hashlib.sha256(content).hexdigest()

    def add_table(self, name: str, rows: Iterable[dict[str, Any]]) -> None:
        self.add(name, csv_table(rows))

    def is_free(self, name: str) -> bool:
        return self._replacement.is_free(name)

    def _publish(self) -> None:
        self._check()  # a long report leaves time to edit the earlier one
        origins = self._sources if len(self._sources) == 1 else dict.fromkeys(file.parent for file in self._sources)
        header = {"format": FORMAT, "version": VERSION, "settings": self.settings, "run": self._run}
        header["made_from"] = [link_to(origin, self.path) for origin in origins]
        self.add(self._manifest.name, b"".join(sealed(header | {"files": list(self._hashes), "sha256": self._hashes})))
        self._replacement.remove()
        with writing(self.path):
            for name in reversed(self._hashes):  # the manifest first: it claims the rest
                (self.path / name).parent.mkdir(exist_ok=True)
                (self._staging / name).replace(self.path / name)


def lies_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())

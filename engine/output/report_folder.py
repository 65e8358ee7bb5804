"""A folder of tables and plots that appears whole, and replaces only what an earlier report wrote."""

import csv
import io
import json
import math
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from engine.errors import InputError, OutputError
from engine.files import json_fields, writing

FORMAT, VERSION = "gng-engine report", 1
MANIFEST = "report.json"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class ReportFolder:
    """Files are gathered out of sight, and moved into place when the block ends without an error."""

    def __init__(self, path: Path, overwrite: bool, settings: dict[str, Any]) -> None:
        self.path, self.settings = path, settings
        self._names: list[str] = []
        self._earlier: set[str] = set()
        with suppress(InputError), json_fields(path / MANIFEST, "a report") as fields:
            if fields["format"] == FORMAT:
                self._earlier = {MANIFEST, *map(str, fields["files"])}
        if self._earlier and not overwrite:
            raise OutputError(f"{path} holds earlier results. Choose another --out, or add --overwrite.")
        self._check_free(MANIFEST)

    def __enter__(self) -> Self:
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            self._staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=self.path))
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)

    def add(self, name: str, content: bytes) -> None:
        self._check_free(name)
        with writing(self.path / name):
            (self._staging / name).parent.mkdir(exist_ok=True)
            (self._staging / name).write_bytes(content)
        self._names.append(name)

    def add_table(self, name: str, rows: Iterable[dict[str, Any]]) -> None:
        lines = [(csv_line(row) if not number else "") + csv_line(row.values()) for number, row in enumerate(rows)]
        self.add(name, "".join(lines).encode(errors="replace"))

    def _check_free(self, name: str) -> None:
        if (self.path / name).exists() and name not in self._earlier:
            raise OutputError(
                f"{self.path / name} is in the way, and is not from a report of ours. Choose another --out."
            )

    def _publish(self) -> None:
        manifest = {"format": FORMAT, "version": VERSION, "settings": self.settings, "files": list(self._names)}
        self.add(MANIFEST, json.dumps(manifest, indent=2, default=str).encode())
        with writing(self.path):
            # Listed names are matched against what is there, so that none can lead out of the folder.
            for file in [*self.path.glob("*"), *self.path.glob("errors/*")]:
                if file.relative_to(self.path).as_posix() in self._earlier - {MANIFEST}:
                    file.unlink()
            for name in reversed(self._names):  # the manifest first: it claims the rest
                (self.path / name).parent.mkdir(exist_ok=True)
                (self._staging / name).replace(self.path / name)


def csv_line(values: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """Unknown numbers stay empty, and text never becomes a spreadsheet formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value

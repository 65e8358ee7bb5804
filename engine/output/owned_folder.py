"""A folder that one command fills. Earlier results go only on request, and only if the engine wrote them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from engine.errors import InputError, OutputError
from engine.files import PARTIAL_SUFFIX, json_fields, write_whole, writing

SUMMARY_ROOM = 16_384  # bytes held from the start, so that a full disk can still be reported


def read_manifest(folder: Path, kind: str) -> dict[str, Any] | None:
    with suppress(InputError), json_fields(folder / f"{kind}.json", f"a {kind}") as fields:
        if fields["format"] == f"gng-engine {kind}":
            return fields
    return None


class OwnedFolder:
    """Nothing is removed or written before `_claim`. `names` matches the paths that are ours to write."""

    def __init__(self, path: Path, overwrite: bool, kind: str, names: str) -> None:
        self.path, self._manifest = path, path / f"{kind}.json"
        ours = re.compile(rf"({kind}\.json|{names})({PARTIAL_SUFFIX})?")
        with writing(path):
            if path.exists() and not path.is_dir():
                raise OutputError(f"{path} is a file. Give a folder for --out.")
            found = [*path.glob("*"), *path.glob("*/*")]
        self._earlier = sorted(file for file in found if ours.fullmatch(file.relative_to(path).as_posix()))
        if self._earlier == [Path(f"{self._manifest}{PARTIAL_SUFFIX}")]:  # of a process that was killed as it began
            self._earlier = []
        if self._earlier and read_manifest(path, kind) is None:
            raise OutputError(
                f"{self._earlier[0]} is in the way, and is not from a {kind} of ours. Choose another --out."
            )
        if self._earlier and not overwrite:
            raise OutputError(f"{path} holds earlier results. Choose another --out, or add --overwrite.")

    def _claim(self, summary: dict[str, Any], *subfolders: str) -> None:
        with writing(self.path):
            for file in self._earlier:
                if file != self._manifest:  # it shows whose the rest are, until it is replaced
                    file.unlink()
            for name in subfolders:
                (self.path / name).mkdir(parents=True, exist_ok=True)
        write_whole(self._manifest, [_padded(summary)])

    @contextmanager
    def _written_together(self, files: dict[str, bytes]) -> Iterator[None]:
        """All of a frame's files, or none: they go again if the block that lists the frame fails."""
        try:
            for name, content in files.items():
                write_whole(self.path / name, [content])
            yield
        except BaseException:
            for name in files:
                with suppress(OSError):
                    (self.path / name).unlink()
            raise

    def _restate(self, summary: dict[str, Any]) -> None:
        """In the room that the manifest already has."""
        with suppress(OSError), self._manifest.open("r+b") as file:
            file.write(_padded(summary))


def _padded(summary: dict[str, Any]) -> bytes:
    return json.dumps(summary, indent=2).encode().ljust(SUMMARY_ROOM)

"""A folder that one command fills. Earlier results go only on request, and only if the engine wrote them."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from engine.core.files import PARTIAL, write_whole, writing
from engine.core.locks import SUFFIX, locked_folder
from engine.core.ownership import check_spared, claimed_files, derived_files, manifest_of, read_manifest
from engine.errors import OutputError

SUMMARY_ROOM = 16_384  # bytes held from the start, so that a full disk can still be reported


class OwnedFolder:
    """Nothing is removed or written before `_claim`. From then until `release`, other commands are refused."""

    def __init__(self, path: Path, overwrite: bool, kind: str) -> None:
        self.path, self._overwrite, self._kind = path, overwrite, kind
        self._manifest, self._lock = manifest_of(path, kind), ExitStack()
        with writing(path):
            if path.exists() and not path.is_dir():
                raise OutputError(f"{path} is a file. Give a folder for --out.")
            with ExitStack() as moment:
                if (path / SUFFIX).exists():
                    moment.enter_context(locked_folder(path))
                self._replaced()

    def _replaced(self) -> list[Path]:
        """Earlier results, and before them what was derived from them."""
        earlier = claimed_files(self.path, self._kind)
        if all(re.fullmatch(self._manifest.name + PARTIAL, file.name) for file in earlier):
            return earlier  # none, or those of a process that was killed as it began
        if read_manifest(self.path, self._kind) is None:
            raise OutputError(
                f"{earlier[0]} is in the way, and is not from a {self._kind} of ours. Choose another --out."
            )
        if not self._overwrite:
            raise OutputError(f"{self.path} holds earlier results. Choose another --out, or add --overwrite.")
        return [*derived_files(self.path, self._kind), *earlier]

    def _claim(self, summary: dict[str, Any], sources: Sequence[Path], subfolders: Iterable[str]) -> None:
        with writing(self.path), ExitStack() as held:
            self.path.mkdir(parents=True, exist_ok=True)
            held.enter_context(locked_folder(self.path))
            replaced = self._replaced()  # another command may have written since the last look
            check_spared(sources, replaced)
            for file in replaced:
                if file != self._manifest:  # it shows whose the rest are, until it is replaced
                    file.unlink(missing_ok=True)
            for emptied in sorted({file.parent for file in replaced} - {self.path}, reverse=True):
                with suppress(OSError):
                    emptied.rmdir()
            for name in subfolders:
                (self.path / name).mkdir(exist_ok=True)
            write_whole(self._manifest, [_padded(summary)])
            self._lock = held.pop_all()

    def release(self) -> None:
        self._lock.close()

    def _write_together(self, files: dict[str, bytes], undo: ExitStack) -> None:
        """All of a frame's files, or none: they go again unless `undo` is disarmed."""
        for name, content in files.items():
            write_whole(self.path / name, [content])
            undo.callback(_discard, self.path / name)

    def _restate(self, summary: dict[str, Any]) -> None:
        """In the room that the manifest already has."""
        with suppress(OSError), self._manifest.open("r+b") as file:
            file.write(_padded(summary))


def _discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


def _padded(summary: dict[str, Any]) -> bytes:
    return json.dumps(summary, indent=2).encode().ljust(SUMMARY_ROOM)

"""A folder that one command fills frame by frame."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from engine.core.files import hash_of, write_whole, writing
from engine.core.locks import SUFFIX, locked_folder
from engine.core.ownership import Results, manifest_of, usual_names
from engine.core.seals import LongField, sealed
from engine.errors import OutputError
from engine.output.derived import link_to
from engine.output.replacing import Replacement
from engine.sources.source import Source

SUMMARY_ROOM = 16_384  # bytes held from the start, so that a full disk can still be reported


class OwnedFolder:
    """Nothing is removed or written before `_claim`. From then until `release`, other commands are refused."""

    def __init__(self, path: Path, overwrite: bool, kind: str, around: Sequence[Results] | None = None) -> None:
        self.path, self._overwrite, self._kind, self._around = path, overwrite, kind, around
        self._manifest, self._held = manifest_of(path, kind), ExitStack()
        self._origin: dict[str, Any] = {}
        with writing(path):
            if path.exists() and not path.is_dir():
                raise OutputError(f"{path} is a file. Give a folder for --out.")
            with ExitStack() as moment:
                if (path / SUFFIX).exists():
                    moment.enter_context(locked_folder(path))
                self._replacement({})

    def _replacement(self, summary: dict[str, Any]) -> Replacement:
        replacement = Replacement(self.path, self._kind, self._around)
        replacement.check_free(usual_names(self._kind, summary))
        replacement.check_wanted(self._overwrite)
        return replacement

    def _claim(self, summary: dict[str, Any], source: Source, read: Sequence[Path], subfolders: Iterable[str]) -> None:
        """Lock the folder and replace earlier results. `read` lists the command's input files, which must be spared."""
        origin = (source.arguments or {}).get("path")
        self._origin = {"made_from": [link_to(Path(origin), self.path)] if origin else []}
        with writing(self.path), ExitStack() as held:
            self.path.mkdir(parents=True, exist_ok=True)
            held.enter_context(locked_folder(self.path))
            replacement = self._replacement(summary)  # anything may have changed since the first check
            replacement.check_spared(read)
            replacement.remove()
            for name in subfolders:
                (self.path / name).mkdir(exist_ok=True)
            write_whole(self._manifest, [self._padded(summary)])
            self._hashes = held.enter_context(closing(LongField("sha256", "{}")))
            self._held = held.pop_all()

    def release(self) -> None:
        self._held.close()

    def _write(self, name: str, content: bytes) -> None:
        write_whole(self.path / name, [content])
        self._note(name, hashlib.sha256(content).hexdigest())

    def _write_together(self, files: dict[str, bytes], undo: ExitStack) -> None:
        """Write a frame's files. `undo` deletes them again unless the caller disarms it."""
        for name, content in files.items():
            undo.callback(_discard, self.path / name)
            self._write(name, content)

    def _note(self, name: str, digest: str) -> None:
        self._hashes.add(f"{json.dumps(name)}: {json.dumps(digest)}")

    def _conclude(self, summary: dict[str, Any], grown: Iterable[str], *long_fields: LongField) -> None:
        """Write the whole manifest. `grown` names the files that were written bit by bit."""
        for name in grown:
            with writing(self.path / name), suppress(FileNotFoundError):
                self._note(name, hash_of(self.path / name))
        write_whole(self._manifest, sealed(summary | self._origin, *long_fields, self._hashes))

    def _restate(self, summary: dict[str, Any]) -> None:
        """Rewrite the manifest in place, within its reserved space, so that a full disk cannot prevent it."""
        with suppress(OSError), self._manifest.open("r+b") as file:
            file.write(self._padded(summary))

    def _padded(self, summary: dict[str, Any]) -> bytes:
        return b"".join(sealed(summary | self._origin)).ljust(SUMMARY_ROOM)


def _discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()

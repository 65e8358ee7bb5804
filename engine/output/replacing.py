"""The one rule for replacing results: only on request, only our own files, and none that somebody has changed."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from engine.core.files import read_bytes, reading, writing
from engine.core.ownership import BATCH, Results, entries_of, manifest_of
from engine.core.seals import is_seal_broken
from engine.errors import InputError, OutputError
from engine.output.derived import with_derived

EARLIER = "earlier results. Choose another --out, or add --overwrite"


class Replacement:
    """The files to remove before a command writes to the folder. Construction raises if any must be kept."""

    def __init__(self, folder: Path, kind: str, around: Iterable[Results] | None = None) -> None:
        self._folder, self._kind = folder, kind
        with reading(folder):
            self.earlier = Results.at(folder, kind)
            self._doomed = with_derived(self.earlier, around) if self.earlier else []
            for results in self._doomed:
                if changed := results.changed():
                    raise _changed(changed, results.manifest, None if results is self.earlier else folder)
        self.check_free([manifest_of(folder, kind).name])

    def is_free(self, name: str) -> bool:
        return bool(self.earlier and self.earlier.claims(name)) or not (self._folder / name).exists()

    def check_free(self, names: Iterable[str] | re.Pattern[str]) -> None:
        """Raise if a name that the command will write is taken by a file that is not an earlier result."""
        for name in filter(names.fullmatch, entries_of(self._folder)) if isinstance(names, re.Pattern) else names:
            if not self.is_free(name):
                raise OutputError(
                    f"{self._folder / name} is in the way, and is not from a {self._kind} of ours. "
                    "Move it away, or choose another --out."
                )

    def check_wanted(self, overwrite: bool, what: str = EARLIER) -> None:
        """Require --overwrite. Call it last, so that the flag is advised only where it works and loses nothing."""
        if self.earlier and not overwrite:
            raise OutputError(f"{self._folder} holds {what}.")

    def check_spared(self, sources: Iterable[Path]) -> None:
        check_spared(sources, (file for results in self._doomed for file in results.files.values()))

    def remove(self) -> None:
        """What was derived goes first, and each manifest after its files, so that a stop leaves nothing unclaimed.

        This folder's manifest stays until the new one replaces it. A batch's stays too: it lists what was asked for.
        """
        with writing(self._folder):
            for results in reversed(self._doomed):
                files = [file for file in results.files.values() if file != results.manifest]
                for file in files + [results.manifest] * (results is not self.earlier and results.kind != BATCH):
                    file.unlink(missing_ok=True)
                for emptied in sorted({file.parent for file in files} | {results.folder}, reverse=True):
                    with suppress(OSError):
                        if emptied != self._folder:
                            emptied.rmdir()


def check_replaceable(file: Path, overwrite: bool) -> None:
    """Apply the rule for replacing results to a single file that holds its own hash."""
    if file.is_file() and is_seal_broken(read_bytes(file)):
        raise _changed([file])
    if file.exists() and not overwrite:
        raise OutputError(f"{file} exists. Choose another --out, or add --overwrite.")


def _changed(files: Sequence[Path], manifest: Path | None = None, base: Path | None = None) -> OutputError:
    """The error for edited files. An edited manifest must move with its folder, or the rest would be unclaimed."""
    subject = f"{files[0]} has" if len(files) == 1 else f"{files[0]} and {len(files) - 1} more of its folder have"
    fate = f"would go with the results in {base}" if base else "would be lost"
    moved = str(manifest.parent) if manifest in files and manifest else "it" if len(files) == 1 else "them"
    return OutputError(f"{subject} been edited, and {fate}. Move {moved} away, or choose another --out.")


def check_spared(sources: Iterable[Path], doomed: Iterable[Path]) -> None:
    """Refuse to remove or replace a file that is being read, by whatever path or link."""
    identities = {identity for file in doomed if (identity := _identity(file))}
    for source in sources if identities else ():
        if _identity(source) in identities:
            raise InputError(f"{source} is part of the source itself, and would be replaced. Choose another --out.")


def _identity(file: Path) -> object:
    try:
        facts = file.stat()
    except OSError:
        return None
    return (facts.st_dev, facts.st_ino) if facts.st_ino else file.resolve()

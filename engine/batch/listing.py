"""Which sources a batch has, and the folder that each one's results go in."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine.core.files import read_text, reading
from engine.core.ownership import BATCH, BATCH_LOCKS, BATCH_SUMMARY, RUN, manifest_of, read_manifest, without_results

LIST_SUFFIXES = {".txt", ".lst", ".list"}
LONGEST_NAME = 50  # letters, of up to four bytes


def expand(arguments: Iterable[str], out: Path) -> list[Path]:
    """Absolute paths, each once. A pattern that matches nothing stays, and is reported as a missing source."""
    found: dict[Path, Path] = {}
    for argument in arguments:
        is_list = Path(argument).suffix.lower() in LIST_SUFFIXES and Path(argument).is_file()
        for path in _listed(Path(argument)) if is_list else _matching(argument, Path()):
            if path.resolve() != out.resolve():
                found.setdefault(path.resolve(), Path(os.path.abspath(path)))  # noqa: PTH100 - links keep their names
    return list(found.values())


def _listed(file: Path) -> Iterator[Path]:
    """A source or a pattern on each line, relative to the list."""
    for line in read_text(file).splitlines():
        if (line := line.replace("\0", "").strip().strip('"')) and not line.startswith("#"):
            yield from _matching(line, file.parent)


def _matching(pattern: str, root: Path) -> list[Path]:
    """Expand a pattern, skipping the engine's own results. A path that is named in full is always taken."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - pathlib fails on an unknown user
    names = [] if os.path.lexists(root / pattern) else glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
    with reading(root / pattern):
        return without_results((root / name for name in sorted(names)), levels=2) or [root / pattern]


def name_folders(sources: list[Path], out: Path) -> dict[Path, Path]:
    """Each source's folder, named after it. If this or an earlier batch took the name, a hash of the path is added."""
    taken, folders = {BATCH_SUMMARY, BATCH_LOCKS, manifest_of(out, BATCH).name}, {}
    for source in sources:
        plain = (source.stem if source.is_file() else source.name)[:LONGEST_NAME].rstrip(". ") or "source"
        unique = f"{plain}-{hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:8]}"
        is_free = plain.casefold() not in taken and not (out / unique).exists() and _may_hold(out / plain, source)
        folders[source] = out / (plain if is_free else unique)
        taken.add(folders[source].name.casefold())
    return folders


def _may_hold(folder: Path, source: Path) -> bool:
    if (run := read_manifest(folder, RUN)) is None:
        return not folder.is_file() and folder.resolve() != source.resolve()
    earlier = (run.get("source_arguments") or {}).get("path")
    return earlier is not None and Path(earlier).resolve() == source.resolve()

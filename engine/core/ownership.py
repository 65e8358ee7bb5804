"""Which files are the engine's own results, and which of them rest on others."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.core.files import PARTIAL, json_fields, read_bytes
from engine.errors import InputError, OutputError

RUN, RECORDING, REPORT = "run", "recording", "report"
BATCH_SUMMARY, BATCH_LOCKS = "summary.csv", ".locks"
NAMES = {
    RUN: r"preview\.png|graph\.ply|tracks\.csv|overlay\.mp4|meshes/\d{6,}\.(ply|obj|glb)|masks/\d{6,}\.png",
    RECORDING: r"intrinsic\.json|rgb\.txt|depth\.txt|(color|depth)/\d{6,}\.(png|tiff)",
}
JOINTS = r"|joints\.(csv|pose)"  # beside a run without joints, these are somebody else's
SNAPSHOT = re.compile(r"snapshot-\d+\.png")
SAME_TIME = 2.0  # seconds; the coarsest clock that a file system has


def manifest_of(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.json"


def read_manifest(folder: Path, kind: str) -> dict[str, Any] | None:
    with suppress(InputError), json_fields(manifest_of(folder, kind), f"a {kind}") as fields:
        if fields["format"] == f"gng-engine {kind}":
            return fields
    return None


def _claims(folder: Path, kind: str) -> re.Pattern[str]:
    """The names that a command of this kind writes there. A report lists its own."""
    names = NAMES.get(kind)
    if names is None:
        listed = (read_manifest(folder, kind) or {}).get("files")
        names = "|".join(re.escape(str(name)) for name in listed) if isinstance(listed, list) else ""
    elif kind == RUN and ((read_manifest(folder, kind) or {}).get("settings") or {}).get("joints"):
        names += JOINTS
    return re.compile(rf"({kind}\.json|{names})({PARTIAL})?")


def claimed_files(folder: Path, kind: str) -> list[Path]:
    """Names are matched against what is there, so that none can lead out of the folder."""
    claims, found = _claims(folder, kind), [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(file for file in found if claims.fullmatch(file.relative_to(folder).as_posix()))


def without_results(paths: Iterable[Path], levels: int = 1) -> list[Path]:
    """The paths that are not a run's, a report's or a batch's, by the manifests up to `levels` folders above them."""
    claims_in: dict[Path, list[re.Pattern[str]]] = {}

    def is_claimed(file: Path, folder: Path) -> bool:
        if folder not in claims_in:
            claims = claims_in[folder] = [
                _claims(folder, kind) for kind in (RUN, REPORT) if read_manifest(folder, kind)
            ]
            claims += [SNAPSHOT] * bool(claims) + [re.compile(BATCH_SUMMARY)] * (folder / BATCH_LOCKS).is_dir()
        return any(claims.fullmatch(file.relative_to(folder).as_posix()) for claims in claims_in[folder])

    def is_result(path: Path) -> bool:
        if levels > 1 and path.is_dir():
            shown = [entry for entry in path.iterdir() if entry.name[0] != "."]
            return bool(shown) and all(map(is_result, shown))
        return any(is_claimed(path, folder) for folder in path.parents[:levels])

    return [path for path in paths if not is_result(path)]


def derived_files(folder: Path, kind: str) -> Iterator[Path]:
    """Inside a recording's folder, its runs; inside a run's, its reports. Each manifest follows its files."""
    made = RUN if kind == RECORDING else REPORT
    for place in (folder, *sorted(folder.glob("*/"))):
        if (fields := read_manifest(place, made)) and _was_made_from(folder, place, made, fields):
            if made == RUN:
                yield from derived_files(place, RUN)
            manifest = manifest_of(place, made)
            for file in claimed_files(place, made):
                if made == REPORT and file != manifest and file.suffix != ".pfsx":  # ELAN saves its layout there
                    _check_unedited(file, manifest, fields)
                if file != manifest:
                    yield file
            yield manifest


def _was_made_from(folder: Path, place: Path, kind: str, fields: dict[str, Any]) -> bool:
    if kind == RUN:
        source = (fields.get("source_arguments") or {}).get("path")
        return source is not None and folder.resolve() in (Path(source).resolve(), Path(source).resolve().parent)
    usual = ".." if place.name == REPORT and "summary.json" in fields.get("files", ()) else None
    run = fields.get("run", usual)
    return isinstance(run, str) and (place / run).resolve() == folder.resolve()


def _check_unedited(file: Path, manifest: Path, fields: dict[str, Any]) -> None:
    """People annotate a report's ELAN file in place. The first reports have no hashes, only their times."""
    stated = fields.get("sha256", {}).get(file.relative_to(manifest.parent).as_posix())
    if digest_of(read_bytes(file)) != stated if stated else is_newer(file, manifest):
        raise OutputError(
            f"{file} has been edited, and would be removed with the results that it describes. "
            "Move it away, or choose another --out."
        )


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_newer(file: Path, other: Path) -> bool:
    return file.stat().st_mtime > other.stat().st_mtime + SAME_TIME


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

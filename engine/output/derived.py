"""Which results were made from which others."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from engine.core.ownership import BATCH, BATCH_LOCKS, RECORDING, REPORT, RUN, Results, manifest_of


def link_to(path: Path, folder: Path) -> str | None:
    """The path relative to `folder`, so that it holds when both are moved. None on another drive."""
    with suppress(ValueError):
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return None


def with_derived(replaced: Results, around: Iterable[Results] | None = None) -> list[Results]:
    """`replaced` and all results derived from it, at any depth of its folder or in its batch.

    A batch looks for its reports once, and gives each run its own as `around`.
    """
    if replaced.kind == BATCH:  # only its table is replaced; each run handles its own results
        return [replaced]
    if around is None:
        around = _around(replaced.folder.resolve().parent) if replaced.kind == RUN else ()
    found = [replaced]
    others = [*_results_under(replaced.folder, (RUN, REPORT, BATCH), but=replaced), *around]
    for base in found:  # grows during the loop
        resting = [other for other in others if _rests_on(other, base)]
        found += resting
        others = [other for other in others if other not in resting]
    return found


def reports_of_batch(folder: Path) -> list[Results]:
    """The reports in a batch's folder, except those inside its runs, which each run finds itself."""
    return list(_results_under(folder, (REPORT,), enters_runs=False))


def is_report_of(report: Results, run: Path) -> bool:
    """Whether the report measures this run, alone or as part of its corpus."""
    usual = ".." if report.folder.name == REPORT and report.claims("summary.json") else None  # old reports: no link
    if report.kind != REPORT or not isinstance(link := report.fields.get("run", usual), str):
        return False
    measured, run = (report.folder / link).resolve(), run.resolve()
    return measured == run or (measured == run.parent and not manifest_of(measured, RUN).exists())


def _around(folder: Path) -> list[Results]:
    """The corpus reports and batch around a run. Only a batch's folder is walked: another may hold anything."""
    if (folder / BATCH_LOCKS).is_dir():
        return [*reports_of_batch(folder), *filter(None, [Results.at(folder, BATCH)])]
    places = folder, *(manifest.parent for manifest in folder.glob(f"*/{REPORT}.json"))
    reports = filter(None, (Results.at(place, REPORT) for place in places))
    return [report for report in reports if report.fields.get("run") == link_to(folder, report.folder)]


def _results_under(
    top: Path, kinds: Iterable[str], but: Results | None = None, enters_runs: bool = True
) -> Iterator[Results]:
    for name, subfolders, files in os.walk(top):
        folder = Path(name)
        if not enters_runs and folder != top and f"{RUN}.json" in files:
            subfolders.clear()
            continue
        for kind in kinds:
            is_there = f"{kind}.json" in files or (kind == BATCH and BATCH_LOCKS in subfolders)
            if is_there and not (but and (folder, kind) == (but.folder, but.kind)):
                yield from filter(None, [Results.at(folder, kind)])
        subfolders[:] = sorted(subfolder for subfolder in subfolders if subfolder[0] != ".")


def _rests_on(other: Results, base: Results) -> bool:
    home = base.folder.resolve()
    if base.kind == RUN and (
        is_report_of(other, home) or (other.kind == BATCH and other.folder.resolve() == home.parent)
    ):
        return True
    for origin in _origins(other):
        if origin == home:  # a recording is read as a whole, but results may lie beside somebody's pictures
            if base.kind == RECORDING:
                return True
        elif origin.is_relative_to(home):
            name = origin.relative_to(home).as_posix()
            if name in base.files or any(own.startswith(name + "/") for own in base.files):
                return True
    return False


def _origins(results: Results) -> list[Path]:
    """The files or folders that were read. Runs of earlier releases have only an absolute path."""
    links, arguments = results.fields.get("made_from"), results.fields.get("source_arguments")
    if not isinstance(links, list):
        links = [arguments.get("path")] if isinstance(arguments, dict) else []
    return [(results.folder / link).resolve() for link in links if isinstance(link, str)]

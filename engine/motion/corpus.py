"""One report for all the recordings of a batch."""

from pathlib import Path
from typing import Any

from engine.core.files import reading
from engine.core.ownership import RUN, manifest_of, read_manifest
from engine.errors import InputError
from engine.motion.report import MotionReport, check_options
from engine.motion.warnings import COMPLETED, FAILED, status_of
from engine.output import stored_batch, tracks_table
from engine.output.report_folder import ReportFolder
from engine.output.stored_batch import Given, given_to

NOT_STARTED, MISSING = "not_started", "missing"


def recordings_of(folder: Path) -> dict[str, Given | None]:
    """The last batch's recordings and all other runs in the folder, by name. Empty if the folder is itself a run."""
    if not folder.is_dir() or (folder / tracks_table.NAME).exists() or read_manifest(folder, RUN):
        return {}
    with reading(folder):
        given = {recording.name: recording for recording in given_to(folder)}
        runs = [run.name for run in folder.iterdir() if run.name not in given and read_manifest(run, RUN)]
    return {name: given.get(name) for name in sorted([*given, *runs])}


def write_corpus(
    batch: Path, recordings: dict[str, Given | None], folder: ReportFolder, fps: float | None, hold_speed: float | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """Write the corpus tables. Returns summary.csv's rows, at least one a recording, and unreadable runs' errors."""
    check_options(fps, hold_speed)
    rows: list[dict[str, Any]] = []
    phases, failures = [], []
    for name, given in recordings.items():
        has_run = Path(name).name == name and manifest_of(batch / name, RUN).is_file()
        run = (read_manifest(batch / name, RUN) or {}) if has_run else None
        status, notes = _standing(given, run)
        own: list[dict[str, Any]] = []
        if run is not None:
            try:
                measured = MotionReport(batch / name, fps, hold_speed, keeps_clock=True, notes=notes)
            except InputError as error:
                failures.append(str(error))
                notes = [*notes, str(error)]
            else:
                own, notes = measured.rows(), measured.warnings
                phases += [{"name": name} | phase for phase in measured.phases()]
                measured.write_elan(folder, f"{name}/")
        for row in own or [{"name": None, "warnings": "; ".join(notes)}]:
            rows.append({"name": name, "hand": row.pop("name"), "status": status} | row)
    folder.add_table("summary.csv", rows)
    if phases:
        folder.add_table("phases.csv", phases)
    return rows, failures


def _standing(given: Given | None, run: dict[str, Any] | None) -> tuple[str, list[str]]:
    """A recording's status and notes from the batch. A killed batch did not record which runs it finished."""
    error = given.error.rstrip(".") if given and given.status == stored_batch.FAILED else None
    is_unfinished = given is not None and given.status == stored_batch.UNFINISHED
    if run is None:
        if error is not None:
            return FAILED, [f"it failed, and has no results: {error}"]
        return (NOT_STARTED, ["the batch never started it"]) if is_unfinished else (MISSING, ["its results are gone"])
    if error is not None and status_of(run) != FAILED:
        whose = ", so these figures are of an earlier run" if status_of(run) == COMPLETED else ""
        return FAILED, [f"the batch failed on it ({error}){whose}"]
    if given and is_unfinished and given.fingerprint not in (None, run.get("fingerprint")):
        return NOT_STARTED, ["the batch never started it, so these figures are of a run with other settings"]
    return status_of(run), []

"""One report for all the runs of a batch."""

from pathlib import Path
from typing import Any

from engine.core.files import reading
from engine.core.ownership import RUN, read_manifest
from engine.errors import InputError
from engine.motion.report import MotionReport, check_options
from engine.output import tracks_table
from engine.output.report_folder import ReportFolder


def runs_of_batch(folder: Path) -> list[Path]:
    """Empty if it is a run itself."""
    if not folder.is_dir() or (folder / tracks_table.NAME).exists() or read_manifest(folder, RUN):
        return []
    with reading(folder):
        return [run for run in sorted(folder.iterdir()) if run.is_dir() and read_manifest(run, RUN)]


def write_corpus(
    runs: list[Path], folder: ReportFolder, fps: float | None, hold_speed: float | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows of summary.csv, in which every run has at least one; and why some could not be measured."""
    check_options(fps, hold_speed)
    rows: list[dict[str, Any]] = []
    phases, failures = [], []
    for run in runs:
        try:
            measured = MotionReport(run, fps, hold_speed, keeps_clock=True)
        except InputError as error:
            failures.append(str(error))
            rows.append({"name": run.name, "hand": None, "warnings": str(error)})
            continue
        own = measured.rows() or [{"name": None, "warnings": "; ".join(measured.warnings)}]
        rows += [{"name": run.name, "hand": row.pop("name")} | row for row in own]
        phases += [{"name": run.name} | phase for phase in measured.phases()]
        measured.write_elan(folder, f"{run.name}/")
    folder.add_table("summary.csv", rows)
    if phases:
        folder.add_table("phases.csv", phases)
    return rows, failures

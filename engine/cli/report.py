"""engine report"""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, echo

from engine.cli import options

if TYPE_CHECKING:
    from engine.motion.measures import Units

SHOWN = {
    "path": "path_length",
    "peak speed": "peak_speed",
    "mean speed": "mean_speed",
    "holds": "holds",
    "moves": "movements",
}
MOST_ROWS = 20


def report(
    results: Annotated[Path, Argument(help="The folder that `engine run` or `engine batch` made, or a tracks.csv.")],
    out: Annotated[Path | None, Option(help="Folder for the report; RESULTS/report if left out.")] = None,
    fps: options.Fps = None,
    hold_speed: Annotated[float | None, Option(help="A slower hand is held; in metres or pixels a second.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure how each hand moved in a run or a batch: path, speed, holds and the sign space, with ELAN tiers."""
    from engine.core.locks import locked_folder
    from engine.motion.corpus import recordings_of, write_corpus
    from engine.motion.report import MotionReport
    from engine.output.report_folder import ReportFolder, lies_in

    run = results.parent if results.is_file() else results
    out, settings = out or run / "report", {"results": results, "fps": fps, "hold_speed": hold_speed}
    recordings = recordings_of(results)
    with ExitStack() as held:
        if run.is_dir() and lies_in(out, run) and not lies_in(run, out):  # no run may change under its own report
            held.enter_context(locked_folder(run))
        measured = None if recordings else MotionReport(results, fps, hold_speed)
        folder = held.enter_context(ReportFolder(out, overwrite, settings, [results], run))
        if measured:
            measured.write(folder)
        else:
            rows, failures = write_corpus(results, recordings, folder, fps, hold_speed)
    if measured:
        for warning in measured.warnings:
            echo(f"Warning: {warning}.", err=True)
        _print_hands(measured.hands, measured.units, out)
        return
    for failure in failures:
        echo(f"Left out: {failure}", err=True)
    _print_corpus(rows, out)
    if failures:
        raise Exit(1)


def _print_corpus(rows: list[dict[str, Any]], out: Path) -> None:
    statuses = Counter({row["name"]: row["status"].replace("_", " ") for row in rows}.values())
    tally = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    hands, doubtful = sum(bool(row["hand"]) for row in rows), len({row["name"] for row in rows if row["warnings"]})
    echo(f"{hands} hands in {statuses.total()} recordings ({tally}); {doubtful} recordings have warnings.")
    echo(f"See {out / 'summary.csv'}.")


def _print_hands(hands: list[dict[str, Any]], units: "Units", out: Path) -> None:
    from engine.cli.terminal import print_table

    if not hands:
        echo(f"No hand was seen in this run, so {out} has an empty summary.")
        return
    shown = sorted(hands, key=lambda hand: -hand["frames_measured"])[:MOST_ROWS]
    shown = [hand for hand in hands if hand in shown]
    print_table(
        [f"in {units.length} and {units.time}", "person", "measured", *SHOWN],
        (
            [hand["name"], hand["person"], f"{hand['measured_share']:.0%}", *map(hand.get, SHOWN.values())]
            for hand in shown
        ),
    )
    if len(hands) > len(shown):
        echo(f"summary.csv has {len(hands) - len(shown)} more hands, which were seen less.")
    for hand in shown:
        if hand["warnings"]:
            echo(f"Warning: {hand['name']}: {'; '.join(hand['warnings'])}.", err=True)
    if units.time != "s":
        echo("The source had no clock. Add --fps N for seconds, and for ELAN tiers.")
    echo(f"The report is in {out}.")

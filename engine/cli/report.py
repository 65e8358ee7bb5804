"""engine report"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from engine.cli import options

SHOWN = "frames_seen", "path_length", "peak_speed", "mean_speed", "holds", "movements", "hull_volume", "hull_area"


def report(
    results: Annotated[Path, Argument(help="The folder that `engine run --out` made, or its tracks.csv.")],
    out: Annotated[Path | None, Option(help="Folder for the report; RESULTS/report if left out.")] = None,
    fps: options.Fps = None,
    hold_speed: Annotated[float | None, Option(help="A slower hand is held; in metres or pixels a second.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure how each hand moved in a run: path, speed, holds and the sign space, with plots and ELAN tiers."""
    from engine.cli.terminal import print_table
    from engine.locks import locked_folder
    from engine.output.report_folder import ReportFolder, lies_in
    from engine.tracks.report import MotionReport

    run = results.parent if results.is_file() else results
    out, settings = out or run / "report", {"results": results, "fps": fps, "hold_speed": hold_speed}
    with ExitStack() as held:
        if run.is_dir() and lies_in(out, run) and not lies_in(run, out):  # no run may change under its own report
            held.enter_context(locked_folder(run))
        measured = MotionReport(results, fps, hold_speed)
        measured.write(held.enter_context(ReportFolder(out, overwrite, settings, [results], run)))
    if not (hands := measured.summary()["hands"]):
        echo(f"No hand was seen in this run, so {out} has only an empty summary.")
        return
    length, time, _ = measured.units
    rows = ([name, *(hand[name] for hand in hands)] for name in SHOWN if name in hands[0])
    print_table([f"in {length} and {time}", *(hand["name"] for hand in hands)], rows)
    if time != "s":
        echo("The source had no clock. Add --fps N for seconds, and for ELAN tiers.")
    echo(f"The report is in {out}.")

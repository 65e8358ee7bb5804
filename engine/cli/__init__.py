"""The `engine` command. Each subcommand imports the engine only when it runs, so that help is quick."""

import logging
import os
import sys
import warnings

import typer

from engine.cli.batch import batch
from engine.cli.bench import bench
from engine.cli.compare import compare
from engine.cli.demo import demo
from engine.cli.doctor import doctor
from engine.cli.evaluate import evaluate
from engine.cli.record import record
from engine.cli.report import report
from engine.cli.run import run
from engine.cli.signs import signs
from engine.cli.stopping import stop_on_signals
from engine.cli.train import train
from engine.cli.view import view
from engine.cli.weights import weights
from engine.core.garbage import collect_seldom
from engine.errors import EngineError

app = typer.Typer(
    help="Find hands and faces by landmarks and skin colour, and follow them as a coloured 3D mesh.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, run, batch, record, view, report, doctor, weights, bench, train, evaluate, compare):
    app.command()(command)
app.add_typer(signs, name="signs")


def main() -> None:
    collect_seldom()
    logging.basicConfig(format="%(message)s")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # a bad file gets our one message
    warnings.filterwarnings("ignore", module="PIL")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a label in a script that it lacks
    stop_on_signals()
    try:
        app(prog_name="engine")
    except EngineError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

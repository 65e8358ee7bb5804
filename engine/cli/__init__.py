"""The `engine` command. Each subcommand imports the engine only when it runs, so that help is quick."""

import logging
import sys

import typer

from engine.cli.demo import demo
from engine.cli.run import run
from engine.errors import EngineError

app = typer.Typer(
    help="Find hands and faces by skin colour, and follow them as a coloured 3D mesh.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(run)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="engine")
    except EngineError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

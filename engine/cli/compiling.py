"""The first run's wait for Numba: announced, and shared with a second process."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

import typer
from numba.core import event

from engine.overlap import core_count
from engine.pipeline import Engine


class _Notice(event.Listener):
    shown = False

    def __init__(self, then: Callable[[], object]) -> None:
        self._then = then

    def on_start(self, _event: object) -> None:
        if not _Notice.shown:
            _Notice.shown = True
            typer.echo("Compiling kernels. This happens once, and takes up to a minute.", err=True)
            self._then()

    def on_end(self, _event: object) -> None:
        pass


def compile_notice(then: Callable[[], object] = lambda: None) -> AbstractContextManager[None]:
    return event.install_listener("numba:compile", _Notice(then))


def warm_up(engine: Engine) -> None:
    with ExitStack() as helpers:

        def get_help() -> None:
            if core_count() > 1:
                command = [sys.executable, "-P", "-m", "engine.rehearsal"]
                helpers.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))

        with compile_notice(get_help):
            engine.warm_up()

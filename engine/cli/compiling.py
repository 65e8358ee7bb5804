"""The first run's wait for the landmark models, and for Numba, which a second process shares."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace

import typer
from numba.core import event

from engine.config import Config
from engine.core.concurrency import core_count
from engine.errors import WeightsError
from engine.people.weights import named_folder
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


def by_colour_if_need_be(config: Config) -> Config:
    """For commands that must work on any machine. A named folder and joints are not passed over."""
    try:
        Engine(config).load_networks()
    except WeightsError as error:
        if named_folder(config.weights) or config.joints:
            raise
        typer.echo(f"Going on by colour alone, with no tracks. {error}", err=True)
        return replace(config, adapt=False, tracks=False)
    return config


def warm_up(engine: Engine, has_pictures: bool = True) -> None:
    if has_pictures:
        engine.load_networks()
    with ExitStack() as helpers:

        def get_help() -> None:
            if core_count() > 1:
                command = [sys.executable, "-P", "-m", "engine.warmup"]
                helpers.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))

        with compile_notice(get_help):
            engine.compile()

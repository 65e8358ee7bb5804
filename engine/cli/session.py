"""A run as the terminal sees it: progress, Ctrl-C and a closing summary."""

import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

import typer
from numba.core import event

from engine.cli.terminal import progress_bar
from engine.config import Config
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.pipeline import Engine
from engine.runner import run_source
from engine.sources.source import Source

INTERRUPTED = 130


def run_session(
    config: Config,
    open_source: Callable[[], Source],
    out: Path | None,
    overwrite: bool,
    limit: int | None = None,
    live: bool = False,
) -> None:
    folder = None if out is None else RunFolder(out, overwrite)
    engine = Engine(config)
    if live:  # a camera's frames do not wait
        _warm_up(engine)
    with open_source() as source:
        if not live:
            _warm_up(engine)
        total = min(filter(None, (source.length, limit)), default=None)
        with closing(RunLog(engine, source)) as log, _ctrl_c() as interrupted, progress_bar("frames") as progress:
            task = progress.add_task("", total=total)

            def after_frame() -> bool:
                progress.advance(task)
                return interrupted.is_set()

            run_source(engine, source, log, folder, limit, after_frame)
    typer.echo(_summary(log, out))
    if log.ended == "interrupted":
        raise typer.Exit(INTERRUPTED)


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, _event: object) -> None:
        if not self.shown:
            typer.echo("Compiling kernels. This happens once, and takes up to a minute.", err=True)
        self.shown = True

    def on_end(self, _event: object) -> None:
        pass


def _warm_up(engine: Engine) -> None:
    with event.install_listener("numba:compile", _CompileNotice()):
        engine.warm_up()


@contextmanager
def _ctrl_c() -> Iterator[Event]:
    """The first Ctrl-C sets the event, so that the frame in hand is finished. A second interrupts at once."""
    pressed = Event()

    def handle(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)


def _summary(log: RunLog, out: Path | None) -> str:
    facts = log.summary()
    stages = facts["stage_ms"]
    lines = [
        f"{log.ended.capitalize()}: {log.frames} frame{'s' * (log.frames != 1)} in {log.elapsed:.1f} s, "
        f"{facts['frames_dropped']} dropped, {log.empty_frames} with no skin to mesh.",
        f"Engine ({facts['backend']}): {stages.get('mask', 0) + stages.get('mesh', 0):.1f} ms and "
        f"{log.vertices // max(log.frames, 1)} vertices a frame, on average.",
        f"Results are in {out}; see preview.png." if out else "Nothing was saved. Add --out DIR to keep the meshes.",
    ]
    if facts["calibration"] == "typical values":
        lines.insert(2, "Depth rests on a typical Kinect's calibration. Give yours with --calibration FILE.")
    return "\n".join(lines)

"""A run as the terminal sees it: progress, Ctrl-C and a closing summary."""

import sys
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import typer

from engine.cli.compiling import warm_up
from engine.cli.options import lookahead_of
from engine.cli.stopping import INTERRUPTED
from engine.cli.streaming import Send, say
from engine.cli.terminal import counting_frames
from engine.config import Config
from engine.core.arrays import on_host
from engine.errors import InputError
from engine.output.exports import chosen_formats
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from engine.pipeline import Engine
from engine.result import Result
from engine.sources.cameras.live import LiveCamera
from engine.sources.source import Source
from engine.viewer.link import Viewer, ViewerFrame


def output_folder(
    config: Config, out: Path | None, overwrite: bool, exports: list[str] | None, overlay: bool
) -> RunFolder | None:
    if out is None and (exports or overlay):
        raise InputError("--export and --overlay write files, so they need --out DIR.")
    return RunFolder(out, overwrite, chosen_formats(exports or (), config.mesh), overlay) if out else None


def run_session(
    config: Config,
    source: Source,
    folder: RunFolder | None,
    view: bool,
    send: Send | None = None,
    limit: int | None = None,
    lookahead: float | None = None,
) -> None:
    if source.is_live and lookahead:
        say("A live camera's frames are never held back, so --lookahead has no effect. Record the take, and run that.")
    lookahead = lookahead_of(lookahead, is_streamed=bool(send))
    if source.is_live and not (folder or view or send):
        say("Nothing is being saved. To keep this take, press Ctrl-C and add --out DIR.")
    with ExitStack() as held:
        viewer = held.enter_context(Viewer(source.name, folder.path if folder else Path())) if view else None
        engine = Engine(config)
        warm_up(engine, source.has_pictures, source if isinstance(source, LiveCamera) else None)
        if viewer:
            viewer.wait_until_open()
        log, numbers = held.enter_context(closing(RunLog(engine, source, lookahead))), count()
        with counting_frames(source.length, limit) as count_frame:

            def after_frame(result: Result) -> str | None:
                number = next(numbers)
                if viewer:
                    viewer.show(
                        ViewerFrame(number, result.mesh, result.mask, on_host(result.frame.color), result.tracks)
                    )
                is_closed = (send and not send(number, result, source)) or (viewer and viewer.closed.is_set())
                return "interrupted" if count_frame() else "closed" if is_closed else None

            run_source(engine, source, log, folder, limit, after_frame)
        source.close()
        say(_summary(log, folder.path if folder else None))
        if log.ended == "interrupted":
            raise typer.Exit(INTERRUPTED)
        if viewer and sys.stdin.isatty() and not viewer.closed.is_set():  # a script must not be kept waiting
            say("Close the window to leave.")
            viewer.closed.wait()


def _summary(log: RunLog, out: Path | None) -> str:
    facts = log.summary()
    processing = sum(ms for stage, ms in facts["stage_ms"].items() if stage not in ("read", "write"))
    lacking = "no skin to mesh" if log.config.mask else "nobody in sight"
    vertices = f" and {log.vertices // max(log.frames, 1)} vertices" * log.config.mask
    lines = [
        f"{log.ended.capitalize()}: {log.frames} frame{'s' * (log.frames != 1)} in {log.elapsed:.1f} s, "
        f"{facts['frames_dropped']} dropped, {log.empty_frames - log.unmeasured_frames} with {lacking}.",
        f"Engine ({facts['backend']}): {processing:.1f} ms{vertices} a frame, on average.",
        f"Results are in {out}; see preview.png." if out else "Nothing was saved. Add --out DIR to keep the results.",
    ]
    if log.unmeasured_frames:
        cause = "the skin has no depth readings: it may be too near the sensor, or out of its view"
        lines.insert(
            1, f"In {log.unmeasured_frames} frame(s), from {log.unmeasured[0]} to {log.unmeasured[1]}, {cause}."
        )
    if facts["calibration"] == "typical values":
        lines.insert(2, "Depth rests on a typical Kinect's calibration. Give yours with --calibration FILE.")
    return "\n".join(lines)

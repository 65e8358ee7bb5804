"""engine record"""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli import options
from engine.cli.stopping import INTERRUPTED


def record(
    out: Annotated[Path, typer.Option(help="Folder for the recording.")],
    source: options.Source = None,
    device: options.Device = None,
    frames: options.Frames = None,
    calibration: options.Calibration = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    fps: options.Fps = None,
    color: options.Color = None,
    depth: options.Depth = None,
    color_topic: options.ColorTopic = None,
    depth_topic: options.DepthTopic = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save a camera's frames without loss, until Ctrl-C. `engine run` then gives what it would have given live."""
    from engine.cli.terminal import counting_frames
    from engine.output.recorder import Recorder
    from engine.sources.opening import open_source

    recorder, reading = Recorder(out, overwrite), options.reading_of(locals())
    with (
        open_source(source, device=device, **reading) as opened,
        counting_frames(opened.length, frames) as count_frame,
    ):
        recorder.record(opened, frames, count_frame)
    typer.echo(f"{recorder.ended.capitalize()}: {recorder.frames} frame(s) saved in {out}, {opened.dropped} dropped.")
    if recorder.ended == "interrupted":
        raise typer.Exit(INTERRUPTED)

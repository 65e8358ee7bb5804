"""engine bench"""

import json
import re
from dataclasses import replace
from itertools import product
from typing import Annotated

from typer import Option, echo

from engine.cli import options
from engine.config import Config
from engine.errors import InputError

SIZES = "640x480", "1280x720", "1920x1080"
SHOWN = {
    "vertices": "vertices",
    "stream_frames_per_second": "frames/s",
    "median_ms": "median ms",
    "p99_ms": "99% ms",
    "first_ms": "first ms",
}
TRIED = {"mode": "mode", "size": "size", "cpu_ms": "CPU ms", "gpu_ms": "GPU ms", "backend": "chosen"}


def bench(
    size: Annotated[
        list[str] | None, Option(metavar="WIDTHxHEIGHT", help="Repeat it for more; three usual ones if left out.")
    ] = None,
    frames: Annotated[int, Option(min=1, help="How many to time at each size.")] = 300,
    nodes: options.Nodes = Config.nodes,
    backend: options.Backend = Config.backend,
    adapt: options.Adapt = Config.adapt,
    tracks: options.Tracks = Config.tracks,
    mesh: options.Mesh = Config.mesh,
    weights: options.Weights = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each stage's time and the versions.")] = False,
) -> None:
    """Measure this machine's throughput on the synthetic scene: by default, with joints, and by colour alone.

    It needs no camera, data or other program.
    """
    from engine.cli.compiling import by_colour_if_need_be, warm_up
    from engine.cli.terminal import print_table, progress_bar
    from engine.core.concurrency import thread_count
    from engine.diagnostics.throughput import measure
    from engine.output.run_log import versions
    from engine.pipeline import Engine

    sizes = [_size(text) for text in size or SIZES]
    config = by_colour_if_need_be(Config(nodes, backend, adapt=adapt, tracks=tracks, mesh=mesh, weights=weights))
    modes = _modes(config)
    for each in modes.values():
        warm_up(Engine(each))
    with progress_bar("measurements") as progress:
        cases = progress.track(list(product(modes, sizes)))
        rows = [{"mode": mode, **measure(modes[mode], each, frames)} for mode, each in cases]
    if as_json:
        results = {"results": rows[: len(sizes)], "other_modes": rows[len(sizes) :]}
        echo(
            json.dumps({"versions": versions(), "threads": thread_count(None), **_stages(config), **results}, indent=2)
        )
        return
    print_table(["mode", "size", *SHOWN.values()], ([row[name] for name in ("mode", "size", *SHOWN)] for row in rows))
    backends = " and ".join(sorted({row["backend"] for row in rows}))
    echo(f"On the {backends} backend{'s' * (' ' in backends)}, without reading or writing.")
    echo("Frames a second are of a recording, whose frames overlap. Milliseconds are the wait for one live frame.")
    if tried := [row | row["gpu_trial"] for row in rows if row["gpu_trial"]]:
        echo(f"\nThe trials of the backend auto, on the {tried[0]['card'] or 'GPU'}:")
        print_table([*TRIED.values()], ([row[name] for name in TRIED] for row in tried))
        for failure in dict.fromkeys(row["failure"] for row in tried if row["failure"]):
            echo(failure)


def _modes(config: Config) -> dict[str, Config]:
    """The configurations to time: all three modes, or only `config` if it switches a stage off."""
    if off := [f"--no-{name}" for name, is_on in _stages(config).items() if not is_on]:
        return {" ".join(off): config}
    by_colour = replace(config, adapt=False, tracks=False)
    return {"defaults": config, "joints": replace(config, joints=True), "colour only": by_colour}


def _stages(config: Config) -> dict[str, bool]:
    return {"adapt": config.adapt, "mesh": config.mesh, "tracks": config.tracks}


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,6})[xX](\d{1,6})", text)):
        raise InputError(f"--size must be a width and a height, such as 640x480, not {text!r}.")
    return int(match[1]), int(match[2])

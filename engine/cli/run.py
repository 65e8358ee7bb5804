"""engine run"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engine.cli import options
from engine.config import Config


def run(
    source: Annotated[Path | None, Argument(help="A recording folder, a fakenect dump or a picture.")] = None,
    device: Annotated[str | None, Option(metavar="kinect", help="A camera, in place of SOURCE.")] = None,
    out: options.Out = None,
    frames: Annotated[int | None, Option(min=1, help="Stop after this many frames.")] = None,
    nodes: options.Nodes = Config.nodes,
    seed: options.Seed = Config.seed,
    backend: options.Backend = Config.backend,
    model: options.Model = None,
    adapt: options.Adapt = Config.adapt,
    calibration: Annotated[Path | None, Option(help="A Kinect v1 calibration, or Open3D intrinsics.")] = None,
    near: Annotated[float, Option(help="Drop skin nearer than this, in metres.")] = Config.depth_range[0],
    far: Annotated[float, Option(help="Drop skin farther than this, in metres.")] = Config.depth_range[1],
    overwrite: options.Overwrite = False,
) -> None:
    """Turn the frames of a camera, recording or picture into meshes. Ctrl-C ends the run cleanly."""
    from engine.cli.session import run_session
    from engine.sources.opening import open_source

    config = Config(nodes=nodes, backend=backend, seed=seed, model=model, adapt=adapt, depth_range=(near, far))
    run_session(
        config,
        lambda: open_source(source, device=device, calibration=calibration),
        out,
        overwrite,
        frames,
        bool(device),
    )

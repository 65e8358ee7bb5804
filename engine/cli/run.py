"""engine run"""

from engine.cli import options
from engine.config import Config


def run(
    source: options.Source = None,
    device: options.Device = None,
    out: options.Out = None,
    view: options.View = False,
    frames: options.Frames = None,
    nodes: options.Nodes = Config.nodes,
    seed: options.Seed = Config.seed,
    backend: options.Backend = Config.backend,
    model: options.Model = None,
    adapt: options.Adapt = Config.adapt,
    tracks: options.Tracks = Config.tracks,
    mesh: options.Mesh = Config.mesh,
    weights: options.Weights = None,
    calibration: options.Calibration = None,
    depth_scale: options.DepthScale = None,
    fps: options.Fps = None,
    mirrored: options.Mirrored = False,
    near: options.Near = Config.depth_range[0],
    far: options.Far = Config.depth_range[1],
    export: options.Export = None,
    overlay: options.Overlay = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a camera, recording, video, picture or point cloud into meshes. Ctrl-C ends the run cleanly."""
    from engine.cli.session import output_folder, run_session
    from engine.sources.opening import open_source

    config = Config(
        nodes=nodes,
        backend=backend,
        seed=seed,
        model=model,
        adapt=adapt,
        depth_range=(near, far),
        mirrored=mirrored,
        tracks=tracks,
        mesh=mesh,
        weights=weights,
    )
    folder = output_folder(config, out, overwrite, export, overlay)
    with open_source(source, device=device, calibration=calibration, depth_scale=depth_scale, fps=fps) as opened:
        run_session(config, opened, folder, view, frames)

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
    mask: options.Mask = Config.mask,
    mesh: options.Mesh = Config.mesh,
    joints: options.Joints = Config.joints,
    lookahead: options.Lookahead = None,
    weights: options.Weights = None,
    calibration: options.Calibration = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    fps: options.Fps = None,
    color: options.Color = None,
    depth: options.Depth = None,
    color_topic: options.ColorTopic = None,
    depth_topic: options.DepthTopic = None,
    mirrored: options.Mirrored = False,
    near: options.Near = Config.depth_range[0],
    far: options.Far = Config.depth_range[1],
    export: options.Export = None,
    overlay: options.Overlay = False,
    stream: options.Stream = False,
    publish: options.Publish = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a camera, recording, bag, video, picture or point cloud into meshes. Ctrl-C ends the run cleanly."""
    from engine.cli.session import output_folder, run_session
    from engine.cli.streaming import receivers
    from engine.sources.opening import open_source

    config = options.config_of(locals())
    options.lookahead_of(lookahead)  # validate before a camera is opened
    folder = output_folder(config, out, overwrite, export, overlay)
    reading = options.reading_of(locals())
    with receivers(stream, publish) as send, open_source(source, device=device, **reading) as opened:
        run_session(
            options.for_publishing(config, publish, opened.has_pictures), opened, folder, view, send, frames, lookahead
        )

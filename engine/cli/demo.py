"""engine demo"""

from typing import Annotated

from typer import Option

from engine.cli import options
from engine.config import Config


def demo(
    out: options.Out = None,
    view: options.View = False,
    frames: Annotated[int, Option(min=1, help="How many frames to render.")] = 60,
    tone: Annotated[float, Option(min=0, max=1, help="Skin tone, from darkest to lightest.")] = 0.6,
    light: Annotated[str, Option(metavar="neutral|warm|blue|dim", help="The scene's light.")] = "neutral",
    adapt: options.Adapt = Config.adapt,
    tracks: options.Tracks = Config.tracks,
    mask: options.Mask = Config.mask,
    mesh: options.Mesh = Config.mesh,
    joints: options.Joints = Config.joints,
    weights: options.Weights = None,
    nodes: options.Nodes = Config.nodes,
    seed: options.Seed = Config.seed,
    backend: options.Backend = Config.backend,
    export: options.Export = None,
    overlay: options.Overlay = False,
    stream: options.Stream = False,
    publish: options.Publish = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the whole pipeline on a built-in synthetic scene. Needs no camera, GPU or data."""
    from engine.cli.compiling import by_colour_if_need_be
    from engine.cli.session import output_folder, run_session
    from engine.cli.streaming import receivers
    from engine.sources.synthetic.scene import SyntheticScene

    config = options.for_publishing(options.config_of(locals()), publish)
    scene = SyntheticScene(frames, tone, light=light, seed=seed)
    folder = output_folder(config, out, overwrite, export, overlay)
    with receivers(stream, publish) as send:
        run_session(by_colour_if_need_be(config), scene, folder, view, send)

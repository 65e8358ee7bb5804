"""Options that several commands share."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from engine.config import Config
from engine.core.checks import MAX_NODES
from engine.core.lookahead import LOOKAHEAD, check_lookahead

Source = Annotated[
    Path | None, Argument(help="A folder of pictures, a video, a picture, a ROS or RealSense bag, or a cloud.")
]
Device = Annotated[
    str | None,
    Option(metavar="kinect|kinect2|realsense|webcam|ros", help="A camera, in place of SOURCE. Add :INDEX or :SERIAL."),
]
Frames = Annotated[int | None, Option(min=1, help="Stop after this many frames.")]
Calibration = Annotated[
    Path | None, Option(help="A file with one camera's intrinsics, or both cameras and their pose.")
]
Intrinsics = Annotated[str | None, Option(metavar="FX,FY,CX,CY", help="The colour camera's intrinsics, in pixels.")]
Color = Annotated[str | None, Option(metavar="PATTERN", help="The folder's colour pictures, such as 'left/*.jpg'.")]
Depth = Annotated[
    str | None, Option(metavar="PATTERN|none", help="The folder's depth pictures, such as 'range/*.npy'.")
]
ColorTopic = Annotated[str | None, Option(metavar="TOPIC", help="The colour topic in ROS, if there are several.")]
DepthTopic = Annotated[str | None, Option(metavar="TOPIC|none", help="The depth topic in ROS, if there are several.")]
DepthScale = Annotated[float | None, Option(help="Depth units to the metre: 1000 for millimetres, 5000 for TUM.")]
Fps = Annotated[float | None, Option(help="Frames a second, for pictures that have no times.")]
Mirrored = Annotated[bool, Option("--mirrored", help="The pictures are mirror images, as a selfie camera's may be.")]
Near = Annotated[float, Option(help="Drop skin nearer than this, in metres.")]
Far = Annotated[float, Option(help="Drop skin farther than this, in metres.")]
View = Annotated[bool, Option("--view", help="Show the mesh live, in a window.")]
Export = Annotated[
    list[str] | None, Option(metavar="obj|glb|pose", help="Also save meshes, or joints, in this format.")
]
Stream = Annotated[
    bool, Option("--stream", help="Print each frame's tracks as a line of JSON; all else goes to stderr.")
]
Publish = Annotated[
    bool, Option("--publish", help="Send each hand's pose, joints and angles, and markers for RViz, to ROS 2.")
]
Joints = Annotated[bool, Option("--joints", help="Also give finger joints, face landmarks and the body.")]
Lookahead = Annotated[
    float | None,
    Option(
        metavar="SECONDS", help="Decide each frame of a recording with so much of what follows: 1, or 0 with --stream."
    ),
]
Overlay = Annotated[bool, Option("--overlay", help="Also save overlay.mp4: mask, mesh and tracks over the pictures.")]
Out = Annotated[Path | None, Option(help="Folder for meshes, masks, tracks.csv, preview.png and run.json.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in that folder.")]
Nodes = Annotated[int, Option(min=3, max=MAX_NODES, help="The most vertices in a mesh.")]
Seed = Annotated[int, Option(min=0, help="The same input and seed give the same output.")]
Backend = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where the kernels run.")]
Adapt = Annotated[bool, Option(help="Fit the mask to the people, or use the fixed colour model alone.")]
Tracks = Annotated[bool, Option(help="Follow faces and hands.")]
Mesh = Annotated[bool, Option(help="Make a mesh of the skin.")]
Mask = Annotated[bool, Option(help="Find the skin. Without it there are only tracks and joints, and no mesh.")]
Weights = Annotated[Path | None, Option(metavar="DIR", help="A folder that `engine weights --out` has filled.")]
Model = Annotated[Path | None, Option(help="A skin model, in place of the default.")]
Images = Annotated[Path, Argument(help="A folder of pictures, or one picture.")]
Masks = Annotated[Path, Argument(help="Their masks.")]
Skin = Annotated[str | None, Option(metavar="white|black", help="The masks' colour for skin; white if left out.")]


def reading_of(given: dict[str, Any]) -> dict[str, Any]:
    """What `open_source` takes of a command's arguments."""
    chosen = {
        name: given[name] for name in ("intrinsics", "color", "depth", "color_topic", "depth_topic") if given[name]
    }
    return {name: given[name] for name in ("calibration", "depth_scale", "fps")} | chosen


def lookahead_of(given: float | None, is_streamed: bool = False) -> float:
    if given is None:
        return 0.0 if is_streamed else LOOKAHEAD
    check_lookahead(given)
    return given


def for_publishing(config: Config, publish: bool, has_pictures: bool = True) -> Config:
    """--publish implies joints, wherever there can be any."""
    return replace(config, joints=True) if publish and config.tracks and has_pictures else config


def config_of(given: dict[str, Any]) -> Config:
    """Build a Config from a command's arguments, which are named like its fields."""
    settings = {field.name: given[field.name] for field in fields(Config) if field.name in given}
    if "near" in given:
        settings["depth_range"] = given["near"], given["far"]
    settings["joints"] |= "pose" in map(str.lower, given["export"] or ())
    return Config(**settings)

"""Each kind of input once, through the installed command. It needs only the core dependencies, on any system."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

BY_COLOR = "--no-adapt", "--no-tracks"


def engine(*arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "engine", *arguments], cwd=folder, capture_output=True, text=True
    )
    usual = "Compiling kernels", "Fetching the", *(["Warning:"] if "report" in arguments else [])  # of so few frames
    noise = [line for line in done.stderr.splitlines() if not line.startswith(usual) and "--stream" not in arguments]
    assert not (done.returncode or noise), f"engine {' '.join(arguments)} gave {done.returncode}:\n{done.stderr}"
    return done.stdout


def assert_meshed(name: str, frames: int) -> None:
    run = json.loads((folder / name / "run.json").read_text())
    assert (run["ended"], run["frames"], run["frames_empty"]) == ("completed", frames, 0), run


def write_bag(writer: rosbag1.Writer | rosbag2.Writer, color: np.ndarray) -> None:
    is_ros1 = isinstance(writer, rosbag1.Writer)
    store, kind = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE), "sensor_msgs/msg/Image"
    header = store.types["std_msgs/msg/Header"](*[0] * is_ros1, store.types["builtin_interfaces/msg/Time"](1, 0), "a")
    pack = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    with writer:
        for topic, pixels, encoding in (("/color", color, "rgb8"), ("/depth", np.full((60, 80), 900, "<u2"), "16UC1")):
            message = store.types[kind](
                header, *pixels.shape[:2], encoding, 0, pixels[0].nbytes, pixels.view("u1").ravel()
            )
            writer.write(writer.add_connection(topic, kind, typestore=store), 10**9, pack(message, kind))


def try_the_readers() -> None:
    """A file for each library that reads one."""
    color = np.full((120, 160, 3), (90, 120, 190), np.uint8)
    color[30:90, 40:120] = 205, 150, 120
    packed, zipped = rosbag1.Writer(folder / "a.bag"), rosbag2.Writer(folder / "zipped", version=8)
    packed.set_compression(packed.CompressionFormat.LZ4)
    zipped.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)
    for writer in (
        packed,
        zipped,
        rosbag2.Writer(folder / "mcap", version=8, storage_plugin=rosbag2.StoragePlugin.MCAP),
    ):
        write_bag(writer, color)
    engine("batch", "a.bag", "zipped", "mcap", "--intrinsics", "150,150,79.5,59.5", "--out", "bags", *BY_COLOR)
    pillow_heif.register_heif_opener()
    for name in ("héic.heic", "avif.avif"):
        Image.fromarray(color).save(folder / name)
    points = np.random.default_rng(0).uniform(size=(2000, 3)) * (1, 1, 0)
    np.savetxt(folder / "pcd.pcd", points, header="FIELDS x y z\nPOINTS 2000\nDATA ascii", comments="")
    engine("batch", "héic.heic", "avif.avif", "pcd.pcd", "--out", "files", *BY_COLOR)
    for name in ("bags/a", "bags/zipped", "bags/mcap", "files/héic", "files/avif", "files/pcd"):
        assert_meshed(name, 1)


with tempfile.TemporaryDirectory(prefix="smöke é ") as scratch:
    folder = Path(scratch)
    assert "--device" in engine("run", "--help")
    assert "report" in engine("--help")
    engine(
        "demo", "--frames", "12", "--out", "démo", "--overlay", "--export", "glb", "--export", "obj", "--export", "pose"
    )
    assert_meshed("démo", 12)
    assert (folder / "démo/joints.pose").stat().st_size
    assert json.loads(engine("demo", "--frames", "1", "--stream"))["tracks"]
    engine("run", "démo/overlay.mp4", "--out", "video")
    assert json.loads((folder / "video/run.json").read_text())["frames"] == 12
    engine("run", "démo/meshes/000011.ply", "--out", "cloud")
    assert_meshed("cloud", 1)
    try_the_readers()
    assert "left_hand" in engine("report", "démo")
    assert (folder / "démo/report/movements.eaf").stat().st_size
print(f"The smoke run passed on Python {sys.version.split()[0]}.")

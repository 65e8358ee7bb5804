"""Each kind of input once, through the installed command. It needs only the core dependencies, on any system."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
import OpenEXR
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


def write_interlaced(path: Path, color: np.ndarray) -> None:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"flags": "+ildct"}, width=color.shape[1], height=color.shape[0])
        for _ in range(3):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(color, "rgb24")))
        file.mux(stream.encode())
    with av.open(str(path)) as file:
        assert next(file.decode(video=0)).interlaced_frame


def write_phone_export(path: Path, color: np.ndarray) -> None:
    path.mkdir()
    Image.fromarray(color).save(path / "0.jpg")
    with (path / "0.exr").open("wb") as file:
        OpenEXR.File({}, {"R": np.full((60, 80), 0.9, np.float16)}).write(file)
    (path / "metadata.json").write_text(json.dumps({"w": 160, "h": 120, "K": [150, 0, 0, 0, 150, 0, 79.5, 59.5, 1]}))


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
    write_interlaced(folder / "combed.mp4", color)
    write_phone_export(folder / "exr", color)
    engine("batch", "héic.heic", "avif.avif", "pcd.pcd", "combed.mp4", "exr", "--out", "files", *BY_COLOR)
    for name in ("bags/a", "bags/zipped", "bags/mcap", "files/héic", "files/avif", "files/pcd", "files/exr"):
        assert_meshed(name, 1)
    assert_meshed("files/combed", 3)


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

"""Each reader beside its library alone, and a run beside the longer of decoding and processing.

python bench/readers.py RECORDING [AZURE.mkv]. The files are made from the recording's frames, played back and forth.
"""

import struct
import sys
import tempfile
import time
from contextlib import closing
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import av
import cv2
import numpy as np
import OpenEXR
import typer
from PIL import Image, ImageSequence
from rosbags.highlevel import AnyReader

from engine import Engine, open_source
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from report import show, verdict

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from bag_fixture import BagWriter, compressed_depth, encoded

FRAMES, ROUNDS = 48, 3


def units(frame):
    return np.rint(1000 * frame.depth).astype(np.uint16)


def write_bag(path, frames, compressed=False, aligned=True):
    place = "color" if aligned else "depth"
    with BagWriter(path) as bag:
        bag.transform("/tf_static", "color", "depth", np.eye(3), (0.001, 0, 0))
        bag.info("/color/camera_info", frames[0].camera, frames[0].depth.shape)
        bag.info("/depth/camera_info", frames[0].camera, frames[0].depth.shape, place)
        for number, frame in enumerate(frames):
            if compressed:
                bag.compressed("/color/image/compressed", encoded(".jpg", frame.color[..., ::-1]), "jpeg", number / 30)
                content, kind = compressed_depth(units(frame)), "16UC1; compressedDepth"
                bag.compressed("/depth/image/compressedDepth", content, kind, number / 30, place)
            else:
                bag.image("/color/image", frame.color, "rgb8", number / 30)
                bag.image("/depth/image", units(frame), "16UC1", number / 30, place)


def decode_bag(path):
    with AnyReader([path]) as bag:
        for link, _, content in bag.messages():
            message = bag.deserialize(content, link.msgtype)
            if hasattr(message, "format"):
                cv2.imdecode(message.data[12 * ("Depth" in message.format) :], cv2.IMREAD_UNCHANGED)


def write_arrays(path, frames, as_exr=False):
    path.mkdir()
    np.savetxt(path / "K.txt", frames[0].camera.matrix)
    for number, frame in enumerate(frames):
        (path / f"{number}.jpg").write_bytes(encoded(".jpg", frame.color[..., ::-1]))
        if as_exr:
            channels = {"R": frame.depth.astype(np.float16)}
            OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, channels).write(str(path / f"{number}.exr"))
        else:
            np.save(path / f"{number}.npy", frame.depth)


def decode_arrays(path):
    for file in path.glob("*.jpg"):
        cv2.imread(str(file))
    for file in path.glob("*.npy"):
        np.load(file)
    for file in path.glob("*.exr"):
        OpenEXR.File(str(file))


def write_animation(path, frames):
    first, *rest = (Image.fromarray(frame.color) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=33, method=0)


def decode_animation(path):
    for picture in ImageSequence.Iterator(Image.open(path)):
        picture.load()


def write_video(path, frames, is_hdr=False, is_interlaced=False):
    """HDR and interlacing are only tagged so: the time hardly depends on the values."""
    with av.open(str(path), "w") as file:
        height, width = frames[0].depth.shape
        options = {"preset": "veryfast"} | ({"flags": "+ildct"} if is_interlaced else {})
        stream = file.add_stream("libx264", 30, options, width=width, height=height)
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(frame.color, "rgb24")
            if is_hdr and not stream.codec_context.is_open:
                stream.codec_context.pix_fmt, stream.codec_context.color_primaries, stream.codec_context.color_trc = (
                    "yuv420p10le",
                    9,
                    18,
                )
            file.mux(stream.encode(picture))
        file.mux(stream.encode())


def decode_video(path):
    with av.open(str(path)) as file:
        tracks = [stream for stream in file.streams.video if stream.metadata.get("title") != "IR"]
        reformatter = av.video.reformatter.VideoReformatter()
        for track in tracks:
            track.codec_context.thread_count = 1
        for picture in file.decode(*tracks):
            is_depth = "gray" in picture.format.name
            (picture if is_depth else reformatter.reformat(picture, format="rgb24", threads=1)).to_ndarray()


def repeat_capture(azure, path, frames):
    with av.open(str(azure)) as given, av.open(str(path), "w", options={"allow_raw_vfw": "1"}) as file:
        tracks = given.streams.video[:2]
        copies = [file.add_stream_from_template(track) for track in tracks]
        for copy, track in zip(copies, tracks, strict=True):
            copy.metadata["title"] = track.metadata["title"]
        file.add_attachment("calibration.json", "application/octet-stream", given.streams.attachments[0].data)
        contents = [bytes(packet) for packet in islice(given.demux(*tracks), 2)]
        untagged, tagged = (
            struct.pack("<IiiHH4s", 40, tracks[1].codec_context.width, way * tracks[1].codec_context.height, 1, 16, tag)
            for way, tag in ((-1, b""), (1, b"b16g"))
        )
        for number in range(len(frames)):
            for copy, content in zip(copies, contents, strict=True):
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.pts, packet.dts = copy, Fraction(1, 30), number, number
                file.mux(packet)
    path.write_bytes(path.read_bytes().replace(untagged, tagged, 1))  # PyAV leaves the tag out


def read(path):
    for _ in open_source(path, threads=1):
        pass


def run(engine, path):
    engine.reset()
    with tempfile.TemporaryDirectory() as out, open_source(path) as source, closing(RunLog(engine, source)) as log:
        run_source(engine, source, log, RunFolder(Path(out), False))


def process(engine, frames):
    engine.reset()
    for frame in frames:
        engine.process(frame)


def main(recording: Path, azure: Annotated[Path | None, typer.Argument()] = None, cpu_time: bool = False):
    """--cpu-time counts the work of all threads, which other programs on the machine do not disturb."""
    clock, engine = time.process_time if cpu_time else time.perf_counter, Engine()
    engine.warm_up()
    given = list(islice(open_source(recording), FRAMES))
    frames = list(islice(cycle(given + given[-2:0:-1]), FRAMES))
    readers = {
        "raw.bag": (write_bag, decode_bag),
        "raw-db3": (write_bag, decode_bag),
        "unaligned-mcap": (partial(write_bag, aligned=False), decode_bag),
        "compressed-mcap": (partial(write_bag, compressed=True), decode_bag),
        "jpg-npy": (write_arrays, decode_arrays),
        "jpg-exr": (partial(write_arrays, as_exr=True), decode_arrays),
        "animated.webp": (write_animation, decode_animation),
        "h264.avi": (write_video, decode_video),
        "interlaced.mp4": (partial(write_video, is_interlaced=True), decode_video),
        "hlg.mp4": (partial(write_video, is_hdr=True), decode_video),
    } | ({"azure.mkv": (partial(repeat_capture, azure), decode_video)} if azure else {})
    rows = []
    for name, (write, decode) in readers.items():
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), frames)
            steps = partial(decode, path), partial(read, path), partial(process, engine, list(open_source(path)))
            spent = np.zeros((ROUNDS, 4))
            for number, at in np.ndindex(spent.shape):
                started = clock()
                (*steps, partial(run, engine, path))[at]()
                spent[number, at] = 1000 * (clock() - started) / FRAMES
        library, own, processing, whole = np.median(spent, axis=0)
        ratio = whole / max(library, processing)
        rows.append((name, library, own, processing, whole, ratio, "" if cpu_time else verdict(ratio <= 1.3)))
    header = "source", "library alone", "the reader", "processing", "a run", "over the longer", "1.3x"
    show(f"{'CPU ms' if cpu_time else 'ms'} a frame, over {FRAMES} frames of {recording.name}", header, rows)


if __name__ == "__main__":
    typer.run(main)

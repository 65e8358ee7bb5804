"""Opening and reading what FFmpeg reads, through PyAV."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from engine.core.checks import MAX_PIXELS
from engine.errors import InputError
from engine.sources.images import MOTION_JPEG

# A playlist can name addresses, and the engine uses no network.
OPTIONS = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
STILL_FORMATS = ("image2", "_pipe", "tty")  # FFmpeg also plays pictures and text files
MISSING_END = 0.25  # seconds
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv"}


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is not a whole video ({cause}). Copy or save it again.")


def _unknown(path: Path) -> InputError:
    return InputError(
        f"{path} is of no kind that the engine reads. Give a video, a picture, a folder of pictures, a bag, "
        "or a PLY or PCD cloud."
    )


@contextmanager
def opened_container(path: Path) -> Iterator[InputContainer]:
    try:
        container = av.open(f"file:{path}", options=OPTIONS)
    except av.FFmpegError as error:
        cause = str(error.strerror).lower() if path.stat().st_size else "it is empty"
        raise damaged(path, cause) if path.suffix.lower() in VIDEO_SUFFIXES else _unknown(path) from error
    try:
        with container:
            yield container
    except av.FFmpegError as error:
        if error.errno in (errno.ENOTSUP, errno.ENOSYS):
            raise InputError(f"FFmpeg cannot convert the pictures in {path}. Save it again as plain H.264.") from error
        raise damaged(path, str(error.strerror).lower()) from error


def main_stream(container: InputContainer, path: Path) -> VideoStream:
    """The video stream that a player picks: not cover art, but the default stream, or else the largest."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams and container.streams.audio:
        raise InputError(f"{path} holds sound but no video. Give a file with pictures in it.")
    if not streams or (container.format.name.endswith(STILL_FORMATS) and path.suffix.lower() not in MOTION_JPEG):
        raise damaged(path, "it has no video in it") if path.suffix.lower() in VIDEO_SUFFIXES else _unknown(path)
    if not (streams := [stream for stream in streams if stream.codec_context]):
        raise InputError(f"FFmpeg has no decoder for the video in {path}. Save it again as H.264.")
    return max(
        streams,
        key=lambda stream: (
            stream.frames != 1,
            bool(stream.disposition & Disposition.default),
            stream.codec_context.width * stream.codec_context.height,
        ),
    )


def packets_of(container: InputContainer, streams: list[VideoStream], path: Path) -> Iterator[av.Packet]:
    """FFmpeg ends a file that is cut short as it ends a whole one, so its stated length is checked."""
    end = 0.0
    for packet in container.demux():
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream in streams:
            yield packet
    stated = (container.duration or 0) / av.time_base
    if 0 < end < stated - max(MISSING_END, 2 / float(streams[0].guessed_rate or 1)):
        raise damaged(path, f"it stops after {end:.1f} of its {stated:.1f} s")

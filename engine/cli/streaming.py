"""Handing each frame on at once: --stream's line of JSON on stdout, which then has nothing else, and --publish."""

from __future__ import annotations

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import typer

from engine.errors import OutputError

if TYPE_CHECKING:
    from engine.result import Result
    from engine.sources.source import Source
    from engine.tracks.track import Track

Send = Callable[[int, "Result", "Source"], bool]  # False once nobody reads
TOO_LONG = "landmarks_px", "landmarks_z_px", "landmarks"  # 468 points each
CLOSED = errno.EPIPE, errno.ECONNRESET, errno.EINVAL  # the last is Windows' word for it


def say(text: str, err: bool = False) -> None:
    """Print a message, ignoring a closed pipe: with 2>&1 it goes to the stream's reader, which may have left."""
    try:
        typer.echo(text, err=err)
    except OSError as error:
        if error.errno not in CLOSED:
            raise
        for stream in (sys.stdout, sys.stderr):  # or Python fails on what is still buffered, as it exits
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def receivers(stream: bool, publish: bool) -> Iterator[Send | None]:
    with ExitStack() as held:
        print_line, publisher = held.enter_context(json_lines()) if stream else None, None
        if publish:
            from engine.output.ros_publisher import ros_publisher

            publisher = held.enter_context(ros_publisher())

        def send(number: int, result: Result, source: Source) -> bool:
            if publisher:
                publisher.publish(result, source.frame_id)
            return not print_line or print_line(number, result)

        yield send if stream or publish else None


def _fields(track: Track) -> dict[str, Any]:
    fields = track._replace(**dict.fromkeys(TOO_LONG)).to_dict()  # type: ignore[arg-type]
    return {name: value for name, value in fields.items() if name not in TOO_LONG}


@contextmanager
def json_lines() -> Iterator[Callable[[int, Result], bool]]:
    """Camera libraries print to stdout too, so the descriptor itself is turned to stderr."""

    def send(number: int, result: Result) -> bool:
        line = {
            "frame": number,
            "time": result.time,
            "stamp_ns": result.stamp_ns,
            "tracks": list(map(_fields, result.tracks)),
        }
        try:
            lines.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
            lines.flush()
        except OSError as error:
            if error.errno in CLOSED:
                return False
            raise OutputError(f"Cannot write the stream: {error.strerror}. Send it somewhere else.") from error
        return True

    sys.stdout.flush()
    lines = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        yield send
    finally:
        with suppress(OSError):  # flushing fails on a closed pipe
            lines.close()

"""--stream: a line of JSON for each frame on stdout, and nothing else there."""

from __future__ import annotations

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from engine.errors import OutputError

if TYPE_CHECKING:
    from engine.result import Result

Send = Callable[[int, "Result"], bool]  # False once nobody reads
CLOSED = errno.EPIPE, errno.ECONNRESET, errno.EINVAL  # the last is Windows' word for it


@contextmanager
def json_lines(wanted: bool) -> Iterator[Send | None]:
    """Camera libraries print to stdout too, so the descriptor itself is turned to stderr."""
    if not wanted:
        yield None
        return

    def send(number: int, result: Result) -> bool:
        line = {"frame": number, "time": result.time, "tracks": [track.to_dict() for track in result.tracks]}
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
        with suppress(OSError):  # what a closed pipe did not take
            lines.close()

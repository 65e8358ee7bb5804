"""rgb.txt and depth.txt, as in the TUM RGB-D benchmark: a time in seconds and a file on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

from engine.core.files import read_text
from engine.errors import InputError
from engine.sources.pairing import Timed

COLOR_LIST, DEPTH_LIST = "rgb.txt", "depth.txt"
STAMP_LIST, STAMP_LINE = "stamps.txt", re.compile(r"(\d+)\s+(.+)")  # our own: the colour pictures' stamp_ns
TUM_SCALE, TUM_HEADER = 5000, "rgbd_dataset_freiburg"
LINE = re.compile(r"([-+]?\d+\.?\d*(?:[eE][-+]?\d\d?)?)\s+(.+)")
LATEST = 1e10  # seconds; a greater time is in a smaller unit


def read_time_list(path: Path) -> list[Timed]:
    entries = _entries(path, LINE, "seconds", "1305031102.175304", LATEST)
    return sorted({(float(time), file) for time, file in entries})


def read_stamp_list(path: Path) -> dict[Path, int]:
    entries = _entries(path, STAMP_LINE, "whole nanoseconds", "1305031102175304000", 1e9 * LATEST)
    return {file: int(stamp) for stamp, file in entries}


def _entries(path: Path, form: re.Pattern[str], unit: str, example: str, latest: float) -> Iterator[tuple[str, Path]]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        if not (match := form.fullmatch(line)) or abs(float(match[1])) > latest or "\0" in line:
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is not a time in {unit} and a file name, such as "
                f"'{example} rgb/1.png'. Mend that line, or put # before it."
            )
        yield match[1], path.parent / match[2].strip('"').replace("\\", "/")


def time_list_line(time: float, name: str) -> str:
    return f"{time!r} {name}\n"

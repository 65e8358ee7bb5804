"""rgb.txt and depth.txt, as in the TUM RGB-D benchmark: a time in seconds and a file on each line."""

import re
from pathlib import Path

from engine.core.files import read_text
from engine.errors import InputError
from engine.sources.pairing import Timed

COLOR_LIST, DEPTH_LIST = "rgb.txt", "depth.txt"
TUM_SCALE, TUM_HEADER = 5000, "rgbd_dataset_freiburg"
LINE = re.compile(r"([-+]?\d+\.?\d*(?:[eE][-+]?\d\d?)?)\s+(.+)")
LATEST = 1e10  # seconds; a greater time is in a smaller unit


def read_time_list(path: Path) -> list[Timed]:
    entries = set()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        if not (match := LINE.fullmatch(line)) or abs(float(match[1])) > LATEST or "\0" in line:
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is not a time in seconds and a file name, such as "
                "'1305031102.175304 rgb/1.png'. Mend that line, or put # before it."
            )
        entries.add((float(match[1]), path.parent / match[2].strip('"').replace("\\", "/")))
    return sorted(entries)


def time_list_line(time: float, name: str) -> str:
    return f"{time!r} {name}\n"

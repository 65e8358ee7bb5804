"""Which depth picture belongs to which colour picture: by number or by time, never by position."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError

SAME_MOMENT = 0.02  # seconds; streams that run free at 30 Hz are up to half a frame apart
# Words that name a picture's stream and not its moment.
STREAM_WORDS = re.compile(r"[-_.]c\d$|depth|colou?r|rgb|(^|[-_.])d($|[-_.])", re.IGNORECASE)
# Seconds with a fraction, or milli-, micro- or nanoseconds since 1970.
TIMESTAMP = re.compile(r"\D*?(?:(\d+\.\d{2,})|(1\d{9})(\d{3}|\d{6}|\d{9}))\D*")

Timed = tuple[float, Path]
Key = tuple[tuple[int, ...], str]


class Shot(NamedTuple):
    """The files of one frame."""

    color: Path
    depth: Path | None
    time: float | None = None


def time_in(path: Path) -> float | None:
    match = TIMESTAMP.fullmatch(STREAM_WORDS.sub(" ", path.stem))
    return match and float(match[1] or f"{match[2]}.{match[3]}")


def timed(paths: Sequence[Path]) -> list[Timed] | None:
    """The pictures with the times in their names, if all have one."""
    found = [(time, path) for path in paths if (time := time_in(path)) is not None]
    return found if len(found) == len(paths) else None


def pair_by_time(colors: Sequence[Timed], depths: Sequence[Timed]) -> list[Shot]:
    """The closest pairs choose first, and no picture is used twice."""
    colors, depths = sorted(colors), sorted(depths)
    times = [time for time, _ in depths]
    near = [
        (abs(times[depth] - time), color, depth)
        for color, (time, _) in enumerate(colors)
        for depth in range(bisect_left(times, time - SAME_MOMENT), bisect_right(times, time + SAME_MOMENT))
    ]
    partners: dict[int, int] = {}
    taken = set()
    for _, color, depth in sorted(near):
        if color not in partners and depth not in taken:
            partners[color] = depth
            taken.add(depth)
    return [Shot(colors[color][1], depths[depth][1], colors[color][0]) for color, depth in sorted(partners.items())]


def pair_by_number(colors: Sequence[Path], depths: Sequence[Path]) -> list[Shot]:
    color_of, depth_of = _by_moment(colors, "colour"), _by_moment(depths, "depth")
    return [Shot(color_of[key], depth_of[key]) for key in sorted(color_of.keys() & depth_of.keys())]


def frame_numbers(paths: Sequence[Path]) -> list[int]:
    """The one number that rises through these names, so that a missing frame leaves a gap; else their ranks."""
    numbers = [_moment(path.stem)[0] for path in paths]
    if len(set(map(len, numbers))) == 1:
        varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
        if len(varying) == 1 and sorted(set(varying[0])) == list(varying[0]):
            return list(varying[0])
    return list(range(len(paths)))


def _by_moment(paths: Sequence[Path], stream: str) -> dict[Key, Path]:
    found: dict[Key, Path] = {}
    for path in paths:
        if (other := found.setdefault(_moment(path.stem), path)) != path:
            raise InputError(
                f"{other} and {path} both look like the {stream} picture of one "
                "frame. Move one away; if it is the depth picture, put 'depth' in its name."
            )
    return found


def _moment(stem: str) -> Key:
    """A name's numbers, or what is left of a name that has none."""
    stem = re.sub(r"[-_. ]", " ", STREAM_WORDS.sub(" ", stem))
    numbers = tuple(int(digits) for digits in re.findall(r"\d+", stem))
    return numbers, "" if numbers else stem.strip().lower()

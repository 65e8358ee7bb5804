"""A table with a row for each pixel, such as UCI's."""

import csv
from collections import Counter
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine.core.files import reading
from engine.errors import InputError
from engine.skin.examples import Examples

CHANNELS = {"r": 0, "red": 0, "g": 1, "green": 1, "b": 2, "blue": 2}
LABEL_NAMES = {"label", "class", "skin", "y", "target"}


def read_table(path: Path, channels: str | None = None, skin_label: str = "1") -> Examples:
    """`channels` is the order of the first three columns, rgb or bgr; a header may state it instead.

    A fourth column is the label. Without one, every row is skin.
    """
    if channels is not None and sorted(channels.lower()) != ["b", "g", "r"]:
        raise InputError(f"--channels must be an order such as rgb or bgr, not {channels!r}.")
    # Only ASCII matters, so a title in another encoding does no harm.
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = Counter(line.strip() for line in file)  # in order of first appearance
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    rows = [(line, fields, times) for line, times in lines.items() if any(fields := _fields(line))]
    # Titles and the header come before the first row that is mostly numbers.
    start = next((at for at, (_, fields, _) in enumerate(rows) if sum(map(_is_level, fields)) >= 2), None)
    if start is None:
        raise InputError(f"{path} has no row of whole numbers from 0 to 255. Give one pixel in each row.")
    header = [name.lower().lstrip("# ") for name in rows[start - 1][1]] if start else []
    width = len(header) if _named(header) else max(len(rows[start][1]), 3)
    columns, label = _columns(path, header, width, channels)

    colors, labels, counts = [], [], []
    for line, fields, times in rows[start:]:
        if (
            len(fields) != width
            or not all(_is_level(fields[at]) for at in columns)
            or (label is not None and not fields[label])
        ):
            raise InputError(
                f"{path}, line {_line_number(path, line)}: {line[:60]!r} should have {width} values, with "
                "whole numbers from 0 to 255 for the colour. Mend or remove that line."
            )
        colors.append([_level(fields[at]) for at in columns])
        labels.append(_plain(skin_label if label is None else fields[label]))
        counts.append(times)
    if _plain(skin_label) not in labels or len(set(labels)) > 2:
        found = ", ".join(sorted(set(labels))[:8])
        raise InputError(f"{path} has the labels {found}. It needs two at most, and --skin-label must name skin's.")
    examples, skin = Examples(), np.array(labels) == _plain(skin_label)
    for target, chosen in ((examples.skin, skin), (examples.background, ~skin)):
        target.add(np.array(colors, np.uint8)[chosen], np.array(counts)[chosen])
    return examples


def _fields(line: str) -> list[str]:
    separator = next((mark for mark in ";\t,|" if mark in line), " ")
    fields = [
        field.strip() for field in next(csv.reader([line[:1000]], delimiter=separator, skipinitialspace=True), [])
    ]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _is_level(field: str) -> bool:
    return 0 <= _level(field) <= 255


@lru_cache(maxsize=1024)
def _level(field: str) -> int:
    """A whole number, however it is spelled, or -1."""
    try:
        value = float(field.replace(",", "."))
    except ValueError:
        return -1
    return int(value) if value.is_integer() else -1


def _plain(label: str) -> str:
    return str(_level(label)) if _is_level(label) else label.casefold()


def _named(header: list[str]) -> bool:
    return sorted(CHANNELS[name] for name in header if name in CHANNELS) == [0, 1, 2]


def _columns(path: Path, header: list[str], width: int, channels: str | None) -> tuple[list[int], int | None]:
    """The columns of red, green and blue, and that of the label."""
    if _named(header):
        order = [at for at, name in enumerate(header) if name in CHANNELS]
        stated = "".join(header[at][0] for at in order)
        if channels and channels.lower() != stated:
            raise InputError(
                f"The header of {path} says {stated}, but --channels says {channels}. Correct one of them."
            )
        others = [at for at, name in enumerate(header) if name and name not in CHANNELS]
        others = [at for at in others if header[at] in LABEL_NAMES] or others
    elif channels:
        order, stated, others = [0, 1, 2], channels.lower(), list(range(3, width))
    else:
        raise InputError(
            f"{path} does not say which column is red. Add --channels rgb or --channels bgr; UCI's is bgr."
        )
    if len(others) > 1:
        raise InputError(f"It is unclear which column of {path} is the label. Give it a header with r, g, b and label.")
    return [order[stated.index(channel)] for channel in "rgb"], others[0] if others else None


def _line_number(path: Path, wanted: str) -> int:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return next(number for number, line in enumerate(file, 1) if line.strip() == wanted)

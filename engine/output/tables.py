"""Rows of CSV that spreadsheets read as they were meant."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.core.files import read_text
from engine.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_line(values: Iterable[Any], **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, **dialect).writerow(map(cell, values))
    return text.getvalue()


def csv_table(rows: Iterable[dict[str, Any]]) -> bytes:
    """A CSV file with the union of the rows' columns. Missing cells are empty."""
    rows = list(rows)
    columns = dict.fromkeys(column for row in rows for column in row)
    lines = [csv_line(columns), *(csv_line(map(row.get, columns)) for row in rows)]
    return "".join(lines).encode(errors="backslashreplace")


def cell(value: Any) -> Any:
    """Unknown numbers stay empty, times keep their microseconds, and text never becomes a spreadsheet formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1 else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def whole(number: int | None) -> str:
    return "" if number is None else str(number)


def text_of(stored: str) -> str:
    """Undo `cell`'s escaping of text that looks like a formula."""
    return stored[1:] if stored[:1] == "'" and stored[1:].startswith(FORMULA_STARTS) else stored


@contextmanager
def named_rows(path: Path, needed: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Iterator[list[str]]]:
    """Each row's cells in these columns. A ValueError in the block is blamed on the line that was read last."""
    lines = read_text(path).splitlines()
    rows = csv.reader(lines, delimiter=separator_of(lines), skipinitialspace=True)

    def cells() -> Iterator[list[str]]:
        header = [name.strip().lower() for name in next(rows, [])]
        if missing := [name for name in needed if header.count(name) != 1]:
            raise ValueError(f"the first line must name each column once, such as {missing[0]}")
        columns = [header.index(name) if name in header else len(header) for name in (*needed, *optional)]
        last = max(columns[: len(needed)])
        for row in rows:
            if not "".join(row).strip():
                continue
            if len(row) <= last or any(row[len(header) :]):
                raise ValueError(f"it has {len(row)} values, not {len(header)}")
            yield [row[column].strip() if column < len(row) else "" for column in columns]

    try:
        yield cells()
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Mend that line, or run the source again.") from error


def number_in(text: str) -> float:
    """Parse a number with a decimal point or comma. An empty cell is NaN."""
    if abs(number := float(text.replace(",", ".") or "nan")) > 1e12:
        raise ValueError("it has an endless number")
    return number


def separator_of(lines: list[str]) -> str:
    """A spreadsheet may have saved the table again, with semicolons or tabs."""
    return next((mark for mark in ";\t" if mark in "".join(lines[:1])), ",")

"""Rows of CSV that spreadsheets read as they were meant."""

import csv
import io
import math
from collections.abc import Iterable
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_line(values: Iterable[Any], **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, **dialect).writerow(map(cell, values))
    return text.getvalue()


def csv_table(rows: Iterable[dict[str, Any]]) -> bytes:
    """A row leaves empty the columns that only others have."""
    rows = list(rows)
    columns = dict.fromkeys(column for row in rows for column in row)
    lines = [csv_line(columns), *(csv_line(map(row.get, columns)) for row in rows)]
    return "".join(lines).encode(errors="backslashreplace")


def cell(value: Any) -> Any:
    """Unknown numbers stay empty, times keep their microseconds, and text never becomes a spreadsheet formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1 else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def text_of(stored: str) -> str:
    """What `cell` was given."""
    return stored[1:] if stored[:1] == "'" and stored[1:].startswith(FORMULA_STARTS) else stored


def separator_of(lines: list[str]) -> str:
    """A spreadsheet may have saved the table again, with semicolons or tabs."""
    return next((mark for mark in ";\t" if mark in "".join(lines[:1])), ",")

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


def cell(value: Any) -> Any:
    """Unknown numbers stay empty, times keep their microseconds, and text never becomes a spreadsheet formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1 else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value

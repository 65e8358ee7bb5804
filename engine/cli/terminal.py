"""Progress bars and tables."""

import math
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table


def progress_bar(unit: str) -> Progress:
    """On stderr, and only on a terminal."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=None)
    for row in rows:
        table.add_row(*map(_text, row))
    Console(markup=False, highlight=False).print(table)


def _text(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.{0 if value > 100 else 3}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)

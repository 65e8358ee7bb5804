"""Progress and tables."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from engine.cli.stopping import finishing_each_frame


def progress_bar(unit: str) -> Progress:
    """A progress bar on stderr, shown only on a terminal."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def counting_frames(length: int | None, limit: int | None) -> Iterator[Callable[[], bool]]:
    """Yields a function to call after each frame, which says whether the command has been asked to stop."""

    def count_frame() -> bool:
        progress.advance(task)
        return asked.is_set()

    with finishing_each_frame() as asked, progress_bar("frames") as progress:
        task = progress.add_task("", total=min(filter(None, (length, limit)), default=None))
        yield count_frame


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=None)
    for row in rows:
        table.add_row(*map(_text, row))
    Console(markup=False, highlight=False).print(table)


def _text(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.{0 if value > 100 else 3}f}"
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else str(value)

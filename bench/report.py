"""Timing and tables, with the core dependencies alone."""

import os
import platform
from pathlib import Path
from time import perf_counter

from rich.console import Console
from rich.table import Table


def timed(function, *arguments):
    started = perf_counter()
    value = function(*arguments)
    return value, 1000 * (perf_counter() - started)


def show(title, header, rows):
    table = Table(*header, title=title, caption=machine())
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=140).print(table)


def verdict(met):
    return "met" if met else "MISSED"


def machine():
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return f"{names[0].split(': ')[1] if names else platform.processor()}, {os.cpu_count()} cores"

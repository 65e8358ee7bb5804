"""The text and options that each .cu file is compiled with."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
INCLUDE = re.compile(r'^#include "(\w+\.cuh)"$', re.MULTILINE)
# Elsewhere a fused multiply-add would round differently from the CPU backend, and the networks would part ways.
MAY_FUSE = {"lab", "likelihood", "skin"}


@cache
def _joined(name: str) -> str:
    """With its headers pasted in, since CuPy's cache does not notice a change to an included file."""
    return INCLUDE.sub(lambda match: _joined(match[1]), (FOLDER / name).read_text())


def source_of(file: str, defines: Mapping[str, float]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in defines.items()) + _joined(f"{file}.cu")


def options_of(file: str) -> tuple[str, ...]:
    return ("--std=c++17",) if file in MAY_FUSE else ("--std=c++17", "--fmad=false")

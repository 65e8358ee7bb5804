"""The named fields of a small JSON, YAML, XML, NumPy or plain text file."""

import json
import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile

import numpy as np
import yaml

from engine.core.files import read_bytes, read_text

STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/')
GAP = re.compile(r"""[\s,;\[\]()"']+""")
NUMBERS, FIELD = re.compile(r"""[-+\d.eE\s,;\[\]()"']*"""), re.compile(r"[:=][\s\[]*-?\d")
BARE = "intrinsics"  # the name under which numbers without one are given


def read_fields(path: Path) -> dict[str, Any]:
    """Raises ValueError with the cause."""
    if path.suffix.lower() in (".npy", ".npz"):
        return _from_numpy(read_bytes(path))
    text = "\n".join(read_text(path).replace("\xa0", " ").strip().splitlines())
    if not text:
        raise ValueError("it is empty")
    if text.startswith("<"):
        fields = _from_xml(text)
    elif text.startswith(("{", "//", "/*")):
        fields = json.loads(STRING_OR_COMMENT.sub(r"\1", text))
    else:
        fields = _from_table(text) or _from_yaml(text)
    if not isinstance(fields, dict):
        raise ValueError("it must hold named fields, or only a 3x3 matrix, or only the four numbers fx fy cx cy")
    return fields


def numbers(value: Any) -> list[float]:
    """Row by row, however they are nested or spaced."""
    if isinstance(value, dict):
        return numbers(value["data"])
    if isinstance(value, list | tuple):
        return [number for part in value for number in numbers(part)]
    return [float(word) for word in _words(value)] if isinstance(value, str) else [float(value)]


def leaves(fields: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value with the names that lead to it. A matrix of OpenCV's or ROS's is one value."""
    for name, value in fields.items():
        if isinstance(value, list) and value and all(isinstance(part, dict) for part in value):
            value = dict(enumerate(value))
        if isinstance(value, dict) and "data" not in value:
            yield from leaves(value, (*above, str(name)))
        elif value is not None:
            yield (*above, str(name)), value


def _words(text: str) -> list[str]:
    return [word for word in GAP.split(text) if word]


def _from_numpy(content: bytes) -> dict[str, Any]:
    try:
        stored = np.load(BytesIO(content))
        return {BARE: stored.tolist()} if isinstance(stored, np.ndarray) else {n: stored[n].tolist() for n in stored}
    except (BadZipFile, EOFError, TokenError, ValueError, zlib.error) as error:
        raise ValueError("it is not a whole NumPy file of plain numbers") from error


def _from_xml(text: str) -> Any:
    def value_of(element: ElementTree.Element) -> Any:
        return {child.tag: value_of(child) for child in element} or element.text

    try:
        return value_of(ElementTree.fromstring(text))
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not valid XML ({error})") from error


def _from_table(text: str) -> dict[str, Any] | None:
    """Rows of numbers under any headings, one of which may name the columns."""
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    start = next((at for at, line in enumerate(lines) if NUMBERS.fullmatch(line) and re.search(r"\d", line)), None)
    if start is None or any(FIELD.search(line) for line in lines[:start]):
        return None
    body = "\n".join(lines[start:])
    if not NUMBERS.fullmatch(body) or body.startswith("- "):  # the latter is a list in YAML
        return None
    if re.search(r"\d[ \t;]+-?\d", body) and not re.search(r"\.|,\d*,|,\D|,$", body):  # so these are decimal commas
        body = body.replace(",", ".")
    values = numbers(body)
    names = next((words for words in map(_words, lines[:start]) if "fx" in map(str.lower, words)), None)
    if names and len(names) != len(values):
        raise ValueError(f"it names {len(names)} columns, but has {len(values)} numbers")
    return dict(zip(names, values, strict=True)) if names else {BARE: values}


def _from_yaml(text: str) -> Any:
    # OpenCV's first line is not YAML, and people type fx = 525 as often as fx: 525.
    text = re.sub(r"(?m)^([\w.]+)[ \t]*=[ \t]*", r"\1: ", re.sub(r"^%YAML.*", "", text)).expandtabs(4)
    try:
        return next(yaml.load_all(text, yaml.BaseLoader), None)  # which keeps values as text, and passes over tags
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"it is neither JSON nor YAML{f' (see line {mark.line + 1})' if mark else ''}") from error

"""Reading and writing whole files, with errors that name them."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from engine.errors import InputError, OutputError

StrPath = str | PathLike[str]
PARTIAL_SUFFIX = ".partial"


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}. Use a writable folder with free space.") from error


@contextmanager
def blaming(culprit: StrPath) -> Iterator[None]:
    """Name the file in an error that does not know of it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from error


def read_bytes(path: StrPath) -> bytes:
    with reading(path):
        return Path(path).read_bytes()


def read_text(path: StrPath) -> str:
    content = read_bytes(path)
    return content.decode(json.detect_encoding(content), "replace")


@contextmanager
def understood_as(path: StrPath, kind: str) -> Iterator[None]:
    """A missing or wrong field met in the block is blamed on the file."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not {kind}: it is not valid JSON. {error}.") from error
    except KeyError as error:
        raise InputError(f"{path} is not {kind}: it needs the field {error}.") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not {kind}: {str(error).rstrip('.')}.") from error


@contextmanager
def json_fields(path: StrPath, kind: str) -> Iterator[dict[str, Any]]:
    """Yield a JSON file's object, in a block as that of `understood_as`."""
    text = read_text(path)
    with understood_as(path, kind):
        fields = json.loads(text)
        if not isinstance(fields, dict):
            raise ValueError("it must hold one JSON object")
        yield fields


def write_whole(path: StrPath, chunks: Iterable[bytes], durably: bool = False) -> None:
    """Write a file so that it appears whole or not at all; `durably`, even if the power fails."""
    partial = Path(f"{path}{PARTIAL_SUFFIX}")
    with writing(path):
        try:
            with partial.open("wb") as file:
                file.writelines(chunks)
                if durably:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def append_whole(path: StrPath, content: bytes) -> None:
    """Add to a file, which a full disk leaves as it was."""
    with writing(path), Path(path).open("ab", buffering=0) as file:
        size, written = file.tell(), 0
        try:
            while written < len(content):
                written += file.write(content[written:])
        except BaseException:
            file.truncate(size)
            raise


def write_json(path: StrPath, fields: dict[str, Any]) -> None:
    write_whole(path, [json.dumps(fields, indent=2).encode(), b"\n"])

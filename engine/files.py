"""Reading and writing whole files, with errors that name them."""

import json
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


def read_bytes(path: StrPath) -> bytes:
    with reading(path):
        return Path(path).read_bytes()


@contextmanager
def json_fields(path: StrPath, kind: str) -> Iterator[dict[str, Any]]:
    """Yield a JSON file's object. A missing or wrong field met in the block is blamed on the file."""
    content = read_bytes(path)
    try:
        fields = json.loads(content)
        if not isinstance(fields, dict):
            raise ValueError("it must hold one JSON object")
        yield fields
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not {kind}: it is not valid JSON. {error}.") from error
    except KeyError as error:
        raise InputError(f"{path} is not {kind}: it needs the field {error}.") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is not {kind}: {str(error).rstrip('.')}.") from error


def write_whole(path: StrPath, chunks: Iterable[bytes]) -> None:
    """Write a file so that it appears whole or not at all."""
    partial = Path(f"{path}{PARTIAL_SUFFIX}")
    with writing(path):
        try:
            with partial.open("wb") as file:
                file.writelines(chunks)
            partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def write_json(path: StrPath, fields: dict[str, Any]) -> None:
    write_whole(path, [json.dumps(fields, indent=2).encode(), b"\n"])

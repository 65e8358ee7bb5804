"""Reading and writing whole files, with errors that name them."""

import errno
import hashlib
import json
import os
import secrets
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from engine.errors import InputError, OutputError

StrPath = str | PathLike[str]
PARTIAL = r"(\.[0-9a-f]{8})?\.partial"  # ends the name of a file that is still being written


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
    """Prefix the file's name to any InputError raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from error


def cache_folders(kind: str) -> Iterator[Path]:
    """The user's cache folder, then a temporary one in case the first cannot be written."""
    from platformdirs import user_cache_path

    yield user_cache_path("gng-engine", appauthor=False) / kind
    with suppress(OSError):  # there may be no temporary folder either
        yield Path(tempfile.gettempdir(), f"gng-engine-{kind}-{os.getuid() if hasattr(os, 'getuid') else 0}")


def read_bytes(path: StrPath) -> bytes:
    with reading(path):
        return Path(path).read_bytes()


def hash_of(file: Path) -> str:
    """The file's SHA-256, in hex."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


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
    """Yield a JSON file's object. Errors in the block are blamed on the file, as in `understood_as`."""
    text = read_text(path)
    with understood_as(path, kind):
        fields = json.loads(text)
        if not isinstance(fields, dict):
            raise ValueError("it must hold one JSON object")
        yield fields


def write_whole(path: StrPath, chunks: Iterable[bytes], durably: bool = False) -> None:
    """Write a file so that it appears whole or not at all; `durably`, even if the power fails.

    A link stays a link, and an earlier file's owner and mode are kept.
    """
    with writing(path):
        target = os.path.realpath(path) if Path(path).is_symlink() else path
        earlier, partial = _replaceable(target), Path(f"{target}.{secrets.token_hex(4)}.partial")
        try:
            with partial.open("wb") as file:
                if earlier:
                    _take_rights(partial, earlier)
                file.writelines(chunks)
                if durably:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def _replaceable(path: StrPath) -> os.stat_result | None:
    """The existing file's status, or None. Raises if it is read-only, which renaming over it would ignore."""
    if not os.access(path, os.F_OK):
        return None
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    return Path(path).stat()


def _take_rights(file: Path, earlier: os.stat_result) -> None:
    if hasattr(os, "chown"):
        for owner in (-1, earlier.st_uid):  # any member may give the group, but only root the owner
            with suppress(OSError):
                os.chown(file, owner, earlier.st_gid)
    with suppress(OSError):  # some file systems have no modes
        file.chmod(stat.S_IMODE(earlier.st_mode))


def append_whole(path: StrPath, content: bytes) -> Callable[[], None]:
    """Append all of `content` or nothing, even on a full disk. Returns a function that undoes the append."""

    def take_back() -> None:
        with suppress(OSError):
            os.truncate(path, size)

    with writing(path), Path(path).open("ab", buffering=0) as file:
        size, written = file.tell(), 0
        try:
            while written < len(content):
                written += file.write(content[written:])
        except BaseException:
            take_back()
            raise
    return take_back


def write_json(path: StrPath, fields: dict[str, Any]) -> None:
    write_whole(path, [json.dumps(fields, indent=2).encode(), b"\n"], durably=True)

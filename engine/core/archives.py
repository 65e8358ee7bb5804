"""NPZ files with a format and a version. They hold no pickles."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np

from engine.core.files import StrPath, read_bytes, write_whole
from engine.errors import InputError

DAMAGE = zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, OSError, EOFError, RuntimeError


def save_archive(path: StrPath, kind: str, version: int, about: dict[str, Any], arrays: dict[str, Any]) -> None:
    """If this fails, an earlier file stays as it was."""
    content, header = BytesIO(), {"format": f"gng-engine {kind}", "version": version}
    np.savez_compressed(content, about=json.dumps(header | about, default=lambda value: value.tolist()), **arrays)
    write_whole(path, [content.getvalue()], durably=True)


@contextmanager
def opened_archive(path: StrPath, kind: str, version: int) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Its JSON fields and its arrays. What is missing or wrong in the block is blamed on the file."""
    content, is_later = read_bytes(path), False
    try:
        with np.lib.npyio.NpzFile(BytesIO(content), allow_pickle=False) as stored:
            about = json.loads(str(stored["about"]))
            is_later = about["version"] > version
            if about["format"] != f"gng-engine {kind}" or is_later:
                raise ValueError
            arrays = dict(stored)
        yield about, arrays
    except DAMAGE as error:
        if is_later:
            raise InputError(f"{path} was saved by a later release. Upgrade gng-engine.") from error
        raise InputError(f"{path} is damaged, or is not a {kind}. Restore a copy, or make it again.") from error

"""JSON files that end with the hash of their own text, so that a later change shows."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

from engine.core.files import writing

SEAL = re.compile(rb'"seal":\s*"[0-9a-f]{64}"')
OPENING = b',\n  "seal": "'
SPOOL_BYTES = 1 << 20  # beyond this, entries wait on disk so that memory stays flat


class LongField:
    """A list or object that gains an entry with each frame. `brackets` says which of the two."""

    def __init__(self, name: str, brackets: str) -> None:
        self._name, self._brackets, self._comma = name, brackets, ""
        self._entries = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115 - lives until `close`

    def add(self, entry: str) -> None:
        with writing(f"the {self._name} of the frames, in the temporary folder"):
            self._entries.write(f"{self._comma}\n    {entry}".encode())
        self._comma = ","

    def __iter__(self) -> Iterator[bytes]:
        yield f',\n  "{self._name}": {self._brackets[0]}'.encode()
        self._entries.seek(0)
        yield from iter(lambda: self._entries.read(SPOOL_BYTES), b"")
        yield f"\n  {self._brackets[1]}".encode()

    def close(self) -> None:
        self._entries.close()


def sealed(fields: dict[str, Any], *long_fields: Iterable[bytes]) -> Iterator[bytes]:
    """One JSON object, whose last field is the SHA-256 of all the text before it."""
    digest = hashlib.sha256()
    for chunk in chain([json.dumps(fields, indent=2, default=str).removesuffix("\n}").encode()], *long_fields):
        digest.update(chunk)
        yield chunk
    yield _ending(digest.hexdigest())


def is_seal_broken(content: bytes) -> bool:
    """False for a file that has no seal."""
    body = content.rpartition(OPENING)[0]
    whole = body + _ending(hashlib.sha256(body).hexdigest())
    return content.rstrip() != whole.rstrip() and bool(SEAL.search(content))


def _ending(digest: str) -> bytes:
    return OPENING + digest.encode() + b'"\n}\n'

"""Telling whether a source's files still hold what they held."""

import hashlib
import json
from pathlib import Path
from typing import Any

from engine.core.files import reading


def short_hash(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def hash_of(file: Path) -> str:
    with reading(file), file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def describe(files: list[Path], earlier: dict[str, Any]) -> dict[str, str]:
    """`content` covers names and bytes. Files are not read again while their `stamp` is the earlier one."""
    stamps = []
    for file in files:
        with reading(file):
            facts = file.stat()
        stamps.append((file.name, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
    stamp = short_hash(stamps)
    known = earlier.get("content") if earlier.get("stamp") == stamp else None
    return {"content": known or short_hash([(file.name, hash_of(file)) for file in files]), "stamp": stamp}

"""Detecting whether a source's files have changed."""

import hashlib
import json
from pathlib import Path
from typing import Any

from engine.core.files import hash_of, reading


def short_hash(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def content_hash(file: Path) -> str:
    with reading(file):
        return hash_of(file)


def describe(files: list[Path], earlier: dict[str, Any]) -> dict[str, str]:
    """`content` covers names and bytes. Files are not read again while their `stamp` is the earlier one."""
    stamps = []
    for file in files:
        with reading(file):
            facts = file.stat()
        stamps.append((file.name, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
    stamp = short_hash(stamps)
    known = earlier.get("content") if earlier.get("stamp") == stamp else None
    return {"content": known or short_hash([(file.name, content_hash(file)) for file in files]), "stamp": stamp}

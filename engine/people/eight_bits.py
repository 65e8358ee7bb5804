"""Keeping the 8-bit hand network in the user's cache, so that it is derived once."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from engine.core.files import cache_folders, write_whole
from engine.errors import OutputError

CHANNELS = Path(__file__).with_name("hand_channels.npy")  # tools/measure_hand_channels.py writes it
METHOD = Path(__file__).with_name("quantising.py")
SEAL = hashlib.sha256().digest_size


@cache
def in_eight_bits(content: bytes) -> bytes:
    """The quantised network. Its cache file is named by its inputs' hash and ends in a checksum, to detect damage."""
    recipe = hashlib.sha256(content + CHANNELS.read_bytes() + METHOD.read_bytes()).hexdigest()
    file = next(cache_folders("derived")) / f"hand_{recipe[:16]}.int8"
    with suppress(OSError):
        kept = file.read_bytes()
        if hashlib.sha256(kept[:-SEAL]).digest() == kept[-SEAL:]:
            return kept[:-SEAL]
    from engine.people.quantising import quantised  # its schema is slow to load

    derived = quantised(content, np.load(CHANNELS))
    with suppress(OSError, OutputError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, [derived, hashlib.sha256(derived).digest()])
    return derived

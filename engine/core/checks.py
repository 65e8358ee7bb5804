"""Limits, and the checks that several kinds of input share."""

import math
from numbers import Integral, Real
from typing import Any

from engine.errors import InputError

MAX_PIXELS = 100_000_000
MAX_STACK_PIXELS = 1_000_000_000
MAX_NODES = 1_000_000
INDEX_BITS = MAX_NODES.bit_length()  # of a node's index, where several are packed into one key
INDEX_MASK = (1 << INDEX_BITS) - 1


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def check_number(name: str, value: Any, above: float = -math.inf, below: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        limits = [f" {word} {x:g}" for word, x in (("above", above), ("below", below)) if math.isfinite(x)]
        raise InputError(f"{name} must be a finite number{' and'.join(limits)}, not {value!r}.")


def check_image_size(name: str, width: int, height: int) -> None:
    if width * height == 0:
        raise InputError(f"{name} is {width}x{height}: it has no pixels.")
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}x{height}, over the limit of 100 megapixels. Scale it down.")

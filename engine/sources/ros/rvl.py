"""Wilson's run-length and variable-length coding of depth, which compressedDepth offers beside PNG."""

from typing import Any

import numpy as np

from engine.core.checks import check_image_size
from engine.core.jit import kernel
from engine.errors import InputError


def decode_rvl(content: np.ndarray) -> np.ndarray:
    """(H, W) uint16, from bytes that start with the width and the height."""
    words = content[: len(content) // 4 * 4].view("<u4").copy()
    if len(words) > 2:
        check_image_size("a picture", int(words[0]), int(words[1]))
        depth = np.zeros((words[1], words[0]), np.uint16)
        if _decode(words[2:], depth.reshape(-1)):
            return depth
    raise InputError("an RVL depth picture is cut short. Record the bag again.")


@kernel
def _decode(words: np.ndarray, out: np.ndarray) -> bool:
    """Runs of a count of zeros, a count of readings, and each one's difference from the last. False if cut short."""
    at = number = bits = reading = 0
    left = -1  # readings of this run; -1 before its count of zeros, and 0 before its count of readings
    for word in words:
        for shift in range(28, -4, -4):
            nibble: Any = np.int64(word) >> shift
            number, bits = number | (nibble & 7) << min(bits, 33), bits + 3
            if nibble & 8:
                continue
            if left < 0:
                at, left = at + number, 0
            elif left == 0:
                left = number if number else -1
            else:
                reading += (number >> 1) ^ -(number & 1)
                out[at], at, left = reading, at + 1, left - 1 if left > 1 else -1
            if at >= len(out):
                return at == len(out)
            number = bits = 0
    return False

"""Finding the few set bytes in a row: a loop that vectorises sets them, and a scalar one visits them."""

import numpy as np

from engine.core.jit import inlined


@inlined
def flag_row(width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for `width` flags: as bytes, as the words that hold them, and for their indices."""
    words = np.zeros(width // 8 + 1, np.uint64)
    return words.view(np.uint8), words, np.empty(8 * len(words) + 1, np.uint32)


@inlined
def list_flags(flags: np.ndarray, words: np.ndarray, size: int, indices: np.ndarray) -> np.int64:
    """List the set ones of the first `size` flags, and return their number."""
    count = np.uint64(0)
    for word in range((size + 7) // 8):
        if words[word]:
            for x in range(8 * word, 8 * word + 8):
                indices[count] = x
                count += np.uint64((flags[np.uint64(x)] != 0) & (x < size))
    return np.int64(count)

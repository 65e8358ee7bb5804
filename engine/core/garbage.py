"""Python's garbage collector, in the processes that are the engine's own."""

import atexit
import gc

ALLOCATIONS = 100_000  # between collections; Python's own 700 suits small programs


def collect_seldom() -> None:
    """Imports and Numba make millions of objects that last. Going over them repeatedly takes a tenth of a start."""
    gc.set_threshold(ALLOCATIONS)
    atexit.register(gc.freeze)  # or they are gone over once more, as the process ends

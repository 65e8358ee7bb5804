"""Deferring Ctrl-C in a user's program, so that it never lands in the middle of a frame."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread


@contextmanager
def interrupted_between[Item](items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Defer the first Ctrl-C until an item is being read, or the block ends. A custom handler is left alone."""
    is_asked = is_reading = False

    def note(*_: object) -> None:
        nonlocal is_asked
        is_repeated, is_asked = is_asked, True
        if is_reading or is_repeated:
            raise KeyboardInterrupt

    def read() -> Iterator[Item]:
        nonlocal is_reading
        try:
            is_reading = True
            for item in items:
                is_reading = False
                yield item
                is_reading = True
                if is_asked:
                    raise KeyboardInterrupt
        finally:
            is_reading = False

    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield iter(items)
        return
    signal.signal(signal.SIGINT, note)
    try:
        yield read()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if is_asked:
        raise KeyboardInterrupt

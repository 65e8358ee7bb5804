"""Ctrl-C, SIGTERM and a closed terminal, which all end a command in the same way."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

from engine.core.termination import on_termination

INTERRUPTED = 130  # exit status
CONSOLE_CLOSED = 2  # Windows' first event after Ctrl-C and Ctrl-Break; logging off and shutting down follow
GRACE = 20  # seconds; Windows ends the process sooner

_asked, _has_frame_in_hand = Event(), Event()
_terminals: list[int] = []  # once it is closed, a terminal no longer says that it is one
_kept: list[Any] = []


def stop_on_signals() -> None:
    _terminals[:] = filter(os.isatty, (1, 2))
    on_termination(_stop, "SIGINT")
    if sys.platform == "win32":
        _kept.append(ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(_on_console_event))
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_kept[-1], True)


@contextmanager
def finishing_each_frame() -> Iterator[Event]:
    """In the block, the first request only sets the event."""
    previous = signal.signal(signal.SIGINT, _stop)
    _has_frame_in_hand.set()
    try:
        yield _asked
    finally:
        _has_frame_in_hand.clear()
        signal.signal(signal.SIGINT, previous)


def _stop(number: int, _frame: object) -> None:
    """Only Ctrl-C is more urgent the second time: shells and supervisors send their signals twice."""
    if number == getattr(signal, "SIGHUP", None):
        _leave_the_terminal()
    is_repeated = _asked.is_set()
    _asked.set()
    if number == signal.SIGINT if is_repeated else not _has_frame_in_hand.is_set():
        raise KeyboardInterrupt


def _leave_the_terminal() -> None:
    """Writing to a closed one fails."""
    for stream in _terminals:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _on_console_event(event: int) -> bool:
    """Windows ends the process as soon as this returns, so it waits on its own thread for the run to end."""
    if event >= CONSOLE_CLOSED:
        _leave_the_terminal()
        signal.raise_signal(signal.SIGTERM)
        time.sleep(GRACE)
    return False

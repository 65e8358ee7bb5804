"""A worker process's own state. Nothing heavy is imported here, so that thread limits are set before NumPy loads."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from engine.core.garbage import collect_seldom
from engine.core.termination import on_termination

THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"

rank = 0  # among the workers of its machine; it picks the GPU
_stop: Any = None
_is_busy = _is_ending = False


def should_stop() -> bool:
    return _is_ending or bool(_stop is not None and _stop.value)


@contextmanager
def busy() -> Iterator[None]:
    """A local worker that is told to end in the block first finishes its frame, and records the interruption."""
    global _is_busy
    _is_busy = True
    try:
        yield
    finally:
        _is_busy = False
        if _is_ending:
            os._exit(1)


def _end(*_: object) -> None:
    global _is_ending
    _is_ending = True
    if not _is_busy:
        os._exit(1)


def take_rank(ranks: dict[str, int], dask_worker: Any) -> None:
    global rank
    rank = ranks.get(dask_worker.address, 0)


def start_local(started: Any, stop: Any, threads: int) -> None:
    global rank, _stop
    with started.get_lock():
        rank, _stop = started.value, stop
        started.value += 1
    collect_seldom()
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(threads)))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the client says when to stop
    on_termination(_end)
    Thread(target=_end_with_the_client, daemon=True).start()


def _end_with_the_client() -> None:
    if client := multiprocessing.parent_process():
        client.join()
        os._exit(1)

"""Spreading a serial kernel over cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from engine.overlap import thread_count


class Workers:
    def __init__(self, threads: int | None = None) -> None:
        self._threads = thread_count(threads)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, kernel: Callable[..., Any], count: int, grain: int, *arguments: Any) -> None:
        """Cover range(count) with calls of kernel(*arguments, start, stop), of at least `grain` each."""
        chunks = min(self._threads, count // grain)
        if chunks <= 1:
            kernel(*arguments, 0, count)
            return
        if self._pool is None or self._process != os.getpid():  # threads do not survive a fork
            self._pool = ThreadPoolExecutor(self._threads - 1, "engine")
            self._process = os.getpid()
        cuts = [count * chunk // chunks for chunk in range(chunks + 1)]
        others = [self._pool.submit(kernel, *arguments, *cuts[at : at + 2]) for at in range(1, chunks)]
        kernel(*arguments, 0, cuts[1])
        for other in others:
            other.result()

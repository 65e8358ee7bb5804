"""Spreading a serial kernel over cores."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from engine.overlap import thread_count

Value = TypeVar("Value")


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
        cuts = [count * chunk // chunks for chunk in range(chunks + 1)]
        others = [self._submit(kernel, *arguments, *cuts[at : at + 2]) for at in range(1, chunks)]
        kernel(*arguments, 0, cuts[1])
        for at, other in enumerate(others, 1):
            if other.cancel():  # its thread is busy, or slow to wake
                kernel(*arguments, *cuts[at : at + 2])
            else:
                other.result()

    def aside(self, job: Callable[[], Value]) -> Callable[[], Value]:
        """Start a job on another thread if there is one. What this returns waits for its value, or else runs it."""
        return job if self._threads == 1 else self._submit(job).result

    def _submit(self, job: Callable[..., Value], *arguments: Any) -> Future[Value]:
        if self._pool is None or self._process != os.getpid():  # threads do not survive a fork
            self._pool = ThreadPoolExecutor(self._threads - 1, "engine")
            self._process = os.getpid()
        return self._pool.submit(job, *arguments)

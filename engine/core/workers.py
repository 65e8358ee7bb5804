"""Spreading work over cores. What no other thread has begun when it is needed is done by the caller."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from engine.core.concurrency import thread_count
from engine.errors import InputError


class Workers:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, kernel: Callable[..., Any], count: int, grain: int, *arguments: Any) -> list[Any]:
        """Cover range(count) with calls of kernel(*arguments, start, stop), of at least `grain` each."""
        chunks = min(self.threads, count // grain)
        if chunks <= 1:
            return [kernel(*arguments, 0, count)]
        cuts = [count * chunk // chunks for chunk in range(chunks + 1)]
        return self.each([partial(kernel, *arguments, *cuts[at : at + 2]) for at in range(chunks)])

    def each[Value](self, jobs: Sequence[Callable[[], Value]]) -> list[Value]:
        return [wait() for wait in [*jobs[:1], *map(self.start, jobs[1:])]]

    def start[Value](self, job: Callable[[], Value]) -> Callable[[], Value]:
        """Start a job on another thread, if any. The returned function waits for its value, or runs it if not begun."""
        if self.threads == 1:
            return job
        future, process = self._submit(job), os.getpid()
        return lambda: job() if process != os.getpid() or future.cancel() else future.result()

    def _submit[Value](self, job: Callable[[], Value]) -> Future[Value]:
        if self._pool is None or self._process != os.getpid():  # threads do not survive a fork
            self._pool = ThreadPoolExecutor(self.threads, "engine")  # the caller often only waits
            self._process = os.getpid()
        return self._pool.submit(job)


class Lane:
    """Jobs that run one after another, in the order in which they were added."""

    def __init__(self, workers: Workers) -> None:
        self._thread = ThreadPoolExecutor(1, "engine-lane") if workers.threads > 1 else None
        self._last: Future | None = None
        self._process = os.getpid()

    def add(self, job: Callable[[], object], is_beside: bool) -> Callable[[], object]:
        """Run the job on the lane's thread if `is_beside`, else at once. The returned function waits for it."""
        if self._last:
            self._check_process()
        if self._thread and is_beside:
            self._last = self._thread.submit(job)
            return partial(self._wait_for, self._last)
        self.wait()
        job()
        return lambda: None

    def wait(self) -> None:
        """Wait for all jobs. A forked child has none to wait for, and must be able to exit."""
        if self._last and self._process == os.getpid():
            self._last.result()

    def _wait_for(self, future: Future) -> None:
        self._check_process()
        future.result()

    def _check_process(self) -> None:
        if self._process != os.getpid():
            raise InputError("A loop over results() cannot go on in a forked process. Call reset(), and start anew.")

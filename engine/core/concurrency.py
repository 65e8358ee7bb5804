"""Hand-overs between threads, so that reading and writing overlap processing. Each holds only a few items."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat
from threading import Condition, current_thread

SLACK = 4  # items that may wait, beyond one for each thread
DEEPEST, ROOM = 24, 1 << 26  # items and bytes; reading goes on through the slow frames at the start of a scene
MOST_DEFAULT_THREADS = 4
READER = "engine-read"


def core_count() -> int:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1


def thread_count(wanted: int | None) -> int:
    return wanted or min(core_count(), MOST_DEFAULT_THREADS)


def read_ahead[Item](
    jobs: Iterable[Callable[[], Item]], threads: int, bytes_of: Callable[[Item], int] | None = None
) -> Generator[Item, None, None]:
    """The jobs' results, in order. An error is raised in its job's turn.

    With `bytes_of`, small results are made further ahead, and the caller does a later job rather than wait.
    """
    pool = ThreadPoolExecutor(threads, READER)
    started: deque[tuple[Future[Item], Callable[[], Item]]] = deque()
    waiting, failure, slack = iter(jobs), None, 1 if bytes_of else SLACK
    try:
        while True:
            try:
                for job in islice(waiting, max(threads + slack - len(started), 0)):
                    started.append((pool.submit(job), job))
            except Exception as error:  # the jobs so far still count
                waiting, failure = iter(()), error
            if not started:
                break
            if bytes_of and not started[0][0].done():
                _do_the_next_waiting(started)
            item = started.popleft()[0].result()
            if bytes_of:
                slack = min(ROOM // bytes_of(item) + 1, DEEPEST)
            yield item
        if failure:
            raise failure
    finally:
        # The collector may close an abandoned stream on a reading thread, which cannot wait for itself.
        pool.shutdown(wait=not current_thread().name.startswith(READER), cancel_futures=True)


def _do_the_next_waiting[Item](started: deque[tuple[Future[Item], Callable[[], Item]]]) -> None:
    for at, (future, job) in enumerate(started):
        if future.cancel():
            started[at] = (future := Future()), job
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
            return


def prefetched[Item](items: Iterator[Item]) -> Generator[Item, None, None]:
    """Read ahead on one thread, for a stream that can only be read in order."""
    fetched = read_ahead(repeat(lambda: next(items, None)), 1)
    try:
        while (item := next(fetched)) is not None:
            yield item
    finally:
        fetched.close()


class AsyncWriter:
    """Runs jobs in order on another thread, or without `threaded` at once. After one fails, the rest are skipped."""

    def __init__(self, threaded: bool = True) -> None:
        self._pool = ThreadPoolExecutor(1, "engine-write") if threaded else None
        self._waiting: deque[Future[None]] = deque()
        self._failure: BaseException | None = None

    def submit(self, job: Callable[[], None]) -> None:
        if self._pool is None:
            return job()
        self._waiting.append(self._pool.submit(self._run, job))
        if len(self._waiting) > SLACK:
            self._waiting.popleft().result()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        """Wait for the jobs, and raise the error of the one that failed."""
        if self._pool:
            self._pool.shutdown()
        if self._failure:
            raise self._failure

    def _run(self, job: Callable[[], None]) -> None:
        try:
            if self._failure is None:
                job()
        except BaseException as error:
            self._failure = error


class LatestItem[Item]:
    """Holds one item. A newer one replaces it, and the older counts as dropped."""

    def __init__(self) -> None:
        self.dropped = 0
        self.ended = False
        self._item: Item | None = None
        self._changed = Condition()

    def put(self, item: Item) -> None:
        with self._changed:
            self.dropped += self._item is not None
            self._item = item
            self._changed.notify()

    def end(self) -> None:
        with self._changed:
            self.ended = True
            self._changed.notify()

    def take(self, timeout: float | None) -> Item | None:
        """None once the stream has ended, or when nothing comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self.ended, timeout)
            item, self._item = self._item, None
            return item

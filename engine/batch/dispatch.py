"""Seeing every job through an executor, whatever becomes of its workers."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager

from engine.batch.job import Job, Outcome, run_job
from engine.errors import DeviceError
from engine.output.stored_batch import FAILED

Report = Callable[[Job, Outcome], None]
CRASHED = "Its worker died, also when it ran alone. It may need more memory than there is."
LOST = "The Dask scheduler is gone, so some sources are unfinished. Start it, and run this command again to go on."


def run_jobs(
    jobs: Sequence[Job], executor: Callable[[], AbstractContextManager[Executor]], at_once: int, report: Report
) -> None:
    """A worker's death breaks a pool of processes. Its jobs are then tried alone, to find the one to blame."""
    waiting = deque(jobs)
    while waiting:
        with executor() as pool:
            suspects = _drain(pool, waiting, at_once, report)
        while suspects:
            with executor() as pool:
                for job in _drain(pool, suspects, 1, report):
                    report(job, Outcome(FAILED, error=CRASHED))


def _drain(pool: Executor, waiting: deque[Job], at_once: int, report: Report) -> deque[Job]:
    """Run jobs until none is waiting or the pool breaks. Returns the jobs that were lost with the pool."""
    running: dict[Future[Outcome], Job] = {}
    lost: deque[Job] = deque()
    while running or (waiting and not lost):
        while waiting and not lost and len(running) < at_once:
            job = waiting.popleft()
            try:
                running[pool.submit(run_job, job)] = job
            except BrokenExecutor:
                lost.append(job)
            except Exception as error:  # Dask's client, once it has no scheduler
                raise DeviceError(LOST) from error
        done = wait(running, 1.0, FIRST_COMPLETED).done  # an endless wait would hold up Ctrl-C on Windows
        for future in sorted(done, key=Future.cancelled):
            job = running.pop(future)
            try:
                outcome = future.result()
            except BrokenExecutor:
                lost.append(job)
                continue
            except CancelledError as error:
                raise DeviceError(LOST) from error
            except Exception as error:  # whatever one recording causes, the others go on
                outcome = Outcome(FAILED, error=f"{type(error).__name__}: {error}")
            report(job, outcome)
    return lost

"""Where jobs run. Both kinds are a concurrent.futures.Executor."""

import multiprocessing
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

from engine.batch import worker
from engine.errors import DeviceError

REMEDY = "Install it with: pip install '.[cluster]'."
PATIENCE = 10  # seconds for a scheduler to answer, and then for its first worker
MOST_LOCAL = 61 if sys.platform == "win32" else sys.maxsize  # Windows can wait for no more processes


@contextmanager
def local_processes(count: int, threads: int) -> Iterator[Executor]:
    """Left early, its workers finish the frame in hand and record the interruption."""
    context = multiprocessing.get_context("spawn")
    started, stop = context.Value("i", 0), context.RawValue("b", 0)
    pool = ProcessPoolExecutor(count, context, worker.start_local, (started, stop, threads))
    try:
        yield pool
    finally:
        stop.value = 1
        pool.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise DeviceError(f"--scheduler needs Dask. {REMEDY}") from error
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeviceError(f"No Dask scheduler answers at {address}. Check it, as in tcp://host:8786.") from error
    with client:
        try:
            client.wait_for_workers(1, PATIENCE)
        except TimeoutError as error:
            raise DeviceError(
                f"The scheduler has no workers. Start some: dask worker {address} --nthreads 1"
            ) from error
        on_host: Counter[str | None] = Counter()
        ranks = {}
        for name in sorted(client.nthreads()):
            ranks[name] = on_host[host := urlsplit(name).hostname]
            on_host[host] += 1
        try:
            client.run(worker.take_rank, ranks)
        except ImportError as error:
            raise DeviceError(f"A worker cannot load gng-engine ({error}). Install it on every worker.") from error
        except OSError:  # a worker has just died, and the scheduler will give its work to another
            pass
        yield client.get_executor(pure=False)

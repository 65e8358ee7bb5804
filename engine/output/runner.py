"""A whole run: every frame of a source, through an engine, into a folder."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

from engine.core.concurrency import AsyncWriter, thread_count
from engine.core.frame import Frame
from engine.core.interrupts import interrupted_between
from engine.errors import OutputError
from engine.output.run_folder import RunFolder
from engine.output.run_log import Processor, RunLog
from engine.result import Result
from engine.sources.source import OwnFrames, Source


def run_into(
    engine: Processor, frames: Iterable[Frame], out: Path, overwrite: bool, lookahead: float
) -> dict[str, Any]:
    source = frames if isinstance(frames, Source) else OwnFrames(frames)
    with closing(RunLog(engine, source, lookahead)) as log:
        run_source(engine, source, log, RunFolder(out, overwrite))
    return log.summary()


def run_source(
    engine: Processor,
    source: Source,
    log: RunLog,
    folder: RunFolder | None = None,
    limit: int | None = None,
    after_frame: Callable[[Result], str | None] = lambda _: None,
) -> None:
    """Run a source. `after_frame` stops it by returning a reason. Finished frames and run.json survive any ending."""
    begun = False

    def store(result: Result, seconds: dict[str, float]) -> None:
        nonlocal begun
        if folder:
            if not begun:  # earlier results go only once there are new ones
                folder.begin(log, result)
                begun = True
            started = perf_counter()
            folder.add(log.frames, result)
            seconds["write"] = perf_counter() - started
        log.add(result, seconds)

    try:
        ending: str | None = None
        readings: deque[float] = deque()
        with (
            interrupted_between(islice(source, limit)) as frames,
            closing(AsyncWriter(bool(folder) and thread_count(engine.config.threads) > 1)) as writer,
            closing(engine.results(_read(frames, readings, lambda: bool(ending)), log.lookahead)) as results,
        ):
            for result in results:
                writer.submit(partial(store, result, {"read": readings.popleft()}))
                asked = after_frame(result)
                ending = ending or asked
        log.ended = ending or "completed"
        if folder:
            folder.finish()
    except BaseException as error:
        log.ended, log.error = (("interrupted" if isinstance(error, KeyboardInterrupt) else "failed"), str(error))
        if folder and begun:
            with suppress(OutputError):  # the first fault is the one to report
                try:
                    folder.finish()
                finally:
                    folder.end(log)
        raise
    else:
        if folder and begun:
            folder.end(log)
    finally:
        if folder:
            folder.release()


def _read(frames: Iterable[Frame], readings: deque[float], is_over: Callable[[], bool]) -> Iterator[Frame]:
    """Yield the frames, and append the seconds that each took to read to `readings`."""
    asked = perf_counter()
    for frame in frames:
        readings.append(perf_counter() - asked)
        yield frame
        if is_over():
            return
        asked = perf_counter()

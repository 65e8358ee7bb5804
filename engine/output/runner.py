"""A whole run: every frame of a source, through an engine, into a folder."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

from engine.core.concurrency import AsyncWriter, thread_count
from engine.core.frame import Frame
from engine.errors import EngineError, OutputError
from engine.output.run_folder import RunFolder
from engine.output.run_log import Processor, RunLog
from engine.result import Result
from engine.sources.source import OwnFrames, Source


def run_into(engine: Processor, frames: Iterable[Frame], out: Path, overwrite: bool) -> dict[str, Any]:
    source = frames if isinstance(frames, Source) else OwnFrames(frames)
    with closing(RunLog(engine, source)) as log:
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
    """`after_frame` may end the run by saying how. However it ends, finished frames and run.json stay."""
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
        ending = None
        with (
            closing(AsyncWriter(bool(folder) and thread_count(engine.config.threads) > 1)) as writer,
            closing(_started(engine, islice(source, limit), may_look_ahead=not source.is_live)) as started,
        ):
            for finish, reading in started:
                result = finish()
                writer.submit(partial(store, result, {"read": reading}))
                if ending := after_frame(result):
                    break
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


def _started(
    engine: Processor, frames: Iterable[Frame], may_look_ahead: bool
) -> Generator[tuple[Callable[[], Result], float], None, None]:
    """Each frame, started, and the seconds that reading it took. A GPU gets the next while the host has this one."""
    waiting: list[tuple[Callable[[], Result], float]] = []
    try:
        asked = perf_counter()
        for frame in frames:
            reading = perf_counter() - asked
            waiting.append((engine.start(frame), reading))
            while len(waiting) > (may_look_ahead and engine.backend == "cuda"):
                yield waiting.pop(0)
            asked = perf_counter()
    except Exception:
        while waiting:  # the frame before a faulty one still counts
            yield waiting.pop(0)
        raise
    else:
        while waiting:
            yield waiting.pop(0)
    finally:
        for finish, _ in waiting:  # a run that ends early must leave the engine ready for another frame
            with suppress(EngineError):
                finish()

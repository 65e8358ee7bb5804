"""A whole run: every frame of a source, through an engine, into a folder."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from time import perf_counter

from engine.errors import OutputError
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.pipeline import Engine
from engine.sources.source import Source


def run_source(
    engine: Engine,
    source: Source,
    log: RunLog,
    folder: RunFolder | None = None,
    limit: int | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> None:
    """`should_stop` is asked after each frame. However the run ends, finished frames and run.json stay."""
    begun = False
    try:
        asked = perf_counter()
        for frame in islice(source, limit):
            seconds = {"read": perf_counter() - asked}
            result = engine.process(frame)
            if folder:
                if not begun:  # earlier results go only once there are new ones
                    folder.begin(log)
                    begun = True
                processed = perf_counter()
                folder.add(log.frames, frame, result)
                seconds["write"] = perf_counter() - processed
            log.add(result, seconds)
            if should_stop():
                log.ended = "interrupted"
                break
            asked = perf_counter()
        else:
            log.ended = "completed"
        if folder:
            folder.add_preview()
    except BaseException as error:
        log.ended, log.error = (("interrupted" if isinstance(error, KeyboardInterrupt) else "failed"), str(error))
        if folder and begun:
            for step in (lambda: folder.end(log), folder.add_preview):
                with suppress(OutputError):  # the first fault is the one to report
                    step()
        raise
    if folder and begun:
        folder.end(log)

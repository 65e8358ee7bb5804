"""The seconds that each stage of a frame takes."""

from collections.abc import Callable
from functools import wraps
from time import perf_counter
from typing import Concatenate


class StageTimer:
    """A base for a class whose methods are `timed`."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    def _start_timing(self, *stages: str) -> dict[str, float]:
        """What this returns is filled in as the stages run."""
        self._seconds = dict.fromkeys(stages, 0.0)
        return self._seconds


def timed[Owner: StageTimer, **Arguments, Value](
    stage: str,
) -> Callable[[Callable[Concatenate[Owner, Arguments], Value]], Callable[Concatenate[Owner, Arguments], Value]]:
    def decorate(
        method: Callable[Concatenate[Owner, Arguments], Value],
    ) -> Callable[Concatenate[Owner, Arguments], Value]:
        @wraps(method)
        def run(self: Owner, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
            started = perf_counter()
            value = method(self, *arguments, **keywords)
            self._seconds[stage] += perf_counter() - started
            return value

        return run

    return decorate

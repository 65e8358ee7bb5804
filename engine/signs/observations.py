"""The signing hand of each frame, and a lesson that is run on those."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from engine.core.frame import Frame
from engine.people.networks import Networks
from engine.result import Result
from engine.signs.finding import hand_engine, signing_hand
from engine.signs.hand import HandPatch
from engine.signs.lessons import Lesson
from engine.tracks.smoothing import NOMINAL_RATE


class Observation(NamedTuple):
    time: float
    result: Result
    hand: HandPatch | None


def watch(frames: Iterable[Frame], weights: Path | None = None) -> Iterator[Observation]:
    engine, networks = hand_engine(weights), Networks(weights)
    for number, frame in enumerate(frames):
        result = engine.process(frame)
        yield Observation(
            number / NOMINAL_RATE if frame.time is None else frame.time, result, signing_hand(result, networks)
        )


def run_lesson(
    lesson: Lesson, observations: Iterator[Observation], show: Callable[[Lesson, Observation], bool]
) -> None:
    """Until the lesson or the observations are over, or `show` says False."""
    for observation in observations:
        lesson.see(observation.hand, observation.time)
        if not show(lesson, observation) or lesson.is_over:
            return

"""A recording's frames on their way through the stages: held back for looking ahead, and worked on side by side.

While one frame is meshed and measured, the next gets its mask, and people are sought in the newest. Which frames a
decision knows of depends on the frames' times alone, so the results are the same on any number of threads.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from engine.backends.protocol import Backend
from engine.core.frame import Frame
from engine.core.lookahead import Held, bytes_of
from engine.core.workers import Workers
from engine.result import Result
from engine.take import Job, Take

DEEP = 8  # held frames, from which a decision can spare the last two


class Conveyor:
    def __init__(self, take: Take, backend: Backend, workers: Workers, lookahead: float) -> None:
        self.take, self._backend, self._workers, self._lookahead = take, backend, workers, lookahead
        self.held = Held[Job]()
        self.failure: Exception | None = None  # of a frame that is not held; those before it still count
        self._seeking: Callable[[], object] | None = None

    def add(self, frame: Frame, place: Callable[[Frame], None]) -> Iterator[Result]:
        """The results that are due before this frame, and with it. `place` chooses its backend."""
        take, held, lookahead = self.take, self.held, self._lookahead
        time, is_deep = take.clock.tick(frame.time), len(held) >= DEEP
        try:
            place(frame)
            job = take.enter(frame, time, is_next=not held)
        except Exception as error:
            self.failure = error
        self._catch_up()
        if self.failure:
            return
        due = held.count_due(time, frame, lookahead, or_with_it=is_deep)
        for earlier, _, _ in islice(held, due + bool(due and is_deep)):
            take.decide(earlier)
        held.append((job, time, bytes_of(frame)))
        self._seeking = self._beside(partial(take.find_people, job), is_deep)
        for _ in range(due):
            yield self._finish_oldest()
        if not is_deep:
            self._catch_up()
            while held.is_due(lookahead) if job.has_people else len(held) > bool(lookahead):
                yield self._finish_oldest()

    def flush(self) -> Iterator[Result]:
        self._catch_up()
        while self.held:
            for job, _, _ in islice(self.held, 2):
                self.take.decide(job)
            yield self._finish_oldest()

    def drop(self) -> None:
        self._catch_up()
        while self.held:
            self.take.drop(self.held.popleft()[0])

    def _finish_oldest(self) -> Result:
        take, job = self.take, self.held.popleft()[0]
        coming = self.held[0][0] if self.held else None
        if self._backend.name == "cuda":  # the card then works on the next frame while the host has this one
            for each in filter(None, (job, coming)):
                take.upload(each)
            return take.finish(job)
        take.segment(job)
        if not (coming and take.is_decided(coming)):
            return take.finish(job)
        masked = self._workers.start(partial(take.segment_early, coming))
        try:
            return take.finish(job)
        finally:
            masked()

    def _beside(self, work: Callable[[], object], is_wanted: bool) -> Callable[[], object]:
        """CuPy's device and stream belong to the caller's thread."""
        return self._workers.start(work) if is_wanted and self._backend.name != "cuda" else work

    def _catch_up(self) -> None:
        """Wait until people have been sought in the newest frame."""
        try:
            if self._seeking:
                self._seeking()
        except Exception as error:
            self.held.pop()
            self.failure = error
        self._seeking = None  # not after Ctrl-C, so that `drop` still waits for it

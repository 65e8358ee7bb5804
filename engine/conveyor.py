"""Pipelining a recording's frames through the stages, with a buffer for look-ahead.

While one frame is meshed and measured, the next gets its mask, and people are sought in later ones. That search takes
ten times as long in some frames as in others, so it has a queue that evens this out. Which later frames a result uses
depends on the frames' times alone, so the results are the same on any number of threads.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from engine.backends.protocol import Backend
from engine.core.lookahead import Held, bytes_of
from engine.core.workers import Lane
from engine.result import Result
from engine.take import Job, Take

DEEP = 8  # held frames from which the people stage gets its own thread, and decisions skip the newest frame
SLACK = 1 / 3  # look-ahead given up to the queue: at most this many seconds, and this share


class Conveyor:
    def __init__(self, take: Take, backend: Backend) -> None:
        self._take, self._backend = take, backend
        self.held, self._lane = Held[Job](), Lane(backend.workers)
        self._decisions: dict[Job, Callable[[], object]] = {}  # each waits until its frame is decided
        self._failure: Exception | None = None  # of the people stage, which then takes no more frames

    def add(self, job: Job, lookahead: float) -> Iterator[Result]:
        """Add a frame, and yield the results of those that have been held for `lookahead` seconds."""
        held, frame, is_deep = self.held, job.thumbnail.frame, len(self.held) >= DEEP
        due = decided = held.count_due(job.time, frame, lookahead, or_with_it=is_deep)
        if is_deep:
            sooner = lookahead - SLACK * min(lookahead, 1)
            decided = max(held.count_due(job.time, frame, sooner, or_with_it=True), due + bool(due))
        self._decide(decided)
        held.append((job, job.time, bytes_of(frame)))
        self._in_lane(partial(self._find_people, job))
        for _ in range(due):
            yield self._finish_oldest()
        while not is_deep and (held.is_due(lookahead) if job.needs_people else len(held) > bool(lookahead)):
            self._decide(1 if job.needs_people else 2)
            yield self._finish_oldest()

    def flush(self) -> Iterator[Result]:
        self._decide(len(self.held))
        while self.held:
            yield self._finish_oldest()

    def drop(self) -> None:
        self._lane.wait()
        while self.held:
            self._take.drop(self.held.popleft()[0])
        self._decisions.clear()

    def _decide(self, count: int) -> None:
        for job, _, _ in islice(self.held, count):
            if job not in self._decisions:
                self._decisions[job] = self._in_lane(partial(self._attempt, self._take.decide, job))

    def _find_people(self, job: Job) -> None:
        job.failure = self._failure
        self._attempt(self._take.find_people, job)

    def _attempt(self, step: Callable[[Job], object], job: Job) -> None:
        """Run a step. A failure is stored, to be raised in frame order."""
        try:
            if not job.failure:
                step(job)
        except Exception as error:
            job.failure = self._failure = error

    def _in_lane(self, work: Callable[[], object]) -> Callable[[], object]:
        """Queue work for the people stage's thread. Not on CUDA: CuPy's device and stream belong to the caller."""
        return self._lane.add(work, is_beside=len(self.held) >= DEEP and self._backend.name != "cuda")

    def _finish_oldest(self) -> Result:
        take, job = self._take, self.held[0][0]
        self._decisions.pop(job)()
        self.held.popleft()
        coming = self.held[0][0] if self.held else None
        if self._backend.name == "cuda":  # the card then works on the next frame while the host has this one
            for each in filter(None, (job, coming)):
                take.upload(each)
            return take.finish(job)
        take.segment(job)
        if coming not in self._decisions:
            return take.finish(job)
        self._decisions[coming]()
        masked = self._backend.workers.start(partial(take.segment_early, coming))
        try:
            return take.finish(job)
        finally:
            masked()

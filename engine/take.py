"""One take of a stream: its stages in their order, and what they carry from one frame to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.backends.protocol import Backend, Pixels
from engine.config import Config
from engine.core.frame import Frame
from engine.core.lookahead import Clock
from engine.core.mesh import Mesh
from engine.core.stage_timer import timing
from engine.core.thumbnail import Thumbnail
from engine.errors import InputError
from engine.meshing.mesher import Focus, Mesher, Points
from engine.people.data_check import DataCheck
from engine.people.inference import Inference
from engine.people.networks import Networks
from engine.people.outlines import within_range
from engine.people.parts import People
from engine.people.stage import PeopleStage
from engine.result import Result
from engine.skin.model import SkinModel
from engine.skin.segmenter import Segmenter, Skin
from engine.tracks.tracker import Tracker
from engine.verdicts import Verdict


@dataclass(eq=False)
class Job:
    """A frame on its way through the stages."""

    thumbnail: Thumbnail  # of the engine's own copy of the frame
    time: float  # by the take's clock
    timings: dict[str, float]
    needs_people: bool
    pixels: Pixels | None = None  # once it is in the backend
    is_pushed: bool = False  # pushed to the people stage
    is_decided: bool = False  # popped from the people stage
    people: People | None = None
    skin: Skin | None = None
    points: Points | None = None
    failure: Exception | None = None  # from a stage that ran early; raised in frame order

    @property
    def is_repeat(self) -> bool:
        return bool(self.people and self.people.is_repeat)


class Take:
    def __init__(self, config: Config, model: SkinModel, backend: Backend, networks: Callable[[], Networks]) -> None:
        self._config, self._backend, self._networks = config, backend, networks
        self.adapts = config.adapt and model.is_default()  # a custom model may be for gloves
        self.segmenter = Segmenter(backend, model, config.threshold, config.depth_range)
        self._model, self._mesher = model, Mesher(config.nodes, config.seed)
        self._tracker = Tracker(config.mirrored, config.joints, config.mask)
        self.data_check, self._clock = DataCheck(config.depth_range), Clock()
        self._people: PeopleStage | None = None  # made lazily, since it loads the landmark models
        self._last: Result | None = None  # a private copy of the last result, for frames that repeat its picture
        self.is_placed = False  # whether `auto` has chosen the backend for frames in host memory
        self.verdict: Verdict | None = None

    def enter(self, frame: Frame, is_next: bool) -> Job:
        """Copy the frame into a job, so the caller may reuse its arrays. With `is_next`, upload it at once."""
        time = self._clock.tick(frame.time)
        timings, pixels = dict.fromkeys(("people", "mask", "mesh", "tracks"), 0.0), None
        with timing(timings, "mask"):
            frame.follow_writers()
            if frame.mask is None and self._config.segmenter is not None and self._needs_skin(frame):
                frame = frame.with_mask("The segmenter's mask", self._config.segmenter(frame))
            if frame.mask is None and frame.grey_file and self._config.mask:
                raise InputError(
                    f"{frame.grey_file} is greyscale, and skin is found by its colour. Give colour pictures, or add "
                    "--no-mask for tracks and joints alone."
                )
            if is_next and self._needs_skin(frame):
                frame, pixels = self._backend.upload_copy(frame)
                self.segmenter.start(frame, pixels, by_color=not self.adapts)
            else:
                frame = frame.snapshot()
        return Job(Thumbnail(frame), time, timings, self._config.tracks or self._adapts_to(frame), pixels)

    def upload(self, job: Job) -> Pixels | None:
        """Upload the frame and start its mask, so that a GPU overlaps the host. None if it needs no mask."""
        if job.pixels is None and self._needs_skin(job.thumbnail.frame):
            with timing(job.timings, "mask"):
                job.pixels = self._backend.upload(job.thumbnail.frame)
                self.segmenter.start(job.thumbnail.frame, job.pixels, by_color=not self.adapts)
        return job.pixels

    def find_people(self, job: Job) -> Job:
        if job.needs_people:
            with timing(job.timings, "people"):
                if self._people is None:
                    inference, config = partial(Inference, self._networks()), self._config
                    self._people = PeopleStage(inference, self._backend.workers, config.joints, config.mask)
                self._people.push(job.thumbnail, job.time)
            job.is_pushed = True
        return job

    def decide(self, job: Job) -> None:
        """Settle who is in the frame, from all that the people stage has seen so far. Call it in frame order."""
        if job.is_decided:
            return
        thumbnail, job.is_decided = job.thumbnail, True
        with timing(job.timings, "people"):
            job.people = people = self._people.pop() if job.is_pushed and self._people else None
            if thumbnail.frame.mask is None and not (people and people.is_repeat):
                self.data_check.look(thumbnail, people, None if self.adapts else self.segmenter.is_skin_colored)
                job.people = people and within_range(people, thumbnail, self._config.depth_range)

    def segment(self, job: Job) -> None:
        """Compute the job's skin mask and the points to mesh."""
        if job.failure:
            self._last = None
            raise job.failure
        self.decide(job)
        if not (job.skin or (job.is_repeat and self._last)) and (pixels := self.upload(job)) is not None:
            with timing(job.timings, "mask"):
                pixels.expect(self._mesher.forecast)
                people = job.people if self._adapts_to(job.thumbnail.frame) else None
                job.skin = self.segmenter.finish(pixels, job.thumbnail, people)
            if self._config.mesh:
                with timing(job.timings, "mesh"):
                    job.points = self._mesher.points_of(pixels, job.thumbnail.frame)

    def segment_early(self, job: Job) -> None:
        """Segment while the previous frame is being finished. A failure is stored, to be raised in frame order."""
        try:
            if not (job.is_repeat or job.failure):
                self.segment(job)
        except Exception as error:
            job.failure = error

    def finish(self, job: Job) -> Result:
        frame, timings, config = job.thumbnail.frame, job.timings, self._config
        try:
            self.segment(job)
        finally:
            last, self._last = self._last, None  # should a stage fail, there is nothing to repeat
        if last and job.is_repeat:
            self._last = last
            return last.repeated(frame, timings)
        skin, people, mesh, tracks = job.skin, job.people, Mesh.empty(), None
        if skin and job.points:
            with timing(timings, "mesh"):
                mesh = self._mesher.update(job.points, frame, skin.people and Focus.on(skin.people, skin.mask))
        if config.tracks and people:
            with timing(timings, "tracks"):
                tracks = self._tracker.measure(job.thumbnail, people, skin.mask if skin else None)
        mask = skin.mask if skin and config.mask else np.zeros(frame.color.shape[:2], bool)
        result = Result(frame, mask, mesh, tracks, skin.model if skin else self._model, self._backend, timings)
        result.is_cut = bool(people and people.is_cut)
        self._last = people and result.repeated(frame, timings)
        return result

    def drop(self, job: Job) -> None:
        if job.is_pushed and not job.is_decided and self._people:
            self._people.pop()
        self._last = None

    def _needs_skin(self, frame: Frame) -> bool:
        """Depth needs a mask even with `mask=False`: only the mask tells which readings are a hand's."""
        return self._config.mask or frame.depth is not None

    def _adapts_to(self, frame: Frame) -> bool:
        return self.adapts and frame.mask is None

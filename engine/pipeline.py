"""The way from a frame to its result."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from engine.backends import select_backend
from engine.backends.auto import AutoBackend
from engine.config import Config
from engine.conveyor import Conveyor
from engine.core.files import StrPath
from engine.core.frame import Frame, as_stack
from engine.core.lookahead import LOOKAHEAD, check_lookahead, until_failure
from engine.core.point_cloud import PointCloud
from engine.core.turns import Turns
from engine.errors import DeviceError, InputError
from engine.people.matching import matched
from engine.people.networks import Networks
from engine.people.weights import hashes
from engine.result import CloudResult, Result
from engine.skin.model import SkinModel
from engine.take import Job, Take
from engine.verdicts import Workload, may_have_gpu, verdict_on
from engine.warmup import GROUPS, compile_registration, groups_for, rehearse, tiny_frames

log = logging.getLogger(__name__)


class Engine:
    """Follows the people in one stream of frames. Use one engine for each stream."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        model = SkinModel.default() if config.model is None else config.model
        self.model = model if isinstance(model, SkinModel) else SkinModel.load(model)
        self._backend = select_backend(config.backend, config.threads)
        self._networks = cache(partial(Networks, config.weights))
        self._take, self._turns = self._new_take(), Turns()
        self._conveyor: Conveyor | None = None  # the last conveyor that held frames

    def process(self, frame: Frame | PointCloud) -> Result:
        self._turns.check_idle()
        return self.start(frame)()

    def start(self, frame: Frame | PointCloud) -> Callable[[], Result]:
        """Start a frame, and return a function that finishes it and gives its result. A GPU works meanwhile.

        One more frame may be started before this one is finished. Finish each once, and in order.
        """
        self._check_nothing_held()
        return self._turns.take(partial(self._start, frame))

    def _start(self, frame: Frame | PointCloud) -> Callable[[], Result]:
        if isinstance(frame, PointCloud):
            return partial(self._process_cloud, deepcopy(frame))
        take, job = self._take, self._enter(frame, is_next=True)
        return lambda: take.finish(take.find_people(job))

    def _enter(self, frame: Frame, is_next: bool) -> Job:
        self._place(frame)
        return self._take.enter(frame, is_next)

    def results(
        self, frames: Iterable[Frame | PointCloud], lookahead: float = LOOKAHEAD
    ) -> Generator[Result, None, None]:
        """Each frame's result in order, decided with up to `lookahead` seconds of later frames.

        A live camera never waits. If reading fails or is interrupted, the frames that were read still come first.
        """
        check_lookahead(lookahead)
        self._check_nothing_held()
        return self._results(frames, 0 if getattr(frames, "is_live", False) else lookahead)

    def _results(self, frames: Iterable[Frame | PointCloud], lookahead: float) -> Generator[Result, None, None]:
        conveyor, failure = Conveyor(self._take, self._backend), None
        try:
            for item in until_failure(frames):
                self._check_not_reset(conveyor)
                if isinstance(item, BaseException):
                    failure = item
                elif isinstance(item, Frame):
                    self._turns.check_idle()
                    if not conveyor.held:
                        self._check_nothing_held()
                        conveyor = self._conveyor = Conveyor(self._take, self._backend)
                    try:
                        job = self._enter(item, is_next=not conveyor.held)
                    except Exception as error:  # the frames before it still count
                        failure = error
                        break
                    yield from self._unless_reset(conveyor, conveyor.add(job, lookahead))
                else:
                    yield from self._unless_reset(conveyor, conveyor.flush())
                    yield self.process(item)
            yield from self._unless_reset(conveyor, conveyor.flush())
        finally:
            conveyor.drop()
        if failure:
            raise failure

    def _unless_reset(self, conveyor: Conveyor, results: Iterator[Result]) -> Iterator[Result]:
        self._check_not_reset(conveyor)
        for result in results:
            yield result
            self._check_not_reset(conveyor)

    def _check_not_reset(self, conveyor: Conveyor) -> None:
        if conveyor.held and conveyor is not self._conveyor:
            raise InputError("reset() dropped the frames that results() held. Call results() again.")

    def _check_nothing_held(self) -> None:
        if self._conveyor and self._conveyor.held:
            raise InputError(
                "results() still holds frames. Read it to its end, close it, or call reset() to drop them."
            )

    def _place(self, frame: Frame) -> None:
        """With `auto`, the take's first frame in host memory chooses the backend for all the others."""
        if not isinstance(frame, Frame):
            raise InputError(f"process takes a Frame, not {type(frame).__name__}. Wrap a picture: Frame(color).")
        take, backend = self._take, self._backend
        if take.is_placed or not isinstance(backend, AutoBackend) or frame.is_on_device:
            return
        backend.keep_frames_on_cpu()
        if self.config.mask and may_have_gpu():
            self.load_networks()  # their absence is no fault of the GPU's
            height, width = frame.color.shape[:2]
            workload = Workload.of(
                self.config, self.model, (width, height), frame.depth is not None, frame.mask is not None
            )
            take.verdict = verdict_on(workload)
            try:
                if take.verdict.backend == "cuda":
                    backend.send_frames_to(workload.gpu, partial(rehearse, frame, self.config.mesh))
            except DeviceError as error:
                take.verdict = take.verdict._replace(failure=str(error))
                log.warning("%s", take.verdict)
        take.is_placed = True

    def reset(self) -> None:
        """Start a new take: from here on, results are those of a new engine. Unfinished frames are dropped."""
        self._turns.drop()
        self._take, self._conveyor = self._new_take(), None

    def _new_take(self) -> Take:
        return Take(self.config, self.model, self._backend, self._networks)

    @property
    def backend(self) -> str:
        """The backend that runs: cpu or cuda. With auto, the one that took the last frame or stack."""
        return self._backend.name

    @property
    def gpu_trial(self) -> dict[str, object] | None:
        """The GPU trial's verdict that `auto` follows in this take, or None if there was no GPU to try."""
        return self._take.verdict.fields() if self._take.verdict else None

    @property
    def weights(self) -> dict[str, str] | None:
        """The SHA-256 of each landmark model, once they have been loaded."""
        return hashes() if self._networks.cache_info().currsize else None

    @property
    def warnings(self) -> list[str]:
        """Problems with depth, intrinsics or range that most of this take so far shows."""
        return self._take.data_check.warnings

    def run(
        self, frames: Iterable[Frame], out: StrPath, *, overwrite: bool = False, lookahead: float = LOOKAHEAD
    ) -> dict[str, Any]:
        """Process any frames into a folder, as `engine run` does. Returns the summary that run.json holds."""
        from engine.output.runner import run_into

        check_lookahead(lookahead)
        self._check_nothing_held()
        self._turns.check_idle()
        return run_into(self, frames, Path(out), overwrite, lookahead)

    def _process_cloud(self, cloud: PointCloud) -> Result:
        from engine.meshing.cloud_mesh import mesh_cloud

        if not self.config.mesh:
            raise InputError("A point cloud gives nothing but a mesh. Leave out --no-mesh and --no-mask.")
        if self.config.joints:
            raise InputError("A point cloud has no picture to find joints in. Leave out --joints and --export pose.")
        started = perf_counter()
        mesh, graph = mesh_cloud(cloud, self.config.nodes, self.config.seed, self.config.backend, self.config.threads)
        return CloudResult(cloud, mesh, graph, self.model, {"mesh": perf_counter() - started})

    def segment(self, pictures: np.ndarray) -> np.ndarray:
        """(B, H, W) bool masks of (B, H, W, 3) uint8 RGB pictures, by the fixed model. Tracking is left as it is.

        On CUDA each step takes all pictures in one launch, and device arrays give a CuPy array.
        """
        return self._take.segmenter.segment_stack(as_stack(pictures))

    def probability(self, pictures: np.ndarray) -> np.ndarray:
        """(B, H, W) float32 posterior of skin, for pictures as `segment` takes them."""
        return self._backend.probability(self.model, as_stack(pictures))

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        """(B, H, W, 3) float32 CIE L*, a* and b* under D65, for pictures as `segment` takes them."""
        return self._backend.lab(as_stack(pictures))

    def likelihoods(self, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(B, H, W) float32 log-likelihoods of each pixel's colour, under the model's skin and background mixtures."""
        return self._backend.likelihoods(self.model, as_stack(pictures))

    def warm_up(self, like: Frame | None = None) -> None:
        """Load the networks and the kernels, so that a camera's first frame does not wait. Results do not change.

        Given a frame like those to come, `auto` also chooses and starts its backend.
        """
        self.load_networks()
        if self.config.tracks:
            matched([[0.0], [0.0]], 1)  # the first contested match loads SciPy's solver
        if like is not None:
            self._place(like)
        self.compile()
        compile_registration()

    def load_networks(self) -> None:
        """Load the networks, if these settings need them. The first use on a machine downloads them."""
        if self.config.tracks or (self._take.adapts and self.config.segmenter is None):
            self._networks().prepare()

    def compile(self) -> None:
        """Compile the kernels that `process` needs with these settings."""
        for name in groups_for(self.config):
            GROUPS[name](self._backend)
        by_color = replace(
            self.config, model=self.model, nodes=50, adapt=False, segmenter=None, tracks=False, joints=False, mask=True
        )
        process = Engine(replace(by_color, backend=self.backend)).process
        for frame in tiny_frames():
            process(frame)

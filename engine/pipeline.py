"""The way from a frame to its result."""

import logging
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from engine.backends import select_backend
from engine.backends.auto import AutoBackend
from engine.backends.protocol import Pixels
from engine.config import Config
from engine.core.files import StrPath
from engine.core.frame import Frame, as_stack
from engine.core.mesh import Mesh
from engine.core.point_cloud import PointCloud
from engine.core.stage_timer import StageTimer, timed
from engine.core.thumbnail import Thumbnail
from engine.core.turns import Turns
from engine.core.workers import Workers
from engine.errors import DeviceError, InputError
from engine.meshing.mesher import Focus, Mesher
from engine.people.data_check import DataCheck
from engine.people.follower import PeopleFollower
from engine.people.networks import Networks
from engine.people.outlines import within_range
from engine.people.parts import People
from engine.people.weights import hashes
from engine.result import CloudResult, Result
from engine.skin.model import SkinModel
from engine.skin.segmenter import Segmenter, Skin
from engine.tracks.tracker import Tracker, TrackMap
from engine.verdicts import Verdict, Workload, may_have_gpu, verdict_on
from engine.warmup import GROUPS, compile_registration, groups_for, rehearse, tiny_frames

log = logging.getLogger(__name__)


@dataclass
class _Take:
    """What an engine carries from one frame to the next."""

    segmenter: Segmenter
    mesher: Mesher
    tracker: Tracker
    data_check: DataCheck
    follower: PeopleFollower | None = None  # made at its first need, since it loads the landmark models
    last: Result | None = None  # a copy of the engine's own, for frames that repeat its picture
    is_placed = False  # whether it has been decided where its frames from the host go
    verdict: Verdict | None = None


class Engine(StageTimer):
    """Follows the people in one stream of frames. Use one engine for each stream."""

    def __init__(self, config: Config | None = None) -> None:
        super().__init__()
        self.config = config = config or Config()
        model = SkinModel.default() if config.model is None else config.model
        self.model = model if isinstance(model, SkinModel) else SkinModel.load(model)
        self._adapts = config.adapt and self.model.is_default()  # another may be for gloves
        self._backend = select_backend(config.backend, config.threads)
        self._network_workers, self._fit_workers = Workers(config.threads), Workers(config.threads)
        self._networks: Networks | None = None
        self._take, self._turns = self._new_take(), Turns()

    def process(self, frame: Frame | PointCloud) -> Result:
        self._turns.check_idle()
        return self.start(frame)()

    def start(self, frame: Frame | PointCloud) -> Callable[[], Result]:
        """Take a frame, and return the rest of `process`. A GPU works on it meanwhile.

        One more frame may be started before this one is finished. Finish each once, and in order.
        """
        return self._turns.take(partial(self._start, frame))

    def _start(self, frame: Frame | PointCloud) -> Callable[[], Result]:
        if isinstance(frame, PointCloud):
            return partial(self._process_cloud, deepcopy(frame))
        self._place(frame)
        timings = self._start_timing("people", "mask", "mesh", "tracks")
        return partial(self._finish, *self._copy_in(frame), timings)

    def _place(self, frame: Frame) -> None:
        """With `auto`, a take's first frame from the host decides for them all."""
        if not isinstance(frame, Frame):
            raise InputError(f"process takes a Frame, not {type(frame).__name__}. Wrap a picture: Frame(color).")
        take, backend = self._take, self._backend
        if take.is_placed or not isinstance(backend, AutoBackend) or frame.is_on_device:
            return
        backend.keep_frames_on_cpu()
        if may_have_gpu():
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

    def _finish(self, thumbnail: Thumbnail, pixels: Pixels, timings: dict[str, float]) -> Result:
        self._seconds, take = timings, self._take
        last, take.last = take.last, None  # should a stage fail, there is nothing to repeat
        people = self._find_people(thumbnail)
        if last and people and people.is_repeat:
            take.last = last
            return last.repeated(thumbnail.frame, timings)
        skin = self._find_skin(pixels, thumbnail, people)
        mesh = self._update_mesh(thumbnail.frame, skin)
        tracks = self._measure_tracks(thumbnail, people, skin)
        result = Result(thumbnail.frame, skin.mask, mesh, tracks, skin.model, self._backend, timings)
        take.last = people and result.repeated(thumbnail.frame, timings)
        return result

    @timed("mask")
    def _copy_in(self, frame: Frame) -> tuple[Thumbnail, Pixels]:
        """The caller may reuse its arrays."""
        frame.follow_writers()
        if frame.mask is None and self.config.segmenter is not None:
            frame = frame.with_mask("The segmenter's mask", self.config.segmenter(frame))
        frame, pixels = self._take.segmenter.start(frame, by_color=not self._adapts)
        return Thumbnail(frame), pixels

    @timed("people")
    def _find_people(self, thumbnail: Thumbnail) -> People | None:
        config, take, people = self.config, self._take, None
        if config.tracks or self._adapts_to(thumbnail.frame):
            take.follower = take.follower or PeopleFollower(
                self._loaded_networks(), self._network_workers, config.joints
            )
            people = take.follower.update(thumbnail)
        if thumbnail.frame.mask is not None or (people and people.is_repeat):
            return people
        take.data_check.look(thumbnail, people, None if self._adapts else take.segmenter.is_skin_colored)
        return people and within_range(people, thumbnail, config.depth_range)

    @timed("mask")
    def _find_skin(self, pixels: Pixels, thumbnail: Thumbnail, people: People | None) -> Skin:
        pixels.expect(self._take.mesher.forecast)
        return self._take.segmenter.finish(pixels, thumbnail, people if self._adapts_to(thumbnail.frame) else None)

    @timed("mesh")
    def _update_mesh(self, frame: Frame, skin: Skin) -> Mesh:
        if not self.config.mesh:
            return Mesh.empty()
        return self._take.mesher.update(skin.pixels, frame, Focus.on(skin.people, skin.mask) if skin.people else None)

    @timed("tracks")
    def _measure_tracks(self, thumbnail: Thumbnail, people: People | None, skin: Skin) -> TrackMap | None:
        if people is None:
            return None
        people.await_joints()
        return self._take.tracker.measure(thumbnail, people, skin.mask) if self.config.tracks else None

    def _adapts_to(self, frame: Frame) -> bool:
        return self._adapts and frame.mask is None

    def reset(self) -> None:
        """Start a new take: from here on, results are those of a new engine. Unfinished frames are dropped."""
        self._turns.drop()
        self._take = self._new_take()

    def _new_take(self) -> _Take:
        config = self.config
        return _Take(
            Segmenter(self._backend, self._fit_workers, self.model, config.threshold, config.depth_range),
            Mesher(config.nodes, config.seed),
            Tracker(config.mirrored, config.joints),
            DataCheck(config.depth_range),
        )

    @property
    def backend(self) -> str:
        """The backend that runs: cpu or cuda. With auto, the one that took the last frame or stack."""
        return self._backend.name

    @property
    def gpu_trial(self) -> dict[str, object] | None:
        """The verdict that `auto` has followed in this take, if there was a GPU to try."""
        return self._take.verdict.fields() if self._take.verdict else None

    @property
    def weights(self) -> dict[str, str] | None:
        """The SHA-256 of each landmark model, once they have been loaded."""
        return hashes() if self._networks else None

    @property
    def warnings(self) -> list[str]:
        """What most of this take so far shows to be wrong with its depth, intrinsics or range."""
        return self._take.data_check.warnings

    def _loaded_networks(self) -> Networks:
        self._networks = self._networks or Networks(self.config.weights)
        return self._networks

    def run(self, frames: Iterable[Frame], out: StrPath, *, overwrite: bool = False) -> dict[str, Any]:
        """Process any frames into a folder, as `engine run` does. Returns the summary that run.json holds."""
        from engine.output.runner import run_into

        self._turns.check_idle()
        return run_into(self, frames, Path(out), overwrite)

    def _process_cloud(self, cloud: PointCloud) -> Result:
        from engine.meshing.cloud_mesh import mesh_cloud

        if not self.config.mesh:
            raise InputError("A point cloud gives nothing but a mesh. Leave --no-mesh out.")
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
        if like is not None:
            self._place(like)
        self.compile()
        compile_registration()

    def load_networks(self) -> None:
        """If these settings need them. The first time on a machine, they are fetched."""
        if self.config.tracks or (self._adapts and self.config.segmenter is None):
            self._loaded_networks().prepare()

    def compile(self) -> None:
        """The kernels that `process` needs with these settings."""
        for name in groups_for(self.config):
            GROUPS[name](self._backend)
        by_color = replace(
            self.config, model=self.model, nodes=50, adapt=False, segmenter=None, tracks=False, joints=False
        )
        process = Engine(replace(by_color, backend=self.backend)).process
        for frame in tiny_frames():
            process(frame)

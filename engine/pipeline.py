"""The way from a frame to its result."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from engine.backends import select_backend
from engine.backends.protocol import Pixels
from engine.config import Config
from engine.data_check import DataCheck
from engine.errors import InputError
from engine.files import StrPath
from engine.frame import Frame, as_stack
from engine.gng.mesher import Focus, Mesher
from engine.mesh import Mesh
from engine.people.follower import PeopleFollower
from engine.people.networks import Networks
from engine.people.outlines import within_range
from engine.people.parts import People
from engine.people.weights import hashes
from engine.point_cloud import PointCloud
from engine.rehearsal import rehearse
from engine.result import Result
from engine.skin.adaptation import SkinAdapter
from engine.skin.model import SkinModel
from engine.skin.segmentation import tidy
from engine.thumbnail import Thumbnail
from engine.tracks.measuring import Tracker
from engine.workers import Workers


class Engine:
    """Follows the people in one stream of frames. Use one engine for each stream."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        model = SkinModel.default() if config.model is None else config.model
        self.model = model if isinstance(model, SkinModel) else SkinModel.load(model)
        self._adapts = config.adapt and self.model.is_default()  # another may be for gloves
        self._backend = select_backend(config.backend, config.threads)
        self._lookers, self._fitters = Workers(config.threads), Workers(config.threads)
        self.reset()

    def reset(self) -> None:
        """Start a new take: from here on, results are those of a new engine."""
        config = self.config
        self._people: PeopleFollower | None = None
        self._skin = SkinAdapter(config.threshold, self._fitters)
        self._mesher = Mesher(config.nodes, config.seed)
        self._tracker = Tracker(config.mirrored, config.joints)
        self._check = DataCheck(config.depth_range)

    @property
    def backend(self) -> str:
        """The backend that runs: cpu or cuda."""
        return self._backend.name

    @property
    def weights(self) -> dict[str, str] | None:
        """The SHA-256 of each landmark model, once they have been loaded."""
        return hashes() if "_networks" in vars(self) else None

    @property
    def warnings(self) -> list[str]:
        """What most of this take so far shows to be wrong with its depth, intrinsics or range."""
        return self._check.warnings

    @cached_property
    def _networks(self) -> Networks:
        return Networks(self.config.weights)

    def process(self, frame: Frame) -> Result:
        if not isinstance(frame, Frame):
            raise InputError(f"process takes a Frame, not {type(frame).__name__}. Wrap a picture: Frame(color).")
        if isinstance(frame, PointCloud):
            return self._process_cloud(frame)
        config, laps = self.config, _Laps()
        if frame.mask is None and config.segmenter is not None:
            frame = frame.with_mask("The segmenter's mask", config.segmenter(frame))
        frame, adapts = frame.snapshot(), self._adapts and frame.mask is None  # the caller may reuse its arrays
        thumbnail = Thumbnail(frame)
        laps.note("mask")
        people = self._find_people(thumbnail) if adapts or config.tracks else None
        if frame.mask is None:
            self._check.look(thumbnail, people, None if adapts else self._is_skin_colored)
            people = people and within_range(people, thumbnail, config.depth_range)
        await_joints = self._people.begin_joints() if self._people and config.joints else lambda: None
        laps.note("people")
        pixels, model = self._segment(thumbnail, people if adapts else None)
        mask = pixels.mask()
        laps.note("mask")
        mesh = (
            self._mesher.update(pixels, frame, _focus(people, mask) if people and adapts else None)
            if config.mesh
            else Mesh.empty()
        )
        laps.note("mesh")
        await_joints()
        laps.note("people")
        sighting = self._tracker.measure(thumbnail, people, mask) if people and config.tracks else None
        laps.note("tracks")
        return Result(frame, mask, mesh, sighting, model, self._backend, laps.seconds)

    def _find_people(self, thumbnail: Thumbnail) -> People:
        self._people = self._people or PeopleFollower(self._networks, self._lookers)
        return self._people.update(thumbnail)

    def _is_skin_colored(self, color: np.ndarray) -> np.ndarray:
        return self.model.classify(color, self.config.threshold)

    def _segment(self, thumbnail: Thumbnail, people: People | None) -> tuple[Pixels, SkinModel]:
        frame, config, model = thumbnail.frame, self.config, self.model
        pixels = self._backend.upload(frame)
        if frame.mask is not None:
            return pixels, model
        if people:
            pixels.classify_guided(self._skin.guide(thumbnail, people), config.depth_range)
            model = self._skin.fit.model if self._skin.fit else model
        else:
            pixels.classify(model, config.threshold, config.depth_range)
        tidy(pixels, frame.color.size // 3, frame.camera)
        return pixels, model

    def run(self, frames: Iterable[Frame], out: StrPath, *, overwrite: bool = False) -> dict[str, Any]:
        """Process any frames into a folder, as `engine run` does. Returns the summary that run.json holds."""
        from engine.runner import run_into

        return run_into(self, frames, Path(out), overwrite)

    def _process_cloud(self, cloud: PointCloud) -> Result:
        from engine.gng.cloud_surface import mesh_cloud

        assert cloud.mask is not None
        if not self.config.mesh:
            raise InputError("A point cloud gives nothing but a mesh. Leave --no-mesh out.")
        if self.config.joints:
            raise InputError("A point cloud has no picture to find joints in. Leave out --joints and --export pose.")
        started = perf_counter()
        mesh, graph = mesh_cloud(cloud, self.config.nodes, self.config.seed, self.backend, self.config.threads)
        result = Result(cloud, cloud.mask, mesh, None, self.model, self._backend, {"mesh": perf_counter() - started})
        result.graph = graph
        return result

    def segment(self, pictures: np.ndarray) -> np.ndarray:
        """(B, H, W) bool masks of (B, H, W, 3) uint8 RGB pictures, by the fixed model. Tracking is left as it is.

        On CUDA each step takes all pictures in one launch, and device arrays give a CuPy array.
        """
        pictures = as_stack(pictures)
        stack = self._backend.upload_stack(pictures)
        stack.classify(self.model, self.config.threshold, self.config.depth_range)
        tidy(stack, pictures.shape[1] * pictures.shape[2], None)
        return stack.mask()

    def probability(self, pictures: np.ndarray) -> np.ndarray:
        """(B, H, W) float32 posterior of skin, for pictures as `segment` takes them."""
        return self._backend.probability(self.model, as_stack(pictures))

    def warm_up(self) -> None:
        """Load the networks and every kernel, so that a camera's first frame does not wait. Results do not change."""
        self.load_networks()
        self.compile()

    def load_networks(self) -> None:
        """If these settings need them. The first time on a machine, they are fetched."""
        if self.config.tracks or (self._adapts and self.config.segmenter is None):
            self._networks.prepare()

    def compile(self) -> None:
        """The kernels alone."""
        plain = replace(
            self.config, model=self.model, nodes=50, adapt=False, segmenter=None, tracks=False, joints=False, mesh=True
        )
        rehearse(Engine(plain).process, self._backend)


def _focus(people: People, mask: np.ndarray) -> Focus:
    faces = [(*person.face.centre, 0.6 * person.face.width) for person in people.persons]
    hands = [(*hand.joints[9], 0.9 * hand.size) for hand in people.hands]
    return Focus(np.reshape(faces + hands, (-1, 3)), int(np.count_nonzero(mask)))


class _Laps:
    def __init__(self) -> None:
        self.seconds, self._last = dict.fromkeys(("people", "mask", "mesh", "tracks"), 0.0), perf_counter()

    def note(self, stage: str) -> None:
        earlier, self._last = self._last, perf_counter()
        self.seconds[stage] += self._last - earlier

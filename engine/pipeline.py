"""The way from a frame to its result."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from engine.backends import select_backend
from engine.config import Config
from engine.errors import InputError
from engine.files import StrPath
from engine.frame import Frame, as_stack
from engine.gng.tracker import Tracker
from engine.point_cloud import PointCloud
from engine.rehearsal import rehearse
from engine.result import Result
from engine.skin.model import SkinModel
from engine.skin.scene.glimpse import Glimpse
from engine.skin.scene.room import Room
from engine.skin.segmentation import segment, tidy
from engine.tracks.follower import Follower, Sighting


class Engine:
    """Follows the skin in one stream of frames. Use one engine for each stream."""

    has_spare_core = True  # if not, as when files are decoded on the only other, tracks follow the mesh

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        model = SkinModel.default() if config.model is None else config.model
        self.model = model if isinstance(model, SkinModel) else SkinModel.load(model)
        self._backend = select_backend(config.backend, config.threads)
        self.reset()

    def reset(self) -> None:
        """Start a new take: from here on, results are those of a new engine."""
        config, self._room = self.config, Room(self.model)
        self._tracker = Tracker(config.nodes, config.seed)
        self._follower = Follower(config.mirrored)

    @property
    def backend(self) -> str:
        """The backend that runs: cpu or cuda."""
        return self._backend.name

    def process(self, frame: Frame) -> Result:
        if not isinstance(frame, Frame):
            raise InputError(f"process takes a Frame, not {type(frame).__name__}. Wrap a picture: Frame(color).")
        if isinstance(frame, PointCloud):
            return self._process_cloud(frame)
        started = perf_counter()
        if frame.mask is None and self.config.segmenter is not None:
            frame = frame.with_mask("The segmenter's mask", self.config.segmenter(frame))
        model, scenery, adapts = self.model, None, frame.mask is None and self.config.adapt
        glimpse = Glimpse(frame)
        if adapts:
            scenery, model = self._room.observe(glimpse), self._room.model
        pixels = self._backend.upload(frame)
        if frame.mask is None:
            segment(pixels, frame, model, self.config, scenery)
        mask = pixels.mask()
        if adapts:
            self._room.hold(mask)
        segmented = perf_counter()
        rest: Callable[[], tuple[Sighting, Frame]] = partial(self._track_and_keep, glimpse, mask)
        rest = self._backend.aside(rest) if self.has_spare_core and not frame.is_on_device else rest
        try:
            mesh = self._tracker.follow(pixels, frame)
        finally:
            meshed = perf_counter()
            sighting, kept = rest()
        timings = {"mask": segmented - started, "mesh": meshed - segmented, "tracks": perf_counter() - meshed}
        return Result(kept, mask, mesh, sighting, model, self._backend, timings)

    def _track_and_keep(self, glimpse: Glimpse, mask: np.ndarray) -> tuple[Sighting, Frame]:
        """The result works from its frame later, when the caller may have reused the arrays."""
        return self._follower.follow(glimpse, mask, self._room.take_faces()), glimpse.frame.snapshot()

    def run(self, frames: Iterable[Frame], out: StrPath, *, overwrite: bool = False) -> dict[str, Any]:
        """Process any frames into a folder, as `engine run` does. Returns the summary that run.json holds."""
        from engine.runner import run_into

        return run_into(self, frames, Path(out), overwrite)

    def _process_cloud(self, cloud: PointCloud) -> Result:
        from engine.gng.cloud_surface import mesh_cloud

        assert cloud.mask is not None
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
        """Compile or load every kernel, so that a camera's first frame does not wait. Results do not change."""
        rehearse(Engine(replace(self.config, model=self.model, nodes=50, threads=1, segmenter=None)).process)

"""What the engine makes of one frame."""

from __future__ import annotations

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from engine.backends.protocol import Backend
from engine.core.arrays import on_host
from engine.core.cloud_view import CloudView
from engine.core.depth import has_reading
from engine.core.frame import Frame
from engine.core.mesh import Mesh
from engine.core.mesh_formats.fields import Graph
from engine.core.point_cloud import PointCloud
from engine.skin.model import SkinModel
from engine.tracks.regions import Region, find_regions, own_mesh
from engine.tracks.tracker import TrackMap


class Result:
    """Later frames, and later changes to the frame's arrays, leave a result as it is."""

    graph: Graph | None = None  # only of a point cloud
    is_repeat = False  # the frame duplicates the last picture, whose mask, mesh and tracks it has
    is_cut = False  # the picture changes all at once, as between two shots

    def __init__(
        self,
        frame: Frame,
        mask: np.ndarray,
        mesh: Mesh,
        track_map: TrackMap | None,
        model: SkinModel,
        backend: Backend | None,
        timings: dict[str, float],
    ) -> None:
        self.frame = frame  # the engine's own copy
        self.mask = mask  # (H, W) bool
        self.mesh = mesh
        self.tracks = track_map.tracks if track_map else []  # also those that are hidden or out of view
        self._track_map = track_map
        self.time, self.stamp_ns = frame.time, frame.stamp_ns
        self.timings = timings  # seconds, by stage
        self._model = model
        self._backend = backend

    def repeated(self, frame: Frame, timings: dict[str, float]) -> Result:
        """A copy of this result for a frame that repeats its picture. They share no array that a caller can reach."""
        mesh = Mesh(**{name: values.copy() for name, values in vars(self.mesh).items()})
        track_map = self._track_map and self._track_map._replace(tracks=[track.copy() for track in self.tracks])
        twin = Result(frame, self.mask.copy(), mesh, track_map, self._model, self._backend, timings)
        twin.is_repeat = True
        return twin

    def __getstate__(self) -> dict[str, object]:
        """A result can go to another process; its backend and device memory cannot."""
        frame = copy(self.frame)
        frame.color, frame.depth, frame.mask = map(on_host, (frame.color, frame.depth, frame.mask))
        return vars(self) | {"_backend": None, "frame": frame}

    @cached_property
    def probability(self) -> np.ndarray:
        """(H, W) float32 posterior of skin, from colour alone."""
        if self._backend is None:
            return self._model.probability(self.frame.color)
        return on_host(self._backend.probability(self._model, self.frame.color))

    @cached_property
    def points(self) -> np.ndarray:
        """(P, 3) float32: the mask's pixels that have a depth, as measured, in reading order."""
        rows, columns = np.nonzero(self.mask)
        if self.frame.depth is None or self.frame.camera is None:
            return np.stack([columns, rows, np.zeros_like(rows)], axis=1).astype(np.float32)
        depths = on_host(self.frame.depth)[self.mask]
        known = has_reading(depths)
        return self.frame.camera.unproject(columns[known], rows[known], depths[known]).astype(np.float32)

    def to_open3d(self) -> Any:
        return self.mesh.to_open3d()

    def to_trimesh(self) -> Any:
        return self.mesh.to_trimesh()

    def mask_of(self, track: int) -> np.ndarray:
        """(H, W) bool: the part of the mask that belongs to the track with this id."""
        if self._track_map is None or track not in self._track_map.ids:
            return np.zeros_like(self.mask)
        return self.mask & self._track_map.pixels_of(track, self.mask.shape)

    def mesh_of(self, track: int) -> Mesh:
        """The surface of the track with this id: a hand without its arm, a face without its chest. It may be empty."""
        region = next((region for region in self.regions if region.track == track), None)
        if region is None or self._track_map is None or not any(own.id == track and own.pixel for own in self.tracks):
            return Mesh.empty()
        pixels = self.frame.project(self.mesh.vertices)
        return own_mesh(self.mesh, region, pixels, self._track_map)

    @cached_property
    def regions(self) -> list[Region]:
        """The mesh's faces, hands and other pieces, largest first."""
        return find_regions(
            self.mesh, self.frame.project(self.mesh.vertices), self._track_map, self.frame.depth is None
        )


class CloudResult(Result):
    """A point cloud's result. `frame` and `mask` show the cloud along z, and are rendered on first access."""

    def __init__(
        self, cloud: PointCloud, mesh: Mesh, graph: Graph, model: SkinModel, timings: dict[str, float]
    ) -> None:
        self.cloud, self.mesh, self.graph, self.timings, self._model = cloud, mesh, graph, timings, model
        self.tracks, self.time, self._track_map, self._backend = [], None, None, None
        self.stamp_ns = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self)

    @cached_property
    def frame(self) -> Frame:  # type: ignore[override]
        return CloudView(self.cloud)

    @cached_property
    def mask(self) -> np.ndarray:  # type: ignore[override]
        assert self.frame.mask is not None
        return self.frame.mask

    @cached_property
    def points(self) -> np.ndarray:
        return self.cloud.points.astype(self.cloud.precision)

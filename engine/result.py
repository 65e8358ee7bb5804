"""What the engine makes of one frame."""

from __future__ import annotations

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import on_host
from engine.backends.protocol import Backend, has_reading
from engine.frame import Frame
from engine.mesh import Graph, Mesh
from engine.point_cloud import PointCloud
from engine.skin.model import SkinModel
from engine.tracks.measuring import Sighting
from engine.tracks.regions import Region, find_regions, own_mesh


class Result:
    """Later frames, and later changes to the frame's arrays, leave a result as it is."""

    graph: Graph | None = None  # only of a point cloud

    def __init__(
        self,
        frame: Frame,
        mask: np.ndarray,
        mesh: Mesh,
        sighting: Sighting | None,
        model: SkinModel,
        backend: Backend,
        timings: dict[str, float],
    ) -> None:
        self.frame = frame  # the engine's own copy
        self.mask = mask  # (H, W) bool
        self.mesh = mesh
        self.tracks = sighting.tracks if sighting else []  # also those that are hidden or out of view
        self._sighting = sighting
        self.time = frame.time
        self.timings = timings  # seconds, by stage
        self._model = model
        self._backend: Backend | None = backend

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
        if isinstance(self.frame, PointCloud):
            return self.frame.points.astype(self.frame.precision)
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
        """(H, W) bool: the part of the mask that is the track's with this id."""
        if self._sighting is None or track not in self._sighting.ids:
            return np.zeros_like(self.mask)
        return self.mask & self._sighting.pixels_of(track, self.mask.shape)

    def mesh_of(self, track: int) -> Mesh:
        """The surface of the track with this id: a hand without its arm, a face without its chest. It may be empty."""
        region = next((region for region in self.regions if region.track == track), None)
        if region is None or self._sighting is None:
            return Mesh.empty()
        pixels = self.frame.project(self.mesh.vertices)
        return own_mesh(self.mesh, region, pixels, self._sighting.circles.get(track))

    @cached_property
    def regions(self) -> list[Region]:
        """The mesh's faces, hands and other pieces, largest first."""
        return find_regions(self.mesh, self.frame.project(self.mesh.vertices), self._sighting, self.frame.depth is None)

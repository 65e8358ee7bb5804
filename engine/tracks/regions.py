"""The mesh, divided among the tracks."""

from dataclasses import dataclass

import numpy as np

from engine.core.components import connected_components
from engine.core.mesh import Mesh
from engine.tracks.track import FACE, OTHER
from engine.tracks.tracker import TrackMap

NONE = -1
GAP = 0.3  # of a part's radius; a patch that is farther from the rest is none of it
FINGER, HALF_A_FACE = 0.03, 0.4  # least size of a patch cut off by an occluder, as a share of the largest


@dataclass(frozen=True, eq=False)
class Region:
    """A face, hand or other connected piece of skin, in the mesh's units."""

    track: int | None  # lasts from frame to frame; None for a speck that is too small to follow
    label: str
    nodes: np.ndarray  # indices of its vertices
    area: float
    box: np.ndarray  # (2, 3) least and greatest coordinates
    position: np.ndarray  # (3,) its track's; where that is not known, the centre of its area


def find_regions(mesh: Mesh, pixels: np.ndarray, track_map: TrackMap | None, is_flat: bool) -> list[Region]:
    """Largest first. `pixels` are the (V, 2) places of the vertices in the picture."""
    vertices, faces = mesh.vertices, mesh.faces
    parts, count = connected_components(mesh.edges, len(vertices))
    a, b, c = vertices[faces.T].astype(np.float64)
    shares = np.bincount(faces.ravel(), np.repeat(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6, 3), len(vertices))
    owners = np.full(len(vertices), NONE) if track_map is None else _owners(parts, count, pixels, track_map)
    tracks = {track.id: track for track in track_map.tracks} if track_map else {}
    groups = np.where(owners == NONE, -1 - parts, owners)
    regions = []
    for group in np.unique(groups):
        nodes = np.flatnonzero(groups == group)
        own, track = vertices[nodes], tracks.get(group)
        place = track and (track.pixel and (*track.pixel, 0) if is_flat else track.position)
        position = np.array(place) if place else np.average(own, axis=0, weights=shares[nodes] + 1e-30)
        box, area = np.stack([own.min(axis=0), own.max(axis=0)]), float(shares[nodes].sum())
        regions.append(Region(track.id if track else None, track.label if track else OTHER, nodes, area, box, position))
    return sorted(regions, key=lambda region: -region.area)


def own_mesh(mesh: Mesh, region: Region, pixels: np.ndarray, track_map: TrackMap) -> Mesh:
    """The region's faces within the part's circle: its largest patch, and those large enough that all but touch it."""
    from scipy.spatial import KDTree  # slow to load, and most runs never ask

    assert region.track is not None
    is_own = np.isin(np.arange(len(pixels)), region.nodes)
    if solid := track_map.solids.get(region.track):  # a table can have the colour of skin, and be joined to it
        is_own[is_own] = solid.gaps_to(mesh.vertices[is_own]) < solid.doubt
    if circle := track_map.circles.get(region.track):
        is_own &= np.linalg.norm(pixels - circle[0], axis=1) <= circle[1]
    own = mesh.with_faces(is_own[mesh.faces].all(axis=1))
    patches, count = connected_components(own.edges, len(own.vertices))
    if count < 2:
        return own
    sizes = np.bincount(patches)
    is_main = patches == sizes.argmax()
    radius = np.linalg.norm(np.ptp(own.vertices[is_main], axis=0)) / 2
    near = patches[KDTree(own.vertices[is_main]).query(own.vertices)[0] < GAP * radius]
    is_kept = np.isin(np.arange(count), near) & (
        sizes >= (HALF_A_FACE if region.label == FACE else FINGER) * sizes.max()
    )
    return own.with_faces(is_kept[patches[own.faces[:, 0]]])


def _owners(parts: np.ndarray, count: int, pixels: np.ndarray, track_map: TrackMap) -> np.ndarray:
    """Each vertex's track id. A connected component goes whole to its majority, unless that track joins another."""
    columns, rows = (
        np.clip((pixels + 0.5) // track_map.step, 0, np.array(track_map.owners.shape[::-1]) - 1).astype(int).T
    )
    under, ids = track_map.owners[rows, columns].astype(int) - 1, np.array([*track_map.ids, NONE])
    votes = np.zeros((count, len(ids)))
    np.add.at(votes, (parts, under), np.where(under == NONE, 0.1, 1))
    touching = np.isin(ids, list(track_map.joined))
    winners = votes.argmax(axis=1)[parts]
    return ids[np.where(touching[winners] & touching[under], under, winners)]

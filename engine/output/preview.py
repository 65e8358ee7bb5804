"""A picture of one result: input with its tracks, mask and shaded mesh, side by side."""

import cv2
import numpy as np

from engine.core.arrays import on_host
from engine.core.mesh import Mesh
from engine.output.drawn_tracks import draw_tracks
from engine.result import Result

HEIGHT = 480
WIDEST = 1280
SUPERSAMPLING = 2
FRACTION_BITS = 4
BACKDROP = (28, 30, 36)
TO_LAMP = np.array([-0.35, -0.45, -0.82])


def render_preview(result: Result, has_mask: bool = True) -> np.ndarray:
    """An RGB picture, three panels wide. Without a mask there is only the first."""
    height, width = result.mask.shape
    scale = min(HEIGHT / height, WIDEST / width)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    mask = cv2.cvtColor(result.mask.astype(np.uint8) * 255, cv2.COLOR_GRAY2RGB)
    on_screen = result.frame.project(result.mesh.vertices)
    panels = on_host(result.frame.color), mask, _render_mesh(result.mesh, on_screen, size)
    picture, *rest = (cv2.resize(panel, size, interpolation=cv2.INTER_AREA) for panel in panels[: 3 if has_mask else 1])
    return np.hstack([draw_tracks(picture, result.tracks, result.mask.shape), *rest])


def lit(colors: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(V, 3) colours under a lamp beside the camera, brightened so that dim scenes stay readable."""
    shaded = colors * (0.45 + 0.7 * np.abs(normals @ TO_LAMP))[:, None]
    return shaded * max(1, 170 / max(colors.max(axis=1).mean(), 1)) if len(colors) else shaded


def _render_mesh(mesh: Mesh, on_screen: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The camera's view, enlarged until the mesh fills the panel."""
    room = np.array(size) * SUPERSAMPLING
    panel = np.full((room[1], room[0], 3), BACKDROP, np.uint8)
    if not len(mesh.faces):
        return panel
    low, high = on_screen.min(axis=0), on_screen.max(axis=0)
    placed = (on_screen - (low + high) / 2) * 0.96 * (room / (high - low).clip(1e-6)).min() + room / 2
    corners = np.rint(placed * 2**FRACTION_BITS).astype(np.int32)[mesh.faces]
    colors = lit(mesh.colors, mesh.normals)[mesh.faces].mean(axis=1)
    far_first = np.argsort(-mesh.vertices[mesh.faces, 2].sum(axis=1))
    for face, fill, edge in zip(
        corners[far_first], *(np.multiply.outer((1, 0.55), colors[far_first]).tolist()), strict=True
    ):
        cv2.fillConvexPoly(panel, face, fill, shift=FRACTION_BITS)
        cv2.polylines(panel, [face], True, edge, shift=FRACTION_BITS)
    return panel

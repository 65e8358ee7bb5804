"""What Open3D draws: the mesh in one of three styles, the joints, and the inset, pinned to the window's corner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import open3d as o3d

from engine.core.mesh import Mesh
from engine.output.drawn_tracks import lines_in_space
from engine.output.preview import BACKDROP, lit
from engine.tracks.track import Track

Vectors, Pairs, Triples = o3d.utility.Vector3dVector, o3d.utility.Vector2iVector, o3d.utility.Vector3iVector
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
SQUARE_FACES = np.array([(0, 2, 1), (0, 3, 2)], np.int32)
NEAR, INSET_DEPTH, FAR = 0.05, 0.06, 50.0  # in the radii to which the mesh is scaled
INSET_SHARE = 0.45  # of the window's width, at most
ZOOM = 0.62


class Stage:
    def __init__(self, window: Any) -> None:
        self._window, self._view = window, window.get_view_control()
        self._surface, self._inset = o3d.geometry.TriangleMesh(), o3d.geometry.TriangleMesh()
        self._wires, self._dots, self._bones = o3d.geometry.LineSet(), o3d.geometry.PointCloud(), o3d.geometry.LineSet()
        options = window.get_render_option()
        options.background_color, options.point_size = np.divide(BACKDROP, 255), 4
        options.light_on, options.mesh_show_back_face = False, True  # a lamp would also shade the inset
        window.add_geometry(o3d.geometry.PointCloud(Vectors([(-1, -1, -1), (1, 1, 1)])))  # sets the view's bounds
        window.clear_geometries()
        for geometry in (self._surface, self._wires, self._dots, self._bones, self._inset):
            window.add_geometry(geometry, reset_bounding_box=False)
        self._has_mesh = False
        self._inset_size, self._corners = np.ones(2), np.zeros((4, 3))
        self._view.change_field_of_view(step=-6)  # from 60 degrees to 30, so that near hands do not loom
        self.reset_view()

    def reset_view(self) -> None:
        """Return to the camera's point of view."""
        self._bounds: np.ndarray | None = None
        self._view.set_front([0, 0, -1])
        self._view.set_up([0, -1, 0])
        self._view.set_lookat([-0.45, 0, 0])  # clear of the inset
        self._view.set_zoom(ZOOM)
        self._view.set_constant_z_near(NEAR)
        self._view.set_constant_z_far(FAR)

    def draw_mesh(self, mesh: Mesh, style: str, mirrored: bool) -> None:
        self._has_mesh = len(mesh.vertices) > 0
        if self._has_mesh:
            self._widen(mesh.vertices)
        places = self._fitted(mesh.vertices, mirrored)
        colors = lit(mesh.colors, mesh.normals).clip(0, 255) / 255
        self._surface.vertices, self._surface.vertex_colors = Vectors(places), Vectors(colors)
        self._surface.triangles = Triples(np.array(mesh.faces if style == "surface" else mesh.faces[:0]))
        edges = np.array(mesh.edges if style == "wireframe" else mesh.edges[:0])
        self._wires.points, self._wires.lines = Vectors(places), Pairs(edges)
        self._wires.colors = Vectors(colors[edges[:, 0]])
        shown = slice(None if style == "points" else 0)
        self._dots.points, self._dots.colors = Vectors(places[shown]), Vectors(colors[shown])
        for geometry in (self._surface, self._wires, self._dots):
            self._window.update_geometry(geometry)

    def draw_joints(self, tracks: Sequence[Track], mirrored: bool) -> None:
        """Bones lie inside the flesh, so they show in a wireframe and from behind."""
        lines, colors = lines_in_space(tracks)
        joints = lines.reshape(-1, 3)
        if len(joints) and not self._has_mesh:
            self._widen(joints)
        self._bones.points = Vectors(self._fitted(joints, mirrored))
        self._bones.lines = Pairs(np.arange(len(joints), dtype=np.int32).reshape(-1, 2))
        self._bones.colors = Vectors(colors / 255)
        self._window.update_geometry(self._bones)

    def _widen(self, vertices: np.ndarray) -> None:
        """Grow the bounds to all skin seen so far, so that the view widens for a new hand and then stays still."""
        seen = np.vstack([np.quantile(vertices, [0.01, 0.99], axis=0), *([] if self._bounds is None else self._bounds)])
        self._bounds = np.stack([seen.min(axis=0), seen.max(axis=0)])

    def _fitted(self, points: np.ndarray, mirrored: bool) -> np.ndarray:
        low, high = np.zeros((2, 3)) if self._bounds is None else self._bounds
        places = (points - (low + high) / 2) / (((high - low) * (1, 1, 0.8)).max() / 2 or 1)
        return places * (-1 if mirrored else 1, 1, 1)

    def draw_inset(self, picture: np.ndarray) -> None:
        inset = self._inset
        inset.triangles, inset.triangle_material_ids = Triples(SQUARE_FACES), o3d.utility.IntVector([0, 0])
        inset.triangle_uvs = o3d.utility.Vector2dVector(SQUARE[SQUARE_FACES.ravel()].astype(float))
        inset.textures, self._inset_size = [o3d.geometry.Image(picture)], np.array(picture.shape[1::-1])
        self.pin_inset(redraw=True)

    def pin_inset(self, redraw: bool = False) -> None:
        """Keep the inset just in front of the eye, wherever the user has turned the view."""
        eye = self._view.convert_to_pinhole_camera_parameters()
        size = self._inset_size * min(INSET_SHARE * eye.intrinsic.width / self._inset_size[0], 1)
        rays = np.column_stack([SQUARE * size - 0.5, np.ones(4)]) @ np.linalg.pinv(eye.intrinsic.intrinsic_matrix).T
        corners = (INSET_DEPTH * rays - eye.extrinsic[:3, 3]) @ eye.extrinsic[:3, :3]
        if redraw or not np.array_equal(corners, self._corners):
            self._corners, self._inset.vertices = corners, Vectors(corners)
            self._window.update_geometry(self._inset)

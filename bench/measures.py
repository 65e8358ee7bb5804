"""Mesh error, in millimetres."""

import numpy as np
import open3d as o3d

from engine import Mesh


def surface_error(mesh, points, distance=None):
    """The mean of point-to-mesh and mesh-to-point distance. `distance` replaces the nearest point."""
    mesh = mesh.to_open3d() if isinstance(mesh, Mesh) else mesh
    if not len(mesh.triangles):
        return np.inf
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(o3d.t.geometry.TriangleMesh.from_legacy(mesh))
    to_mesh = scene.compute_distance(np.asarray(points, np.float32)).numpy()
    o3d.utility.random.seed(0)
    samples = mesh.sample_points_uniformly(20_000)
    if distance is None:
        cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.asarray(points, float)))
        from_mesh = np.asarray(samples.compute_point_cloud_distance(cloud))
    else:
        from_mesh = distance(np.asarray(samples.points))
    return 500 * float(to_mesh.mean() + from_mesh.mean())

"""Errors and timings that the benchmarks share. Distances are in millimetres."""

import platform
from pathlib import Path
from time import perf_counter

import numpy as np
import open3d as o3d
import psutil
from rich.console import Console
from rich.table import Table

from engine import Mesh


def timed(function, *arguments):
    started = perf_counter()
    value = function(*arguments)
    return value, 1000 * (perf_counter() - started)


def as_open3d(mesh):
    if not isinstance(mesh, Mesh):
        return mesh
    vertices = o3d.utility.Vector3dVector(mesh.vertices.astype(float))
    return o3d.geometry.TriangleMesh(vertices, o3d.utility.Vector3iVector(mesh.faces))


def surface_error(mesh, points, distance=None):
    """The mean of point-to-mesh and mesh-to-point distance. `distance` replaces the nearest point."""
    mesh = as_open3d(mesh)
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


def show(title, header, rows):
    table = Table(*header, title=title, caption=f"{_processor()}, {psutil.cpu_count()} cores")
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=130).print(table)


def verdict(met):
    return "met" if met else "MISSED"


def _processor():
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return names[0].split(": ")[1] if names else platform.processor()

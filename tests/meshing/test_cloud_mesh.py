import numpy as np
import pytest
import trimesh
from plyfile import PlyData

from cloud_fixture import sphere, write_pcd, write_ply
from engine import Config, Engine, Mesh, PointCloud, open_source
from support import edge_uses, holes, mesh_of, run_engine


def test_solids_are_closed_and_face_outward():
    mesh = mesh_of(PointCloud(np.vstack([sphere(), sphere(centre=(4, 0, 0))])), nodes=400)
    assert (edge_uses(mesh)[1] == 2).all()
    assert mesh.to_trimesh().volume == pytest.approx(2 * 4 / 3 * np.pi, rel=0.02)


def test_a_sheet_keeps_its_hole_and_faces_the_origin_unless_normals_say_otherwise():
    flat = np.random.default_rng(0).uniform(-1, 1, (30_000, 2))
    points = np.insert(flat[np.hypot(*flat.T) > 0.4], 2, 3, axis=1)
    mesh = mesh_of(PointCloud(points), nodes=300)
    assert holes(mesh) == 1
    assert (mesh.normals[:, 2] < -0.99).all()
    assert (mesh_of(PointCloud(points, normals=points), nodes=300).normals[:, 2] > 0.99).all()


@pytest.mark.parametrize("points", [sphere(1), sphere(8), np.ones((50, 3)), np.outer(np.arange(99), [1, 0, 0])])
def test_a_cloud_with_no_surface_still_has_a_graph(points):
    result = Engine(Config(nodes=10)).process(PointCloud(points))
    assert 0 < len(result.graph.nodes) <= 10
    assert np.isfinite(result.mesh.vertices).all()


def test_run_writes_a_graph_and_a_surface_and_leaves_out_nan(tmp_path):
    cloud = write_pcd(tmp_path / "a.pcd", np.vstack([sphere(5000), np.full((9, 3), np.nan)]))
    assert run_engine("run", cloud, "--out", tmp_path / "out", "--nodes", 100).returncode == 0
    graph, mesh = (PlyData.read(tmp_path / "out" / name) for name in ("graph.ply", "meshes/000000.ply"))
    assert (graph["vertex"].count, mesh["vertex"].count, mesh["face"].count) == (100, 100, 196)
    assert 250 < graph["edge"].count < 330


def test_a_cloud_in_map_coordinates_is_as_exact_as_at_the_origin(tmp_path):
    centre, engine = np.array([500_000, 5_400_000, 300.0]), Engine(Config(nodes=200))
    engine.run(open_source(write_ply(tmp_path / "a.ply", sphere(4000, centre))), tmp_path / "out")
    mesh = Mesh.from_ply((tmp_path / "out/meshes/000000.ply").read_bytes())
    graph = PlyData.read(tmp_path / "out/graph.ply")["vertex"]
    for kind in ("obj", "glb"):
        mesh.save(tmp_path / f"a.{kind}")
    obj, glb = (trimesh.load(tmp_path / f"a.{kind}", force="mesh").vertices for kind in ("obj", "glb"))
    for places in (mesh.vertices, np.column_stack([graph[axis] for axis in "xyz"]), obj, glb * (1, -1, -1)):
        assert np.abs(np.linalg.norm(places - centre, axis=1) - 1).max() < 0.03
    assert mesh_of(PointCloud(sphere(4000)), nodes=200).vertices.dtype == np.float32

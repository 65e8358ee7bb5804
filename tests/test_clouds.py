import numpy as np
import pytest
from plyfile import PlyData

from engine import Config, Engine, EngineError, PointCloud, open_source
from support import SKIN, cut_short, edge_uses, holes, mesh_of, needed, run_engine


def sphere(count=20_000, centre=(0, 0, 0)):
    points = np.random.default_rng(0).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True) + centre


def write_pcd(path, points):
    header = f"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {len(points)}\nHEIGHT 1\n"
    np.savetxt(path, points, "%.6f", header=f"{header}POINTS {len(points)}\nDATA ascii", comments="")
    return path


def write_ply(path, points):
    header = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n" + "".join(f"property float {x}\n" for x in "xyz")
    np.savetxt(path, points, "%.6f", header=f"{header}end_header", comments="")
    return path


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


@pytest.mark.parametrize("name", ["a.ply", "a.PCD"])
@pytest.mark.parametrize("options", [{}, {"write_ascii": True}, {"compressed": True}])
def test_clouds_are_read_as_open3d_writes_them(tmp_path, name, options):
    o3d, points = needed("open3d", "view"), sphere(500)
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points)).paint_uniform_color(np.divide(SKIN, 255))
    cloud.normals = cloud.points
    o3d.io.write_point_cloud(str(tmp_path / name), cloud, **options)
    (read,) = open_source(tmp_path / name)
    np.testing.assert_allclose([read.points, read.normals], [points, points], atol=1e-5)
    assert (read.colors == SKIN).all()


def test_run_writes_a_graph_and_a_surface_and_leaves_out_nan(tmp_path):
    cloud = write_pcd(tmp_path / "a.pcd", np.vstack([sphere(5000), np.full((9, 3), np.nan)]))
    assert run_engine("run", cloud, "--out", tmp_path / "out", "--nodes", 100).returncode == 0
    graph, mesh = (PlyData.read(tmp_path / "out" / name) for name in ("graph.ply", "meshes/000000.ply"))
    assert (graph["vertex"].count, mesh["vertex"].count, mesh["face"].count) == (100, 100, 196)
    assert 250 < graph["edge"].count < 330


@pytest.mark.parametrize(("name", "write"), [("a.pcd", write_pcd), ("a.ply", write_ply)])
@pytest.mark.parametrize(
    "damage",
    [cut_short, lambda path: path.write_text(""), lambda path: path.write_text(path.read_text().rsplit("\n", 9)[0])],
)
def test_a_damaged_cloud_is_refused(tmp_path, name, write, damage):
    damage(write(tmp_path / name, sphere(100)))
    with pytest.raises(EngineError, match="not a whole"):
        open_source(tmp_path / name)

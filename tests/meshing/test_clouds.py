import numpy as np
import pytest
import trimesh
from plyfile import PlyData

from engine import Config, Engine, EngineError, Mesh, PointCloud, open_source
from support import CAMERA, SHAPE, SKIN, cut_short, disc, edge_uses, holes, mesh_of, needed, painted, run_engine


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


XYZ = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 50\nHEIGHT 1\nPOINTS 50\n"
VERTEX = "element vertex 50\n" + "".join(f"property float {axis}\n" for axis in "xyz")
FEW = sphere(50).astype("<f4")
MIXED_FACES = b"\3" + bytes(12) + b"\4" + bytes(16)


def rows(gap=" ", end="\n"):
    return "".join(gap.join(map(str, row)) + end for row in FEW).encode()


def ply(kind, elements, body):
    return f"ply\nformat {kind} 1.0\ncomment größe\n{elements}end_header\n".encode() + body


DIALECTS = {
    "old.pcd": f"# .PCD v.5\nVERSION .5\n{XYZ}DATA ascii\n".encode() + rows(),
    "oldest.pcd": b"COLUMNS x y z\nPOINTS 50\nDATA ascii\n" + rows(),
    "spaced.pcd": f"{XYZ}DATA ascii\n".replace("\n", "\r\n").encode("utf-8-sig") + rows(" \t", " \r\n\r\n"),
    "padded.pcd": f"{XYZ}DATA binary\n".encode() + FEW.tobytes() + bytes(4000),
    "pcl.ply": ply("ascii", f"{VERTEX}element face 0\nelement camera 1\nproperty float focal\n", rows("\t") + b"0\n"),
    "padding.ply": ply("ascii", VERTEX + 2 * "property list uint uchar _\n", rows(end=" 1 0 2 0 0\n")),
    "big-endian.ply": ply("binary_big_endian", VERTEX, FEW.astype(">f4").tobytes() + b"\n"),
    "faces.ply": ply(
        "binary_little_endian", f"element face 2\nproperty list uchar int at\n{VERTEX}", MIXED_FACES + FEW.tobytes()
    ),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_each_dialect_gives_the_same_points(tmp_path, name):
    (tmp_path / name).write_bytes(DIALECTS[name])
    np.testing.assert_allclose(next(iter(open_source(tmp_path / name))).points, FEW, atol=1e-6)


def write_organised(path, points, color):
    table = np.zeros(SHAPE, [("xyz", "<f4", 3), ("bgra", "u1", 4)])
    table["xyz"], table["bgra"][..., :3] = points, color[..., ::-1]
    header = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 320\nHEIGHT 240\nDATA binary\n"
    path.write_bytes(header.encode() + table.tobytes())
    return path


def test_an_organised_coloured_cloud_is_a_frame_if_a_camera_made_it(tmp_path, caplog):
    skin = disc(100, 120, 50)
    depth, color = np.where(skin, 0.8, np.where(disc(250, 60, 20), np.nan, 2)), painted(skin)
    points = CAMERA.unproject(*np.indices(SHAPE)[::-1], depth)
    (frame,) = open_source(write_organised(tmp_path / "a.pcd", points, color))
    assert vars(frame.camera) == pytest.approx(vars(CAMERA))
    np.testing.assert_array_equal(frame.color, color)
    np.testing.assert_allclose(frame.depth, np.nan_to_num(depth), atol=1e-6)
    (moved,) = open_source(write_organised(tmp_path / "b.pcd", points + np.array([1, 0, 2]), color))
    assert isinstance(moved, PointCloud)
    assert "all are meshed" in caplog.text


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

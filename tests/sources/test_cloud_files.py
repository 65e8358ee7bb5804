"""Point clouds as other programs write them."""

import numpy as np
import pytest

from cloud_fixture import sphere, write_pcd, write_ply
from engine import EngineError, PointCloud, open_source
from support import CAMERA, SHAPE, SKIN, cut_short, disc, needed, painted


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

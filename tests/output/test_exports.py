import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from engine import EngineError, Mesh
from engine.core.lab import LINEAR
from engine.core.mesh_formats.ply import decode_ply, encode_ply
from support import assert_refused, mesh_of, needed, run_engine, write_recording

KINDS = ["ply", "obj", "glb"]


@pytest.fixture(scope="module")
def mesh(truth):
    return mesh_of(truth.frame, nodes=200)


def assert_same_surface(mesh, vertices, faces, colors, normals, is_gltf=False):
    """Corner by corner, since a reader may renumber the vertices."""
    faces, turn = np.asarray(faces), (1, -1, -1) if is_gltf else 1
    for ours, theirs, slack in (
        (mesh.vertices * turn, vertices, 1e-7),
        (255 * LINEAR[mesh.colors], colors, 1) if is_gltf else (mesh.colors, colors, 0.01),
        (mesh.normals * turn, normals, 1e-5),
    ):
        np.testing.assert_allclose(np.asarray(theirs)[faces][..., :3], ours[mesh.faces], atol=slack)


@pytest.mark.parametrize("kind", KINDS)
def test_trimesh_reads_back_the_same(mesh, tmp_path, kind):
    mesh.save(path := tmp_path / f"mesh.{kind}")
    (read,) = trimesh.load_scene(path, process=False).geometry.values()
    colors = 255 * read.visual.vertex_attributes["color"] if kind == "glb" else read.visual.vertex_colors
    assert_same_surface(mesh, read.vertices, read.faces, colors, read.vertex_normals, kind == "glb")


def test_a_glb_stands_upright_and_faces_the_viewer_in_a_matte_material(mesh, tmp_path):
    mesh.save(tmp_path / "mesh.glb")
    (read,) = trimesh.load_scene(tmp_path / "mesh.glb", process=False).geometry.values()
    assert read.vertices[:, 1].argmax() == mesh.vertices[:, 1].argmin()
    assert (np.sum(read.face_normals * -read.triangles_center, axis=1) > 0).all()
    assert read.vertices[:, 2].max() < 0
    material = read.visual.material
    assert (material.doubleSided, material.metallicFactor, material.roughnessFactor) == (True, 0, 1)


@pytest.mark.parametrize("kind", [*KINDS, None])
def test_open3d_reads_back_the_same(mesh, tmp_path, kind):
    o3d = needed("open3d", "view")
    if kind:
        mesh.save(tmp_path / f"mesh.{kind}")
    read = o3d.io.read_triangle_mesh(str(tmp_path / f"mesh.{kind}")) if kind else mesh.to_open3d()
    colors = 255 * np.asarray(read.vertex_colors)
    assert_same_surface(mesh, read.vertices, read.triangles, colors, read.vertex_normals, kind == "glb")


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_mesh_is_a_valid_file(tmp_path, kind):
    Mesh.empty().save(path := tmp_path / f"empty.{kind}")
    assert not len(trimesh.load_mesh(path).faces)


def test_an_unknown_format_is_refused(mesh, tmp_path):
    with pytest.raises(EngineError, match="ply, obj, glb"):
        mesh.save(tmp_path / "mesh.stl")
    assert_refused(run_engine("demo", "--export", "stl", "--out", tmp_path), "stl")
    assert_refused(run_engine("demo", "--export", "obj"), "--out")


def test_run_exports_beside_its_ply_files_and_overwrite_removes_them(tmp_path):
    command = "run", write_recording(tmp_path / "take", 1), "--out", tmp_path / "out", "--overwrite"
    for options, kinds in ((["--export", "obj", "--export", "GLB"], KINDS), ([], ["ply"])):
        run_engine(*command, *options)
        assert {path.name for path in tmp_path.glob("out/meshes/*")} == {f"000000.{kind}" for kind in kinds}


@given(st.integers(0, 12_000), st.binary(max_size=4), st.integers(0, 4))
def test_a_stored_mesh_is_read_back_or_refused(mesh, start, inserted, lost):
    content = encode_ply(mesh)
    assert encode_ply(decode_ply(content)) == content
    try:
        read = decode_ply(content[:start] + inserted + content[start + lost :])
    except ValueError:
        return
    assert read.vertices[read.faces].shape == (len(mesh.faces), 3, 3)

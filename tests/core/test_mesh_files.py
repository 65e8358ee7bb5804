"""A mesh as PLY, OBJ and GLB, and as other libraries' objects."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from engine import EngineError, Mesh
from engine.core.lab import LINEAR
from support import mesh_of, needed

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


@given(st.integers(0, 12_000), st.binary(max_size=4), st.integers(0, 4))
def test_a_stored_mesh_is_read_back_or_refused(mesh, start, inserted, lost):
    content = mesh.encode("ply")
    assert Mesh.from_ply(content).encode("ply") == content
    try:
        read = Mesh.from_ply(content[:start] + inserted + content[start + lost :])
    except ValueError:
        return
    assert read.vertices[read.faces].shape == (len(mesh.faces), 3, 3)


def read_obj(mesh, tmp_path):
    mesh.save(tmp_path / "mesh.obj")
    return trimesh.load_mesh(tmp_path / "mesh.obj", process=False)


@pytest.mark.parametrize(
    ("scale", "origin", "slack"),
    [(-1, 0, 1e-8), (1e-5, 0, 1e-8), (1, (-500_000.125, 5_400_000.5, 300), 1e-8), (1e3, 1e12, 0.5)],
    ids=["negative", "tiny", "map coordinates", "too large for decimals"],
)
def test_an_obj_holds_any_coordinates(mesh, tmp_path, scale, origin, slack):
    mesh = replace(mesh, vertices=mesh.vertices.astype(float) * scale + origin)
    read = read_obj(mesh, tmp_path)
    np.testing.assert_allclose(read.vertices[read.faces], mesh.vertices[mesh.faces], rtol=0, atol=slack)


@given(st.lists(st.floats(-1e7, 1e7) | st.floats(-1e-7, 1e-7), min_size=9, max_size=9))
def test_an_obj_s_numbers_are_plain_decimals(mesh, values):
    triangle = replace(mesh.with_faces(np.arange(len(mesh.faces)) == 0), vertices=np.reshape(values, (3, 3)))
    lines = [line.split() for line in triangle.encode("obj").decode().splitlines()]
    numbers = [word for line in lines if line[0] == "v" for word in line[1:4]]
    assert all(re.fullmatch(r"-?(0|[1-9]\d*)\.\d+", number) for number in numbers)
    assert list(map(float, numbers)) == pytest.approx(values, rel=0, abs=1e-8)


def test_without_trimesh_files_are_written_and_to_trimesh_says_how_to_get_it(mesh, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert all(map(mesh.encode, KINDS))
    with pytest.raises(EngineError, match="pip install trimesh"):
        mesh.to_trimesh()

"""Inputs and checks that several test files use."""

import csv
import importlib
import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial import cKDTree

from engine import Camera, Config, Engine, Frame
from warm_start import PATIENCE, can_fork, run_forked

SKIN, BLUE = (205, 150, 120), (120, 150, 205)
CAMERA = Camera(300, 300, 159.5, 119.5)
SHAPE = (240, 320)
COMMAND = [sys.executable, "-m", "engine"]
BY_COLOR = "--no-adapt", "--no-tracks"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or modes")


def need(present, reason):
    """Skip without it, except in CI, which must have everything."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needed(module, extra):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        need(False, f"needs {module}: pip install '.[{extra}]' ({error})")


def run_json(out):
    return json.loads((out / "run.json").read_text())


def table_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def assert_only_the_disc_is_skin(frame, u=100, v=120):
    """The rest of a painted picture is the skin's colour with red and blue swapped."""
    mask = by_color().process(frame).mask
    assert (mask != disc(u, v, 50, mask.shape)).sum() < 400


def run_engine(*arguments, env=None, cwd=None, fresh=False, errors="strict"):
    """With `fresh` in a new interpreter, for tests of what a command imports or sets up as it starts."""
    arguments, env = list(map(str, arguments)), os.environ | {"PYTHONUTF8": "1"} | (env or {})
    if can_fork(env) and not fresh:
        return run_forked(arguments, env, cwd, errors)
    options = {"encoding": "utf-8", "errors": errors, "env": env, "cwd": cwd, "timeout": PATIENCE}
    return subprocess.run([*COMMAND, *arguments], capture_output=True, **options)


def assert_refused(done, *words):
    assert done.returncode != 0
    lines = [line for line in done.stderr.splitlines() if not line.startswith(("Compiling kernels", "Fetching the"))]
    assert len(lines) == 1, done.stderr
    for word in words:
        assert word in done.stderr


def disc(u, v, radius, shape=SHAPE):
    rows, columns = np.indices(shape)
    return np.hypot(columns - u, rows - v) <= radius


def painted(mask):
    return np.where(mask[..., None], SKIN, BLUE).astype(np.uint8)


def frame_of(mask, depth=1.0, camera=CAMERA):
    return Frame(painted(mask), np.broadcast_to(np.float32(depth), mask.shape), camera, mask=mask)


def by_color(**settings):
    """An engine for painted shapes, which are nobody's skin. It needs no landmark models."""
    return Engine(Config(**{"adapt": False, "tracks": False} | settings))


def mesh_of(frame, **settings):
    return by_color(**settings).process(frame).mesh


def edge_uses(mesh):
    return np.unique(np.sort(mesh.faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0, return_counts=True)


def holes(mesh, parts=1):
    """By Euler's formula."""
    return parts - (len(mesh.vertices) - len(mesh.edges) + len(mesh.faces))


def points_on(mesh, per_face=30):
    weights = np.random.default_rng(0).dirichlet([1, 1, 1], per_face)
    return (weights @ mesh.vertices[mesh.faces]).reshape(-1, 3)


def gaps_to(mesh, points):
    return cKDTree(points_on(mesh, 200)).query(points)[0]


def assert_sound(mesh, flat=False):
    """Everything that Mesh promises."""
    count = len(mesh.vertices)
    assert mesh.vertices.dtype == np.float32
    assert np.isfinite(mesh.vertices).all()
    assert mesh.vertices.shape == mesh.normals.shape == mesh.colors.shape == (count, 3)
    assert len(set(mesh.ids)) == len(mesh.ids) == count
    assert set(mesh.faces.ravel()) == set(range(count))
    directed = mesh.faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    assert len(np.unique(directed, axis=0)) == len(directed)
    assert sorted(mesh.edges.tolist()) == edge_uses(mesh)[0].tolist()
    a, b, c = mesh.vertices[mesh.faces.T].astype(float)
    assert (np.sum(np.cross(b - a, c - a) * ((0, 0, 1) if flat else a), axis=1) < 0).all()
    np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-4)


def assert_same_mesh(one, other):
    for name, values in vars(one).items():
        np.testing.assert_array_equal(values, getattr(other, name), err_msg=name)


def write_image(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture[..., ::-1] if picture.ndim == 3 else picture)[1])


def write_recording(folder, frames=3, names=("color/{}.png", "depth/{}.png"), scale=1000, color=None, **fields):
    """A skin disc that moves right, at a depth of 0.5 m plus 1 cm a frame. Without a scale, in float metres."""
    for index in range(frames):
        write_image(
            folder / names[0].format(index), painted(disc(100 + 4 * index, 120, 50)) if color is None else color
        )
        metres = np.full(SHAPE, 0.5 + 0.01 * index, np.float32)
        write_image(folder / names[1].format(index), np.rint(metres * scale).astype(np.uint16) if scale else metres)
    matrix = [CAMERA.fx, 0, 0, 0, CAMERA.fy, 0, CAMERA.cx, CAMERA.cy, 1]
    (folder / "intrinsic.json").write_text(
        json.dumps({"width": 320, "height": 240, "intrinsic_matrix": matrix} | fields)
    )
    return folder


def write_dump(folder, frames=6, interval=1 / 30, first_tick=0):
    """A fakenect dump: a skin disc on the left and its red/blue swap around it, at disparity 700 + frame."""
    folder.mkdir()
    names = []
    for index in range(frames):
        ticks = first_tick + 2_000_000 * index
        depth = f"d-{100 + index * interval:.6f}-{ticks % 2**32}.pgm"
        color = f"r-{100 + index * interval:.6f}-{(ticks + 50_000) % 2**32}.ppm"
        (folder / depth).write_bytes(b"P5 640 480 65535\n" + np.full((480, 640), 700 + index, "<u2").tobytes())
        (folder / color).write_bytes(b"P6 640 480 255\n" + painted(disc(200, 240, 80, (480, 640))).tobytes())
        names += [depth, color]
    (folder / "INDEX.txt").write_bytes("".join(f"{name}\n" for name in names).encode())
    return folder

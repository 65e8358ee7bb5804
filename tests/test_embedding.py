"""The engine inside someone else's program."""

import json
import multiprocessing
import os
import pickle
import shutil
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

import engine
from engine import Config, Engine, EngineError, Frame, SyntheticScene
from support import assert_same_mesh, disc, frame_of, need, needed, painted, run_json, write_recording
from video_fixture import write_video

EXAMPLES = Path(__file__).parents[1] / "examples"


def python(*arguments, env=None, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done


def follow(seed, instance=None):
    instance = instance or Engine(Config(seed=seed, threads=2, backend="cpu"))
    results = map(instance.process, SyntheticScene(8, seed=seed))
    return [
        (result.mask.tobytes(), result.mesh.vertices.tobytes(), result.mesh.ids.tobytes(), result.tracks)
        for result in results
    ]


def test_the_library_is_light_silent_and_changes_no_global_state(tmp_path):
    (write_recording(tmp_path) / "depth/1.png").unlink()  # worth a warning
    program = """
import sys, engine
assert not {"numpy", "numba", "cv2"} & sys.modules.keys()
import logging, os, random, signal, warnings, cv2, numba, numpy as np
from engine import Config, Engine, open_source
def state():
    return (cv2.getNumThreads(), numba.config.NUMBA_NUM_THREADS, np.random.get_state()[1].tobytes(), random.getstate(),
            np.geterr(), dict(os.environ), logging.root.handlers[:], signal.getsignal(signal.SIGINT))
before = state()
assert all(Engine(Config(backend="cpu", adapt=False)).process(frame).regions for frame in open_source(sys.argv[1]))
assert Engine(Config(backend="cpu")).process(next(iter(engine.SyntheticScene()))).regions
assert state() == before
assert not {"open3d", "cupy", "matplotlib", "typer", "rich", "av", "pygame"} & sys.modules.keys()
"""
    done = python("-c", program, tmp_path)
    assert (done.stdout, done.stderr) == ("", "")
    assert Path(engine.__file__).with_name("py.typed").exists()


def test_engines_in_threads_give_what_they_give_alone():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(follow, range(3))) == [follow(seed) for seed in range(3)]


def test_an_engine_works_after_a_fork():
    need(hasattr(os, "fork"), "needs fork")
    used, context = Engine(Config(seed=1, threads=2, backend="cpu")), multiprocessing.get_context("fork")
    expected = follow(1, used)
    used.reset()
    child = context.Process(target=lambda: os._exit(follow(1, used) != expected or follow(1) != expected), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_a_forked_child_cannot_go_on_with_a_loop_over_results(networks):
    def go_on():
        with pytest.raises(engine.InputError, match="forked process"):
            list(results)

    need(hasattr(os, "fork"), "needs fork")
    frames = [engine.Frame(np.full((24, 32, 3), 100 + 12 * (at % 2), np.uint8)) for at in range(14)]
    next(results := Engine(Config(mesh=False, threads=2, backend="cpu")).results(frames, 0.3))
    (child := multiprocessing.get_context("fork").Process(target=go_on, daemon=True)).start()
    child.join(120)
    assert (child.exitcode, len(list(results))) == (0, 13)


def test_a_read_only_install_starts(tmp_path):
    """Files stand where the caches would go, which stops root too."""
    shutil.copytree(Path(engine.__file__).parent, tmp_path / "engine", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in list((tmp_path / "engine").glob("**/")):
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    program = (
        "import engine.core.arrays as a, engine.pipeline, numpy; print(a.__file__, a.subsample(numpy.eye(4), 2).sum())"
    )
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    assert python("-c", program, env=env, cwd=tmp_path).stdout == f"{tmp_path / 'engine/core/arrays.py'} 2.0\n"


def test_damaged_or_stale_compiled_kernels_are_rebuilt(tmp_path):
    def answer():
        return python("-B", "-c", "import outer; print(outer.answer())", cwd=tmp_path, env=env).stdout.strip()

    env, start = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, "from engine.core.jit import kernel, subroutine\n"
    (tmp_path / "outer.py").write_text(f"{start}from inner import helper\n@kernel\ndef answer(): return helper()")
    for value in "12":
        (tmp_path / "inner.py").write_text(f"{start}VALUE = {value}\n@subroutine\ndef helper(): return VALUE")
        assert answer() == value
    for suffix in ("nbc", "nbi"):
        for file in (files := list(tmp_path.rglob(f"*.{suffix}"))):
            file.write_bytes(b"")
        assert (answer(), any(file.stat().st_size for file in files)) == ("2", True)


class Tensor:
    """It speaks DLPack and nothing else."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def test_dlpack_tensors_of_any_layout_are_accepted(truth):
    frame = truth.frame
    planar = np.ascontiguousarray(frame.color.transpose(2, 0, 1)).transpose(1, 2, 0)
    tensors = Frame(Tensor(planar), Tensor(np.asfortranarray(frame.depth)), frame.camera)
    result = Engine().process(tensors)
    assert_same_mesh(result.mesh, Engine().process(frame).mesh)
    assert pickle.loads(pickle.dumps(result)).regions[0].label == result.regions[0].label
    assert len(result.to_trimesh().faces) == len(result.mesh.faces)


def test_any_iterable_and_any_segmenter_can_be_plugged_in(tmp_path):
    def blue(frame):
        return frame.color[..., 2] > frame.color[..., 0]

    def frames():
        reused = np.empty((240, 320, 3), np.uint8)
        for u in (100, 104, 108):
            reused[:] = painted(~disc(u, 120, 40))
            yield Frame(reused)

    assert Engine(Config(segmenter=blue)).run(frames(), tmp_path)["frames"] == 3
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "masks/000001.png"), 0) > 0, disc(104, 120, 40))
    assert run_json(tmp_path)["settings"]["segmenter"] == "blue"
    assert Engine(Config(segmenter=blue)).process(frame_of(disc(9, 9, 5))).mask.sum() == disc(9, 9, 5).sum()
    with pytest.raises(EngineError, match="segmenter's mask has shape"):
        Engine(Config(segmenter=lambda frame: np.ones((2, 2), bool))).process(next(frames()))


def test_the_opencv_example(truth, tmp_path):
    video = write_video(tmp_path / "a.mp4", [0, 3000], picture=truth.frame.color.clip(0, 250))
    lines = python(EXAMPLES / "opencv_loop.py", video).stdout
    assert [lines.count(word) for word in ("face at", "left_hand at")] == [2, 2]
    assert lines.splitlines()[-1].startswith("0.10 s")


def test_the_cloud_example():
    assert "2 parts, with [5000, 5000] points" in python(EXAMPLES / "plain_cloud.py").stdout


def test_the_open3d_example(display, tmp_path):
    needed("open3d", "view")
    python(EXAMPLES / "open3d_scene.py", tmp_path / "scene.png", env={"DISPLAY": display})
    blue, _, red = cv2.split(cv2.imread(str(tmp_path / "scene.png")).astype(int))
    assert (red > blue + 30).sum() > 10_000 > (blue > red + 60).sum() > 200


def test_the_rerun_example(networks, tmp_path):
    needed("rerun", "rerun")
    with_a_short_scene = """
import engine, functools, runpy, sys
engine.SyntheticScene = functools.partial(engine.SyntheticScene, 4)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
    python("-c", with_a_short_scene, EXAMPLES / "rerun_hands.py", tmp_path / "scene.rrd")
    content = (tmp_path / "scene.rrd").read_bytes()
    assert [word in content for word in (b"skin/2/mesh", b"Mesh3D", b"LineStrips3D")] == [True] * 3


def test_the_service_example_keeps_an_engine_for_each_client(truth):
    def ask(stream, u):
        stream.write(struct.pack(">II", 640, 480) + np.roll(truth.frame.color, u, axis=1).tobytes())
        stream.flush()
        (face,) = (track for track in json.loads(stream.readline())["tracks"] if track["label"] == "face")
        return face["id"], pytest.approx(face["pixel"][0] - 306, abs=6)

    with subprocess.Popen([sys.executable, EXAMPLES / "asyncio_service.py", "0"], stdout=subprocess.PIPE) as service:
        try:
            address = "127.0.0.1", int(service.stdout.readline().split()[-1])
            one, other = (socket.create_connection(address, 60).makefile("rwb") for _ in range(2))
            assert [ask(one, 0), ask(other, 50), ask(one, 10)] == [(0, 0), (0, 50), (0, 10)]
            deep = socket.create_connection(address, 60).makefile("rwb")
            deep.write(struct.pack(">II", 2**31 + 640, 480) + truth.frame.color.tobytes())
            deep.write(
                struct.pack(">4f", *vars(truth.frame.camera).values()) + truth.frame.depth.astype(">f4").tobytes()
            )
            deep.flush()
            tips = [track["joints"][12] for track in json.loads(deep.readline())["tracks"] if track["joints"]]
            np.testing.assert_allclose(
                sorted(tips), sorted(own[2].tolist() for own in truth.fingertips.values()), atol=0.01
            )
        finally:
            service.kill()

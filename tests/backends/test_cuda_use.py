"""Choosing the CUDA backend, and its faults."""

import os
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest

from engine import BackgroundModel, Config, DeviceError, Engine, Frame, GrowingNeuralGas, SyntheticScene
from engine.core.point_cloud import PointCloud
from engine.output.run_log import RunLog
from support import CAMERA, assert_refused, assert_same_mesh, by_color, disc, need, painted, run_engine

CUDA = Config(nodes=100, backend="cuda", adapt=False, tracks=False)
COLOR, DEPTH = painted(disc(160, 120, 50)), np.ones((240, 320), np.float32)
SMALL = painted(disc(20, 20, 12, (40, 50)))


@pytest.mark.parametrize("side", ["cpu", "cuda"])
def test_auto_takes_the_gpu_for_frames_that_are_on_it_and_the_run_says_so(cupy, side):
    engine = by_color(nodes=20)
    engine.process(Frame(cupy.asarray(SMALL) if side == "cuda" else SMALL))
    with closing(RunLog(engine, SyntheticScene(size=(32, 24)))) as log:
        assert log.summary()["backend"] == side


@pytest.mark.usefixtures("cupy")
def test_auto_takes_the_gpu_for_stacks():
    engine = by_color()
    np.testing.assert_array_equal(engine.segment(SMALL[None]), by_color(backend="cpu").segment(SMALL[None]))
    assert engine.backend == "cuda"


def test_auto_leaves_the_gpu_alone_for_all_else(harness):
    points = np.random.default_rng(0).random((200, 3))
    engine = by_color(nodes=20)
    assert engine.process(Frame(SMALL)).probability.shape == SMALL.shape[:2]
    engine.process(PointCloud(points))
    BackgroundModel().apply(SMALL)
    GrowingNeuralGas(5).fit(points)
    assert harness.log == []


def test_a_take_may_change_sides_from_frame_to_frame(cupy):
    auto, cpu = by_color(nodes=40), by_color(nodes=40, backend="cpu")
    for step, on_gpu in enumerate([False, True, True, False, True]):
        color = painted(disc(20 + step, 20, 14, (40, 50)))
        mesh = auto.process(Frame(cupy.asarray(color) if on_gpu else color)).mesh
        assert_same_mesh(mesh, cpu.process(Frame(color)).mesh)


@pytest.mark.parametrize("backend_name", ["auto", "cuda"])
def test_a_batch_has_a_worker_for_each_core_though_there_is_one_gpu(harness, monkeypatch, tmp_path, backend_name):
    from typer import Typer
    from typer.testing import CliRunner

    from engine.cli.batch import batch

    at_once, app = [], Typer()
    app.command()(batch)
    monkeypatch.setattr("engine.core.concurrency.core_count", lambda: 4)
    monkeypatch.setattr("engine.cli.compiling.warm_up", lambda *_: None)
    monkeypatch.setattr("engine.batch.dispatch.run_jobs", lambda jobs, executor, count, _: at_once.append(count))
    sources = [str(tmp_path / f"{name}.mp4") for name in "abcdef"]
    CliRunner().invoke(app, [*sources, "--out", str(tmp_path / "out"), "--backend", backend_name])
    assert at_once == [4]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"driver": 0}, "NVIDIA driver, and none is loaded"),
        ({"driver": 12040}, "only CUDA 12"),
        ({"devices": 0}, "sees no GPU"),
        ({"edit": lambda source: "not CUDA"}, "cannot compile"),
        ({"largest_allocation": 0}, "out of memory"),
    ],
)
def test_cuda_names_what_is_missing_and_auto_takes_the_cpu(harness, fault, cause):
    vars(harness).update(fault)
    with pytest.raises(DeviceError, match=cause):
        Engine(CUDA)
    engine = by_color()
    assert engine.segment(SMALL[None]).any()
    assert engine.backend == "cpu"


@pytest.mark.parametrize(
    ("module", "cause"),
    [("raise ModuleNotFoundError(name='cupy')", "not installed"), ("assert False, 'two\\nlines'", "two lines")],
)
def test_without_a_sound_cupy_the_command_says_how_to_get_it(tmp_path, module, cause):
    (tmp_path / "cupy.py").write_text(module)
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    assert_refused(run_engine("demo", "--backend", "cuda", env=env), cause, "cuda13")
    assert "(cpu)" in run_engine("demo", "--frames", 1, env=env).stdout


def test_real_cupy_with_no_gpu_in_sight_gives_one_message():
    need(find_spec("cupy"), "needs CuPy, which installs without a GPU: pip install cupy-cuda13x")
    assert_refused(run_engine("demo", "--backend", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}), "NVIDIA driver")


@pytest.mark.parametrize("limit", [100_000, 1_000_000], ids=["early", "late"])
def test_out_of_memory_is_a_clear_error_and_the_engine_goes_on(harness, limit):
    engine, frame = Engine(CUDA), Frame(COLOR, DEPTH, CAMERA)
    harness.largest_allocation = limit
    with pytest.raises(DeviceError, match=r"out of memory.*backend cpu"):
        engine.process(frame)
    harness.largest_allocation = np.inf
    assert len(engine.process(frame).mesh.vertices) > 90

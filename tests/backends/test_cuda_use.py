"""Choosing the CUDA backend, its faults, and what crosses between host and device."""

import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from engine import Config, DeviceError, Engine, Frame, SyntheticScene
from engine.output.run_log import RunLog
from support import CAMERA, assert_refused, by_color, disc, need, painted, run_engine

CUDA = Config(nodes=100, backend="cuda", adapt=False, tracks=False)
COLOR, DEPTH = painted(disc(160, 120, 50)), np.ones((240, 320), np.float32)


def events(harness, kind):
    return [(size, pinned) for event, size, pinned in harness.log if event == kind]


@pytest.mark.usefixtures("cupy")
def test_auto_takes_a_working_gpu_and_the_run_says_so():
    with closing(RunLog(by_color(), SyntheticScene(size=(32, 24)))) as log:
        assert log.summary()["backend"] == "cuda"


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
    assert by_color().backend == "cpu"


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


@pytest.mark.parametrize("limit", [100_000, 1_000_000], ids=["pinned", "device"])
def test_out_of_memory_is_a_clear_error_and_the_engine_goes_on(harness, limit):
    engine, frame = Engine(CUDA), Frame(COLOR, DEPTH, CAMERA)
    harness.largest_allocation = limit
    with pytest.raises(DeviceError, match=r"out of memory.*backend cpu"):
        engine.process(frame)
    harness.largest_allocation = np.inf
    assert len(engine.process(frame).mesh.vertices) > 90


def test_a_steady_frame_goes_up_once_and_only_the_mask_and_node_sized_arrays_return(harness):
    engine = Engine(CUDA)
    for frame in SyntheticScene(4, size=(320, 240)):
        harness.log.clear()
        engine.process(frame)
    node_sized = 200 * CUDA.nodes
    uploads, downloads = events(harness, "upload"), events(harness, "download")
    assert [size for size, _ in uploads if size > node_sized] == [pytest.approx(320 * 240 * 7, abs=512)]
    assert [size for size, _ in downloads if size > node_sized] == [320 * 240]
    assert all(pinned for _, pinned in uploads + downloads)
    assert events(harness, "allocate") == []
    launches = [name for name, _ in events(harness, "launch")]
    assert launches[0] == "skin_mask"
    # The host needs the mask, the number of points, each competition, the statistics and the probes.
    assert len(events(harness, "wait")) == 4 + launches.count("compete")


def test_device_arrays_make_no_trip_through_the_host(harness):
    engine, frame = Engine(CUDA), Frame(harness.asarray(COLOR), harness.asarray(DEPTH), CAMERA)
    harness.log.clear()
    engine.process(frame)
    assert [size for size, _ in events(harness, "upload") + events(harness, "download") if size > 30_000] == [320 * 240]


@pytest.mark.usefixtures("networks")
def test_people_add_the_colour_picture_and_thumbnails_to_a_steady_frame_s_traffic(harness):
    engines, frame = [Engine(Config(100, name)) for name in ("cuda", "cpu")], SyntheticScene().truth(0).frame
    for _ in range(2):
        harness.log.clear()
        result = engines[0].process(Frame(harness.asarray(frame.color), harness.asarray(frame.depth), frame.camera))
        expected = engines[1].process(frame)
    sizes = [size for size, _ in events(harness, "upload") + events(harness, "download")]
    assert [size for size in sizes if size > 160 * 120 * 6 + 512] == [640 * 480 * 3, 640 * 480]
    np.testing.assert_array_equal(result.mask, expected.mask)
    assert result.tracks == expected.tracks


def test_many_pictures_take_as_many_launches_as_one(harness):
    engine, launches = Engine(CUDA), []
    for count in (1, 7):
        harness.log.clear()
        engine.segment(np.stack([COLOR[100:130, 100:130]] * count))
        launches.append(events(harness, "launch"))
    assert launches[0] == launches[1]


@pytest.mark.usefixtures("cupy")
def test_the_gpu_benchmark_runs(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    import gpu

    gpu.main(small=True)
    assert "Engine.process" in capsys.readouterr().out

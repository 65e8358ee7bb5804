"""The trial by which `auto` chooses, on a stand-in GPU that is faster, slower, wrong or broken."""

import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from cv2 import imwrite

from engine import Config, Frame, verdicts
from engine.batch import job, worker
from engine.cli.compiling import warm_up
from engine.diagnostics.checkup import check_up
from engine.sources.cameras.live import LiveCamera
from engine.verdicts import Verdict
from support import BY_COLOR, CAMERA, assert_same_mesh, by_color, disc, painted, posix, run_engine, run_json

pytestmark = posix
STAND_IN = Path(__file__).parents[1] / "cuda_harness/as_cupy/cupy.py"
FASTER, SLOWER = Verdict("card", 10.0, 5.0), Verdict("card", 10.0, 9.0)
SMALL = painted(disc(20, 20, 12, (40, 50)))
SLOW_CPU = """
trial = sys.modules["__main__"]
if hasattr(trial, "_seconds"):
    seconds = trial._seconds
    trial._seconds = lambda engine, frame: seconds(engine, frame) + 10 * (engine.backend == "cpu")
"""
ONLY_IN_THE_TRIAL = "if hasattr(sys.modules['__main__'], 'trial'): "


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty cache, and an nvidia-smi that lists what the file that this gives holds."""
    cards, lister = tmp_path / "cards", tmp_path / "nvidia-smi"
    cards.write_text("GPU-1, stand-in, 580.1")
    lister.write_text(f"#!/bin/sh\ncat '{cards}'\n")
    lister.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    verdicts._cards.cache_clear()
    yield cards
    verdicts._cards.cache_clear()


@pytest.fixture
def with_gpu(machine, tmp_path, host_compiler):
    """Gives the environment of a command whose CuPy is the stand-in, changed by some code."""

    def environment(change=""):
        (tmp_path / "cupy.py").write_text(STAND_IN.read_text().replace("__file__", repr(str(STAND_IN))) + change)
        return {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}

    return environment


@pytest.fixture
def trials(machine, harness, monkeypatch):
    """The workloads that were tried in this process. Each gets `trials.verdict`."""

    class Trials(list):
        verdict = FASTER

    tried = Trials()
    monkeypatch.setattr(sys.modules["cupy"], "__file__", __file__, raising=False)
    monkeypatch.setattr(verdicts, "run_trial", lambda workload: tried.append(workload) or tried.verdict)
    return tried


def backend_for(frame=SMALL, **settings):
    engine = by_color(**{"nodes": 20} | settings)
    engine.process(frame if isinstance(frame, Frame) else Frame(frame))
    return engine.backend


@pytest.mark.parametrize(
    ("change", "chosen", "said"),
    [
        (SLOW_CPU, "cuda", "uses the GPU"),
        ("", "cpu", "ms on the host stand-in. The backend auto uses the CPU"),
        (SLOW_CPU + "gpu.replace('votes >= needed', 'votes > 0')", "cpu", "mask differs"),
        (SLOW_CPU + "gpu.replace('real ? color[channel] : 0', '0')", "cpu", "mesh differs"),
        ("gpu.largest_allocation = 0", "cpu", "out of memory"),
        (f"{ONLY_IN_THE_TRIAL}import ctypes; ctypes.string_at(0)", "cpu", "crashed"),
    ],
    ids=["faster", "slower", "wrong mask", "wrong mesh", "full", "crashing"],
)
def test_a_run_takes_the_gpu_only_if_it_agrees_and_is_faster(with_gpu, tmp_path, change, chosen, said):
    imwrite(str(tmp_path / "disc.png"), painted(disc(32, 24, 15, (48, 64)))[..., ::-1])
    done = run_engine(
        "run", tmp_path / "disc.png", "--out", tmp_path / "out", "--nodes", 20, *BY_COLOR, env=with_gpu(change)
    )
    assert done.returncode == 0, done.stderr
    assert "Trying the GPU" in done.stderr
    assert said in done.stderr
    run = run_json(tmp_path / "out")
    assert (run["backend"], run["gpu_trial"]["backend"], run["frames_empty"]) == (chosen, chosen, 0)


def test_bench_prints_both_times(with_gpu):
    options = "bench", "--size", "64x48", "--frames", 1, "--nodes", 20, *BY_COLOR
    *_, header, row = run_engine(*options, env=with_gpu()).stdout.splitlines()
    cpu, gpu, chosen = row.split()[-3:]
    assert ("CPU ms" in header, 0 < float(cpu) < float(gpu), chosen) == (True, True, "cpu")


def test_doctor_tries_again_whatever_is_kept(trials):
    def on_gpu():
        return next(found[1:] for found in check_up() if found[0] == "gpu")

    assert on_gpu() == (True, "A frame takes 10.0 ms on the CPU and 5.0 ms on the card. The backend auto uses the GPU.")
    trials.verdict = Verdict(failure="It is full.")
    assert on_gpu() == (False, "It is full. The backend auto uses the CPU.")


def test_a_trial_that_hangs_is_ended(with_gpu, tmp_path, monkeypatch):
    with_gpu("import time; time.sleep(60)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(verdicts, "PATIENCE", 1)
    verdict = verdicts.run_trial(verdicts.Workload.of(Config(), by_color().model, (64, 48), has_depth=False))
    assert (verdict.backend, "did not end" in verdict.failure) == ("cpu", True)


def test_a_verdict_is_kept_for_its_card_driver_and_kind_of_work(trials, machine, caplog):
    with caplog.at_level(logging.WARNING):
        assert [backend_for(), backend_for(), backend_for(SMALL[:38], nodes=19, seed=3)] == ["cuda"] * 3
    assert (len(trials), caplog.text.count("Trying the GPU")) == (1, 1)
    trials.verdict = SLOWER
    depth = np.ones(SMALL.shape[:2])
    others = [
        backend_for(SMALL[:20]),
        backend_for(nodes=80),
        backend_for(mesh=False),
        backend_for(Frame(SMALL, depth, CAMERA)),
    ]
    machine.write_text("GPU-1, stand-in, 590.2")
    verdicts._cards.cache_clear()
    assert [*others, backend_for()] == ["cpu"] * 5
    assert len(trials) == 6


def test_a_failure_is_forgotten_after_a_day_and_a_damaged_verdict_at_once(trials, tmp_path):
    trials.verdict = Verdict(failure="It is full.")
    assert backend_for() == "cpu"
    trials.verdict, (kept,) = FASTER, tmp_path.glob("cache/**/*.json")
    assert backend_for() == "cpu"
    os.utime(kept, (0, time.time() - 25 * 3600))
    assert backend_for() == "cuda"
    for damaged in ("", "[]", json.dumps({"cpu_ms": "x", "gpu_ms": 1})):
        kept.write_text(damaged)
        assert backend_for() == "cuda"
    assert len(trials) == 5


def test_a_take_s_frames_stay_on_one_backend_and_give_the_cpu_s_meshes(trials):
    engine, reference = by_color(nodes=20), by_color(nodes=20, backend="cpu")
    for picture in (SMALL, SMALL[:20], SMALL.repeat(2, 0)):
        assert_same_mesh(engine.process(Frame(picture)).mesh, reference.process(Frame(picture)).mesh)
        trials.verdict = SLOWER
        assert (engine.backend, engine.gpu_trial["gpu_ms"], len(trials)) == ("cuda", 5, 1)
    engine.reset()
    engine.process(Frame(SMALL[:20]))
    assert engine.backend == "cpu"


@pytest.mark.parametrize("fault", [{"devices": 0}, {"largest_allocation": 10_000}])
def test_a_gpu_that_has_won_but_now_fails_leaves_the_take_to_the_cpu(trials, harness, caplog, fault):
    vars(harness).update(fault)
    engine = by_color(nodes=20)
    assert len(engine.process(Frame(SMALL)).mesh.faces) > 10
    assert engine.backend == engine.gpu_trial["backend"] == "cpu"
    assert engine.gpu_trial["failure"] in caplog.text


def test_a_segmenter_that_cannot_be_pickled_becomes_a_given_mask(trials):
    backend_for(segmenter=lambda frame: frame.color[..., 0] > 200)
    assert (trials[0].has_mask, trials[0].config.segmenter) == (True, None)


def test_warming_up_tries_nothing_unless_it_is_shown_a_frame(trials):
    engine = by_color(nodes=20)
    engine.warm_up()
    assert (trials, engine.gpu_trial) == ([], None)
    engine.warm_up(Frame(SMALL))
    assert ([workload.size for workload in trials], engine.backend) == ([(50, 40)], "cuda")


def test_a_camera_s_take_begins_after_the_trial(trials, monkeypatch):
    class Camera(LiveCamera):
        def _poll(self):
            time.sleep(0.005)
            self._arrived(lambda time: Frame(SMALL, time=time))
            return True

    monkeypatch.setattr(verdicts, "run_trial", lambda _: time.sleep(0.2) or FASTER)
    with Camera("camera") as camera:
        warm_up(engine := by_color(nodes=20), camera=camera)
        assert (next(iter(camera)).time, camera.dropped, engine.backend) == (0, 0, "cuda")


@pytest.mark.parametrize(("name", "contexts"), [("auto", set()), ("cuda", {1})])
def test_a_batch_opens_no_gpu_but_the_one_that_it_uses(trials, harness, monkeypatch, tmp_path, name, contexts):
    imwrite(str(tmp_path / "disc.png"), SMALL[..., ::-1])
    harness.devices, harness.full = 2, {0, 1} - contexts
    monkeypatch.setattr(worker, "rank", 3)
    config = Config(20, name, adapt=False, tracks=False)
    outcome = job.run_job(job.Job(tmp_path / "disc.png", tmp_path / "out", config))
    assert (outcome.status, harness.contexts, trials) == ("done", contexts, [])
    assert run_json(tmp_path / "out")["backend"] == ("cuda" if contexts else "cpu")


def test_a_batch_s_worker_whose_gpu_is_full_says_so(harness, tmp_path):
    harness.full = {0}
    assert "out of memory" in job.run_job(job.Job(Path("absent"), tmp_path / "out", Config(backend="cuda"))).error


@pytest.mark.parametrize("lacking", ["cupy", "card"])
def test_without_cupy_or_a_card_nothing_is_loaded_or_kept(with_gpu, machine, tmp_path, lacking):
    env = os.environ | with_gpu("raise SystemExit('CuPy was loaded')")
    if lacking == "card":
        machine.unlink()
    else:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nmkdir '{tmp_path}/cache'\n")
    code = f"""import sys, numpy, engine
if {lacking == "cupy"}: sys.modules["cupy"] = None
made = engine.Engine(engine.Config(adapt=False, tracks=False, mesh=False))
made.process(engine.Frame(numpy.zeros((8, 8, 3), "uint8")))
print(made.backend, made.gpu_trial)"""
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "cpu None\n"
    assert not (tmp_path / "cache").exists()

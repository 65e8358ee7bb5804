import errno
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from plyfile import PlyData

from engine import Config, Engine, OutputError, open_source
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from support import assert_refused, contents, run_engine, run_json, write_recording


@pytest.fixture
def take(tmp_path):
    return write_recording(tmp_path / "take")


def test_demo_writes_results_and_a_summary(tmp_path):
    done = run_engine("demo", "--frames", 3, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "3 frames" in done.stdout
    frames = [f"{kind}/00000{n}.{suffix}" for kind, suffix in (("masks", "png"), ("meshes", "ply")) for n in range(3)]
    assert sorted(contents(tmp_path)) == [*frames, "preview.png", "run.json", "tracks.csv"]
    assert all(panel.std() > 20 for panel in np.hsplit(cv2.imread(str(tmp_path / "preview.png")), 3))


def test_run_writes_what_the_library_gives(take, tmp_path):
    out = tmp_path / "résultats 1"
    assert (
        run_engine("run", take, "--out", out, "--nodes", 200, "--seed", 4, "--frames", 2, "--no-adapt").returncode == 0
    )
    engine = Engine(Config(nodes=200, seed=4, adapt=False))
    _, result, _ = (engine.process(frame) for frame in open_source(take))
    ply = PlyData.read(out / "meshes/000001.ply")
    for names, values in (("x y z", "vertices"), ("nx ny nz", "normals"), ("red green blue", "colors")):
        np.testing.assert_array_equal(
            np.stack([ply["vertex"][n] for n in names.split()], 1), getattr(result.mesh, values)
        )
    np.testing.assert_array_equal(ply["vertex"]["id"], result.mesh.ids)
    np.testing.assert_array_equal(np.stack(ply["face"]["vertex_indices"]), result.mesh.faces)
    mask = cv2.imdecode(np.fromfile(out / "masks/000001.png", np.uint8), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(mask, result.mask * 255)
    run = run_json(out)
    assert (run["ended"], run["frames"], run["backend"], run["settings"]["nodes"]) == (
        "completed",
        2,
        engine.backend,
        200,
    )
    assert len(run["frame_times"]) == 2
    assert set(run["stage_ms"]) == {"read", "people", "mask", "mesh", "tracks", "write"}


def test_a_run_with_no_skin_writes_empty_meshes(tmp_path):
    take = write_recording(tmp_path / "take", 1, color=np.zeros((240, 320, 3), np.uint8))
    assert "1 with no skin" in run_engine("run", take, "--out", tmp_path / "out").stdout
    assert PlyData.read(tmp_path / "out/meshes/000000.ply")["vertex"].count == 0


def test_earlier_results_need_overwrite_which_spares_other_files(take, tmp_path):
    out = tmp_path / "out"
    run_engine("run", take, "--out", out)
    for name in ("notes.txt", "meshes/edited.ply"):
        (out / name).write_text("mine")
    before = contents(out)
    assert_refused(run_engine("run", take, "--out", out), "--overwrite")
    (take / "color/0.png").rename(tmp_path / "picture.png")
    (take / "color/0.png").write_text("not a picture")
    assert_refused(run_engine("run", take, "--out", out, "--overwrite"), "0.png")
    assert contents(out) == before
    assert run_engine("run", tmp_path / "picture.png", "--out", out, "--overwrite").returncode == 0
    assert sorted(path.name for path in (out / "meshes").iterdir()) == ["000000.ply", "edited.ply"]
    assert (out / "notes.txt").read_text() == "mine"


def test_overwrite_never_takes_masks_that_are_not_ours(take):
    (take / "masks").mkdir()
    (take / "masks/000000.png").write_text("labels")
    assert_refused(run_engine("run", take, "--out", take, "--overwrite"), "not from a run of ours")
    assert (take / "masks/000000.png").read_text() == "labels"


def test_a_bad_frame_keeps_those_before_it(take, tmp_path):
    (take / "depth/2.png").write_bytes((take / "depth/2.png").read_bytes()[:200])
    assert_refused(run_engine("run", take, "--out", tmp_path / "out", fresh=True), "2.png")  # OpenCV is silenced
    run = run_json(tmp_path / "out")
    assert (run["ended"], run["frames"]) == ("failed", 2)
    assert "2.png" in run["error"]
    assert (tmp_path / "out/preview.png").exists()


def test_a_full_disk_keeps_the_finished_frames_and_is_recorded(take, tmp_path, monkeypatch):
    out, plain_open, refused = tmp_path / "out", Path.open, []

    def open_until_full(path, mode="r", *arguments, **options):
        if "w" in mode and (refused or (out / "meshes/000001.ply").exists()):
            refused.append(path)
            plain_open(path, mode).close()
            raise OSError(errno.ENOSPC, "No space left on device")
        return plain_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_until_full)
    engine, source = Engine(), open_source(take)
    with closing(RunLog(engine, source)) as log, pytest.raises(OutputError, match=r"000001\.png: No space"):
        run_source(engine, source, log, RunFolder(out, overwrite=False))
    assert sorted(contents(out)) == ["masks/000000.png", "meshes/000000.ply", "run.json", "tracks.csv"]
    assert (run_json(out)["ended"], run_json(out)["frames"]) == ("failed", 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give one source"),
        (["take", "--device", "kinect"], "Give one source"),
        (["absent"], "absent"),
        (["--device", "toaster"], "toaster"),
        (["take", "--model", "absent.json"], "absent.json"),
        (["take", "--calibration", "take/color/0.png"], "not a calibration"),
        (["take", "--out", "take/intrinsic.json"], "is a file"),
        (["take", "--far", "0"], "near < far"),
    ],
)
def test_a_mistake_gives_one_message(take, arguments, cause):
    assert_refused(run_engine("run", *arguments, cwd=take.parent), cause)

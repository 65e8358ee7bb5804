"""What each release wrote still opens, whole. Files in stored/ never change; a new format adds a folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from drawn_hands import FINGERS, draw
from engine import Camera, Engine, GrowingNeuralGas, SignBook, SkinModel, SyntheticScene, open_source
from engine.output.report_folder import ReportFolder
from engine.output.stored_run import StoredRun
from support import BLUE, SKIN, assert_sound, contents, run_engine


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored/1", tmp_path / "stored", copy_function=shutil.copyfile)


def test_a_skin_model_keeps_its_parameters(stored):
    model = SkinModel.load(stored / "skin_model.json")
    assert (model.probability_of(np.array([SKIN, BLUE], np.uint8)) > 0.5).tolist() == [True, False]
    model.save(stored / "again.json")
    before, after = (
        json.loads((stored / name).read_text())["parameters"] for name in ("skin_model.json", "again.json")
    )
    for name, values in before.items():
        np.testing.assert_allclose(after[name], values)


def test_a_recording_gives_its_frames(stored):
    frames = list(open_source(stored / "recording"))
    assert [frame.time for frame in frames] == pytest.approx([0, 1 / 30, 2 / 30])
    assert frames[0].camera == Camera(262.5, 262.5, 159.5, 119.5)
    assert (frames[2].color.sum(), frames[2].depth.sum(dtype=float)) == pytest.approx((31713651, 124703.643), abs=0.01)


def test_a_run_gives_its_meshes_masks_and_times(stored):
    run = StoredRun(stored / "run")
    assert [run.time(number) for number in run.numbers] == pytest.approx(np.arange(12) / 30)
    for number, entry in enumerate(run.fields["frame_times"]):
        assert_sound(mesh := run.mesh(number))
        assert (len(mesh.vertices), run.mask(number).shape) == (entry["vertices"], (240, 320))


def test_a_run_s_tracks_give_the_measures_of_its_motion_summary(stored):
    path = stored / "run/report/summary.json"
    before = json.loads(path.read_text())
    assert run_engine("report", stored / "run", "--overwrite").returncode == 0
    for old, new in zip(before["hands"], json.loads(path.read_text())["hands"], strict=True):
        assert {name: new[name] for name in old} == pytest.approx(old, rel=1e-5)


def test_reports_are_still_known_as_the_engine_s(stored):
    with ReportFolder(stored / "scores", True, {}):
        pass
    assert list(contents(stored / "scores")) == ["report.json"]
    Engine().run(SyntheticScene(1), stored / "run", overwrite=True)
    assert not (stored / "run/report").exists()


def test_a_sign_book_knows_its_signs_and_takes_more(stored):
    pictures = [draw(fingers, tilt=10)[0] for fingers in FINGERS[:4]]
    book = SignBook.load(stored / "signs.npz")
    assert [match.label for match in book.match(pictures[:3])] == ["A", "Б", 3]
    assert book.add(pictures[3:], ["new"]).predict(pictures) == ["A", "Б", 3, "new"]


def test_a_gas_has_its_nodes_and_goes_on_learning(stored):
    gas, arrays = GrowingNeuralGas.load(stored / "gas.npz"), dict(np.load(stored / "gas.npz"))
    np.testing.assert_array_equal(gas.edges_, arrays["edges"])
    np.testing.assert_array_equal(gas.predict(arrays["nodes"]), np.arange(len(arrays["nodes"])))
    error = gas.error_
    assert gas.partial_fit(arrays["recent"]).error_ < 1.1 * error

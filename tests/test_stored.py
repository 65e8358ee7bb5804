"""What each release wrote still opens, whole. Files in stored/ never change; a new format adds a folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from drawn_hands import FINGERS, draw
from engine import Camera, Engine, EngineError, GrowingNeuralGas, SignBook, SkinModel, SyntheticScene, open_source
from engine.batch.job import Job
from engine.batch.summary import Summary
from engine.cli.report import report
from engine.output.report_folder import ReportFolder
from engine.output.stored_batch import given_to
from engine.output.stored_run import StoredRun
from support import BLUE, SKIN, assert_sound, by_color, contents, needed, table_in


def copy_of(release, folder):
    return shutil.copytree(Path(__file__).parent / f"stored/{release}", folder, copy_function=shutil.copyfile)


@pytest.fixture
def stored(tmp_path):
    return copy_of(1, tmp_path / "stored")


@pytest.fixture
def second(tmp_path):
    """What release 0.2.0 added. Git keeps no empty folder, so the batch gets its locks back here."""
    (copy_of(2, tmp_path / "second") / "batch/.locks").mkdir()
    return tmp_path / "second"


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


@pytest.mark.parametrize("release", [1, 2])
def test_a_run_s_tracks_give_the_measures_of_its_motion_summary(tmp_path, release):
    path = copy_of(release, tmp_path / "stored") / "run/report/summary.json"
    before = json.loads(path.read_text())
    report(tmp_path / "stored/run", overwrite=True)
    for old, new in zip(before["hands"], json.loads(path.read_text())["hands"], strict=True):
        for name, value in old.items():
            assert new[name] == (pytest.approx(value, rel=1e-5) if isinstance(value, float) else value), name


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


def test_a_run_with_joints_gives_them_in_both_its_files(second):
    run = StoredRun(second / "run")
    pose = needed("pose_format", "dev").Pose.read((second / "run/joints.pose").read_bytes())
    assert pose.body.data.shape[0] == len(run.numbers) == 3
    for number, tracks in zip(run.numbers, run.tracks(), strict=False):
        assert_sound(run.mesh(number))
        assert sorted(track.label for track in tracks) == ["face", "left_hand", "right_hand"]
        assert [track.joints_px.shape for track in tracks if track.label != "face"] == [(21, 2)] * 2


def test_the_second_release_s_run_and_report_are_replaced_unless_they_were_edited(second):
    tiers = second / "run/report/movements.eaf"
    whole = tiers.read_bytes()
    tiers.write_bytes(whole.replace(b">movement<", b">HELLO<"))
    with pytest.raises(EngineError, match=r"movements\.eaf has been edited"):
        by_color().run(SyntheticScene(1), second / "run", overwrite=True)
    tiers.write_bytes(whole)
    by_color().run(SyntheticScene(1), second / "run", overwrite=True)
    assert set(contents(second / "run")) == {"run.json", "preview.png", "masks/000000.png", "meshes/000000.ply"}


def test_a_batch_without_a_manifest_is_reported_whole_and_goes_on(second):
    (second / "run").rename(second / "batch/recording")
    report(batch := second / "batch")
    rows = table_in(batch / "report/summary.csv")
    assert [(row["name"], row["status"]) for row in rows] == [
        ("absent.mp4", "failed"),
        *[("recording", "completed")] * 2,
    ]
    Summary(batch, [Job(Path("new.mp4"), batch / "new", by_color().config)]).write()
    assert [row["name"] for row in table_in(batch / "summary.csv")] == ["new"]


def test_its_summary_is_read_after_a_spreadsheet_has_saved_it(second):
    clean, table = given_to(second / "batch"), second / "batch/summary.csv"
    table.write_text(table.read_text().replace(",", ";").replace("name;", "Name ;") + "Total;;;3\n  \n", "utf-8-sig")
    assert given_to(second / "batch") == clean
    assert [recording.status for recording in clean] == ["done", "failed"]


@pytest.mark.usefixtures("networks")
def test_a_sign_book_with_joints_knows_its_signs_and_saves_them_unchanged(second):
    book = SignBook.load(second / "signs.npz")
    pictures = [draw(FINGERS[1], tilt=10)[0], *(SyntheticScene().truth(3, curl=curl).frame.color for curl in (0, 1.1))]
    assert book.predict(pictures) == ["Б", "open", "fist"]
    book.save(second / "again.npz")
    with np.load(second / "signs.npz") as before, np.load(second / "again.npz") as after:
        assert np.isfinite(before["joints"][-2:]).all()
        for name, values in before.items():
            np.testing.assert_array_equal(after[name], values)

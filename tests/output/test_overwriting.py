"""Nothing of the user's is lost to a second command, and nothing stale stays."""

import os
import shutil
import sys

import pytest

from drawn_hands import FINGERS, draw
from engine import Engine, EngineError, SignBook, SyntheticScene, open_source
from engine.cli.signs import enroll
from engine.output.recorder import Recorder
from engine.output.stored_run import StoredRun
from engine.signs.pictures import labelled_pictures
from support import assert_refused, contents, disc, painted, run_engine, run_json, write_image, write_recording


def scene(frames=2):
    return SyntheticScene(frames, size=(320, 240))


def record(source, out):
    Recorder(out, True).record(source, None, lambda: False)
    return out


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    assert run_engine("demo", "--frames", 6, "--out", run, "--overlay").returncode == 0
    for options in ([], ["--out", run / "slow", "--hold-speed", 1]):
        assert run_engine("report", run, *options).returncode == 0
    return run


@pytest.fixture
def run(reported, tmp_path):
    return shutil.copytree(reported, tmp_path / "run")


@pytest.mark.parametrize("name", ["overlay.mp4", "preview.png", "meshes/000001.ply"])
def test_a_run_never_replaces_its_own_source(run, name):
    before = contents(run)
    with open_source(run / "masks/.." / name) as source, pytest.raises(EngineError, match="the source itself"):
        Engine().run(source, run, overwrite=True)
    assert contents(run) == before


def test_a_recording_never_replaces_or_joins_its_own_source(tmp_path):
    take, theirs = record(scene(), tmp_path / "take"), write_recording(tmp_path / "theirs")
    (theirs / "intrinsic.json").unlink()
    (tmp_path / "rgb.txt").write_text("0 take/color/000001.png\n")
    before = contents(tmp_path)
    for source, out in (
        (open_source(take / "color"), take),
        (open_source(tmp_path), take),
        (open_source(theirs, calibration=take / "intrinsic.json", depth_scale=1000), take),
        (open_source(theirs / "color"), theirs),
    ):
        with pytest.raises(EngineError, match="Choose another --out"):
            record(source, out)
    assert contents(tmp_path) == before


def test_training_never_replaces_its_own_table(tmp_path):
    (table := tmp_path / "pixels.csv").write_text("r,g,b,skin\n205,150,120,1\n")
    assert_refused(run_engine("train", "--table", table, "--out", table, "--overwrite"), "the source itself")


def test_results_beside_pictures_are_not_read_as_pictures(tmp_path):
    write_image(tmp_path / "A/1.png", painted(disc(100, 120, 50)))
    for out in (tmp_path / "A", tmp_path / "A", tmp_path / "results"):
        assert Engine().run(open_source(tmp_path / "A"), out, overwrite=True)["frames"] == 1
    assert labelled_pictures(tmp_path) == {"A": [tmp_path / "A/1.png"]}


def test_reports_go_with_their_run_but_what_the_user_put_there_stays(run):
    (run / "report/notes.txt").write_text("mine")
    Engine().run(scene(1), run, overwrite=True)
    assert [name for name in contents(run) if name.startswith(("report", "slow"))] == ["report/notes.txt"]


def test_an_annotated_report_stops_the_overwrite(run):
    with (run / "report/movements.eaf").open("a") as file:
        file.write("<!-- glosses -->")
    before = contents(run)
    assert_refused(run_engine("demo", "--out", run, "--overwrite"), "movements.eaf has been edited")
    assert contents(run) == before


def test_runs_inside_a_recording_go_with_it_and_others_stop_showing_its_pictures(tmp_path):
    take = record(scene(), tmp_path / "take")
    for out in (take / "results", tmp_path / "results"):
        Engine().run(open_source(take), out)
    Engine().run(scene(), take / "unrelated")
    assert next(StoredRun(tmp_path / "results").pictures()) is not None
    os.utime(tmp_path / "results/run.json", (1e9, 1e9))
    record(scene(), take)
    assert sorted(path.name for path in take.glob("*/") if path.is_dir()) == ["color", "depth", "unrelated"]
    assert next(StoredRun(tmp_path / "results").pictures()) is None


def test_other_commands_are_refused_while_a_run_writes(run):
    def frames():
        yield from scene(8)
        assert_refused(run_engine("demo", "--out", run, "--overwrite"), "Another command")
        assert_refused(run_engine("report", run), "Another command")

    assert Engine().run(frames(), run, overwrite=True, lookahead=0)["frames"] == run_json(run)["frames"] == 8


def test_a_run_that_starts_first_does_not_replace_one_that_ends_first(tmp_path):
    def frames():
        Engine().run(scene(2), tmp_path)
        yield from scene(1)

    with pytest.raises(EngineError, match="earlier results"):
        Engine().run(frames(), tmp_path)
    assert run_json(tmp_path)["frames"] == 2


def test_a_sign_that_is_enrolled_meanwhile_is_kept(tmp_path, monkeypatch):
    book, module = tmp_path / "signs.npz", sys.modules["engine.cli.signs.enroll"]
    find_hands = module._hands_in

    def slowly(*arguments):
        SignBook().add([draw(FINGERS[0])[0]], ["A"]).save(book)
        return find_hands(*arguments)

    write_image(tmp_path / "b.png", draw(FINGERS[1])[0])
    monkeypatch.setattr(module, "_hands_in", slowly)
    enroll(tmp_path / "b.png", book=book, label=["B"])
    assert SignBook.load(book).labels == ["A", "B"]

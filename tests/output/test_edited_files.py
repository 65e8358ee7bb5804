"""No command replaces or removes a file that its user has changed, and what rests on replaced results goes too."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from pympi import Elan

from engine import Config, EngineError, SkinModel, open_source
from engine.batch.job import Job, run_job
from engine.batch.summary import Summary
from engine.cli.report import report
from engine.cli.train import train
from engine.output.recorder import Recorder
from known_paths import CORNERS, FACE, table_of, visiting
from support import by_color, contents, run_json, write_recording

NO_NETWORKS = Config(adapt=False, tracks=False, nodes=30)


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("take"), 3)


def run(source, out, overwrite=True):
    by_color(nodes=30).run(open_source(source), out, overwrite=overwrite)
    return out


def record(source, out, overwrite=True):
    Recorder(out, overwrite).record(open_source(source, fps=30), None, lambda: False)
    return out


def add_tracks(folder):
    """A run by colour has none, and a corpus report is quick since it draws nothing."""
    (folder / "tracks.csv").write_text(table_of(FACE + visiting(CORNERS[:2])))


def edit(file):
    """Its size and its time stay as they were."""
    facts, content = file.stat(), file.read_bytes()
    at = content.rindex(b"1") if b"1" in content else 0
    file.write_bytes(content[:at] + b"2" + content[at + 1 :])
    os.utime(file, ns=(facts.st_atime_ns, facts.st_mtime_ns))


def assert_kept(folder, command, edited):
    before = contents(folder)
    with pytest.raises(EngineError, match="been edited") as refusal:
        command()
    assert str(refusal.value).startswith(str(edited))
    assert "--overwrite" not in str(refusal.value)
    assert contents(folder) == before


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    ("write", "name"),
    [
        (run, "masks/000001.png"),
        (run, "meshes/000002.ply"),
        (run, "preview.png"),
        (record, "color/000000.png"),
        (record, "rgb.txt"),
        (record, "intrinsic.json"),
    ],
)
def test_an_edited_file_stops_its_command_until_it_is_moved(take, tmp_path, write, name, overwrite):
    out = write(take, tmp_path / "out")
    edit(out / name)
    assert_kept(out, lambda: write(take, out, overwrite), out / name)
    (out / name).rename(tmp_path / "mine")
    assert (write(take, out) / name).read_bytes() != (tmp_path / "mine").read_bytes()


@pytest.mark.parametrize(("write", "name"), [(run, "run.json"), (record, "recording.json")])
def test_so_does_a_note_in_a_manifest(take, tmp_path, write, name):
    manifest = write(take, tmp_path) / name
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"signer": "A"}))
    assert_kept(tmp_path, lambda: write(take, tmp_path), manifest)


def test_a_copy_with_new_times_is_no_edit_and_the_user_s_own_files_stay(take, tmp_path):
    out = shutil.copytree(run(take, tmp_path / "a"), tmp_path / "b", copy_function=shutil.copyfile)
    os.utime(out / "run.json", (1e9, 1e9))
    for name in ("notes.txt", "masks/mine.png"):
        (out / name).write_text("mine")
    assert contents(run(take, out)).keys() - contents(tmp_path / "a").keys() == {"notes.txt", "masks/mine.png"}


def test_a_file_with_one_of_our_names_that_we_did_not_write_is_in_the_way(take, tmp_path):
    (run(take, tmp_path) / "masks/000007.png").write_text("mine")
    with pytest.raises(EngineError, match=r"000007\.png is in the way"):
        run(take, tmp_path)


@pytest.mark.parametrize("ended", ["completed", "running"], ids=["an earlier release's", "killed"])
def test_without_hashes_an_edit_shows_by_its_time(take, tmp_path, ended):
    fields = {name: value for name, value in run_json(run(take, tmp_path)).items() if name not in ("sha256", "seal")}
    (tmp_path / "run.json").write_text(json.dumps(fields | {"ended": ended}))
    if ended == "running":
        os.utime(tmp_path / "run.json", (1e9, 1e9))  # it was written before the first frame
    mask, now = tmp_path / "masks/000001.png", time.time()
    os.utime(mask, (now + 60, now + 60))
    assert_kept(tmp_path, lambda: run(take, tmp_path), mask)
    os.utime(mask, (now, now))
    assert "sha256" in run_json(run(take, tmp_path))


@pytest.fixture
def batch(take, tmp_path):
    """Two runs, their summary, and a report of both."""
    jobs = [Job(take, tmp_path / "batch" / name, NO_NETWORKS) for name in "ab"]
    summary = Summary(tmp_path / "batch", jobs)
    for job in jobs:
        summary.add(job, run_job(job))
        add_tracks(job.folder)
    summary.write()
    report(tmp_path / "batch")
    for job in jobs:
        (job.folder / "tracks.csv").unlink()
    return tmp_path / "batch"


def test_a_tier_that_was_added_in_elan_is_never_lost(take, batch):
    document = Elan.Eaf(tiers := str(batch / "report/a/movements.eaf"))
    document.add_tier("glosses")
    document.to_file(tiers)
    for command in (
        lambda: report(batch),
        lambda: report(batch, overwrite=True),
        lambda: run(take, batch / "b"),
    ):
        assert_kept(batch, command, tiers)
    for overwrite in (False, True):
        job = Job(
            take, batch / "a", Config(adapt=False, tracks=False), overwrite=overwrite, reports=(batch / "report",)
        )
        assert run_job(job).error.startswith(f"{tiers} has been edited")
    assert "glosses" in Elan.Eaf(tiers).get_tier_names()


def test_elan_s_layout_is_no_edit_and_a_corpus_s_tables_go_with_any_of_its_runs(take, batch):
    (batch / "report/a/movements.pfsx").write_text("<preferences/>")
    untouched = contents(batch / "b")
    run(take, batch / "a")
    assert not (batch / "report").exists()
    assert not (batch / "summary.csv").exists()
    assert contents(batch / "b") == untouched


def test_a_column_that_was_added_to_a_batch_s_summary_stops_the_next_batch(batch):
    table = batch / "summary.csv"
    table.write_text(table.read_text().replace("\n", ",signer\n"))
    assert_kept(batch, lambda: Summary(batch, [Job(Path("c"), batch / "c", NO_NETWORKS)]), table)


def test_what_rests_on_a_recording_goes_with_it_at_any_depth_unless_it_was_edited(take, tmp_path):
    recording = record(take, tmp_path / "recording")
    first = run(recording, recording / "study/day 1/run")
    add_tracks(first)
    report(first.parent)
    (first / "tracks.csv").unlink()
    unrelated = contents(run(take, recording / "study/other"))
    edit(table := first.parent / "report/phases.csv")
    assert_kept(recording, lambda: record(take, recording), table)
    table.unlink()
    record(take, recording)
    assert contents(recording / "study") == {f"other/{name}": content for name, content in unrelated.items()}


def test_training_keeps_a_model_that_was_edited(tmp_path):
    def fit(overwrite=True):
        train(out=model, kind="rule", bounds="10:30,10:30", overwrite=overwrite)

    model = tmp_path / "model.json"
    fit()
    fit()
    model.write_text(model.read_text().replace("30.0", "35.0"))
    assert SkinModel.load(model).kind == "rule"
    assert_kept(tmp_path, fit, model)
    assert_kept(tmp_path, lambda: fit(False), model)

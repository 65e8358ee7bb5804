"""A report leaves out no recording and no warning."""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from engine import Config
from engine.batch.job import Job, Outcome
from engine.batch.summary import Summary
from engine.cli.report import report
from known_paths import CORNERS, FACE, table_of, visiting, write_manifest
from support import run_engine, table_in
from video_fixture import write_video

TABLE = table_of(FACE + visiting(CORNERS[:2]))
WRONG_UNIT = "A face is 40 cm wide, so check --depth-scale"


def write_run(folder, **fields):
    folder.mkdir()
    (folder / "tracks.csv").write_text(TABLE)
    write_manifest(folder, **{"ended": "completed", "source_arguments": {"path": "a.mp4"}} | fields)
    return folder


def test_every_recording_of_a_batch_has_a_row_and_a_status(tmp_path, capsys):
    settings = Job(Path(), Path(), Config()).fingerprint()
    cases = {  # the batch's word, the run's fields, and the report's word
        "whole": ("done", {}, "completed"),
        "ended before the batch was killed": ("unfinished", {"fingerprint": settings}, "completed"),
        "stopped": ("unfinished", {"fingerprint": settings, "ended": "interrupted"}, "interrupted"),
        "killed": ("unfinished", {"fingerprint": settings, "ended": "running"}, "interrupted"),
        "waiting": ("unfinished", None, "not_started"),
        "of other settings": ("unfinished", {"fingerprint": "other"}, "not_started"),
        "unreadable": ("failed", None, "failed"),
        "cut": ("failed", {"ended": "failed", "error": "It is cut short."}, "failed"),
        "not replaced": ("failed", {}, "failed"),
        "deleted": ("done", None, "missing"),
    }
    jobs = [Job(Path(name), tmp_path / name, Config()) for name in cases]
    summary = Summary(tmp_path, jobs)
    for job, (status, fields, _) in zip(jobs, cases.values(), strict=True):
        summary.add(job, Outcome(status, error="It is cut short." * (status == "failed")))
        if fields is not None:
            write_run(job.folder, **fields)
    summary.write()
    write_run(tmp_path / "of an earlier batch")
    report(tmp_path)
    rows = {row["name"]: row for row in table_in(tmp_path / "report/summary.csv")}
    assert rows.pop("of an earlier batch")["status"] == "completed"
    for name, (status, fields, expected) in cases.items():
        row = rows[name]
        assert (row["status"], bool(row["path_length"])) == (expected, fields is not None), name
        assert bool(row["warnings"]) == (expected != "completed"), name
        assert ("It is cut short" in row["warnings"]) == (status == "failed"), name
    said = capsys.readouterr().out
    assert "11 recordings (3 failed, 3 completed, 2 interrupted, 2 not started, 1 missing)" in said


def test_a_run_s_warning_reaches_every_table_of_its_figures(tmp_path, capsys):
    run = write_run(tmp_path / "a", warnings=[f"{WRONG_UNIT}."])
    summary = Summary(tmp_path, [job := Job(Path("a.mp4"), run, Config())])
    summary.add(job, Outcome("done", warnings=(WRONG_UNIT,)))
    summary.write()
    report(run)
    assert WRONG_UNIT in capsys.readouterr().err
    report(tmp_path)
    tables = [*tmp_path.rglob("summary.csv"), *tmp_path.rglob("phases.csv")]
    assert len(tables) == 5
    assert {row["warnings"] for table in tables for row in table_in(table)} == {WRONG_UNIT}
    assert json.loads((run / "report/summary.json").read_text())["warnings"] == [WRONG_UNIT]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes in a name")
@pytest.mark.usefixtures("networks")
def test_any_file_name_goes_through_a_batch_into_valid_xml(tmp_path):
    names = ["bell\a\x1b", "two\nlines", os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")]
    for name in names:
        write_video(tmp_path / "a.mp4", [0]).rename(tmp_path / f"{name}.mp4")
    done = run_engine("batch", "*.mp4", "--out", "out", "--workers", 1, "--no-mesh", cwd=tmp_path, errors="replace")
    assert done.returncode == 0, done.stderr
    for name in names:
        (tmp_path / "out" / name / "tracks.csv").write_text(TABLE)
    report(tmp_path / "out")
    report(tmp_path / "out" / names[2])
    assert [row["status"] for row in table_in(tmp_path / "out/report/summary.csv")] == ["completed"] * 4
    assert len({row["name"] for row in table_in(tmp_path / "out/report/summary.csv")}) == 4
    files = [*tmp_path.rglob("*.eaf"), *tmp_path.rglob("*.xml"), *tmp_path.rglob("*.pfsx")]
    assert len([ElementTree.parse(file) for file in files]) == 15

"""Tracks and joints without a skin mask."""

import os
import time

import cv2
import numpy as np
import pytest

from engine import Config, Engine, EngineError, Frame, open_source
from engine.core.ownership import RUN, Results
from engine.output.stored_run import StoredRun
from puppets import placed
from support import assert_refused, run_engine, run_json, table_in
from video_fixture import write_pictures

pytestmark = pytest.mark.usefixtures("remembering_networks")


@pytest.mark.parametrize("has_depth", [False, True])
def test_the_tracks_are_those_that_come_with_a_mask(truth, has_depth):
    frame = truth.frame if has_depth else Frame(truth.frame.color)
    alone, whole = (Engine(Config(joints=True, mask=mask)).process(frame) for mask in (False, True))
    assert placed(alone) == placed(whole) != []
    assert not (alone.mask.any() or len(alone.mesh.vertices) or len(alone.mesh_of(0).vertices))


def test_a_greyscale_video_gives_joints_and_is_otherwise_refused_with_that_remedy(tmp_path, truth):
    grey = cv2.cvtColor(cv2.cvtColor(truth.frame.color, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    video, out = write_pictures(tmp_path / "a.mp4", [grey] * 3), tmp_path / "out"
    assert_refused(run_engine("run", video, "--joints", "--out", out), "a.mp4 is greyscale", "--no-mask")
    with open_source(video) as frames:
        Engine(Config(joints=True, mask=False)).run(frames, out)
    assert {path.name for path in out.glob("[!.]*")} == {
        *("run.json", "tracks.csv", "joints.csv", "faces.csv", "preview.png")
    }
    assert [row["frame"] for row in table_in(out / "faces.csv")] == ["0", "1", "2"]
    run = StoredRun(out)
    assert (run.numbers, run.mask(2).shape, run_json(out)["frames_empty"]) == ([0, 1, 2], (480, 640), 0)
    np.testing.assert_array_equal(next(run.pictures()).shape, grey.shape)


def test_the_rows_of_a_run_that_is_killed_do_not_pass_for_edits(tmp_path, truth):
    def frames():
        yield Frame(truth.frame.color)
        os.utime(tmp_path / "run.json", (0, time.time() - 60))
        yield Frame(truth.frame.color)
        changed.append(Results.at(tmp_path, RUN).changed())

    changed = []
    Engine(Config(mask=False, threads=1)).run(frames(), tmp_path, lookahead=0)
    assert changed == [[]]


def test_without_tracks_as_well_nothing_would_be_left():
    with pytest.raises(EngineError, match="nothing left"):
        Config(mask=False, tracks=False)

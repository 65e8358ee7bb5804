"""The files that a run writes beside its meshes and masks."""

import numpy as np
import pytest

from engine import open_source
from support import assert_refused, cut_short, disc, run_engine, write_recording
from video_fixture import PICTURE, write_video

KINDS = ["ply", "obj", "glb"]


def test_an_export_needs_a_known_format_and_a_folder(tmp_path):
    assert_refused(run_engine("demo", "--export", "stl", "--out", tmp_path), "stl")
    assert_refused(run_engine("demo", "--export", "obj"), "--out")


def test_run_exports_beside_its_ply_files_and_overwrite_removes_them(tmp_path):
    command = "run", write_recording(tmp_path / "take", 1), "--out", tmp_path / "out", "--overwrite"
    for options, kinds in ((["--export", "obj", "--export", "GLB"], KINDS), ([], ["ply"])):
        run_engine(*command, *options)
        assert {path.name for path in tmp_path.glob("out/meshes/*")} == {f"000000.{kind}" for kind in kinds}


def test_the_overlay_has_each_frame_at_its_time_with_the_mask_tinted(tmp_path):
    video = write_video(tmp_path / "a.mp4", [0, 1000, 5000, 5500])
    assert run_engine("run", video, "--out", tmp_path / "out", "--overlay", "--nodes", 20, "--no-adapt").returncode == 0
    frames = list(open_source(tmp_path / "out/overlay.mp4"))
    assert [frame.time for frame in frames] == pytest.approx([0, 1 / 30, 5 / 30, 5.5 / 30], abs=1e-4)
    change = frames[-1].color.astype(int) - PICTURE
    assert change[disc(100, 120, 40), 0].mean() < -20
    assert np.abs(change[~disc(100, 120, 60)]).mean() < 4


def test_a_failed_run_keeps_its_overlay(tmp_path):
    cut_short(write_recording(tmp_path / "take") / "depth/2.png")
    assert_refused(run_engine("run", tmp_path / "take", "--out", tmp_path / "out", "--overlay"), "2.png")
    assert len(list(open_source(tmp_path / "out/overlay.mp4"))) == 2

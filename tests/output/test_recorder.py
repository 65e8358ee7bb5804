import errno
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from engine import OutputError, SyntheticScene, open_source
from engine.output.recorder import Recorder
from support import assert_refused, contents, run_engine, write_dump, write_recording


def assert_replays(folder, frames):
    for replayed, frame in zip(open_source(folder), frames, strict=True):
        assert (replayed.time, replayed.camera) == (frame.time, frame.camera)
        np.testing.assert_array_equal(replayed.color, frame.color)
        np.testing.assert_array_equal(replayed.depth, frame.depth)


def test_a_recording_gives_the_same_files_as_its_source(tmp_path):
    dump, take = write_dump(tmp_path / "dump", 3), tmp_path / "take"
    assert "3 frame(s)" in run_engine("record", dump, "--out", take).stdout
    assert cv2.imread(str(take / "depth/000000.png"), cv2.IMREAD_UNCHANGED).dtype == np.uint16
    results = []
    for source in (dump, take):
        run_engine("run", source, "--out", source / "out", "--no-adapt")
        results.append(contents(source / "out") | {"run.json": None})
    assert results[0] == results[1]
    assert "meshes/000002.ply" in results[0]


def test_depth_that_16_bits_cannot_hold_is_kept_exactly(tmp_path):
    Recorder(tmp_path, False).record(SyntheticScene(3, size=(160, 120)), None, lambda: False)
    assert_replays(tmp_path, SyntheticScene(3, size=(160, 120)))


def test_a_real_kinect_s_frames_are_kept_exactly(data, tmp_path):
    Recorder(tmp_path, False).record(open_source(data / "rgbd/kinect_wave"), None, lambda: False)
    assert_replays(tmp_path, open_source(data / "rgbd/kinect_wave"))
    assert len(list(tmp_path.glob("depth/*.png"))) == 20


def test_only_its_own_earlier_recording_is_overwritten(tmp_path):
    take, copy = write_recording(tmp_path / "take"), tmp_path / "copy"
    run_engine("record", take, "--out", copy)
    before = contents(tmp_path)
    assert_refused(run_engine("record", take, "--out", copy), "--overwrite")
    assert_refused(run_engine("record", copy, "--out", take, "--overwrite"), "not from a recording of ours")
    assert_refused(run_engine("record", copy, "--out", copy, "--overwrite"), "the source itself")
    assert contents(tmp_path) == before
    assert run_engine("record", take, "--out", copy, "--overwrite", "--frames", 1).returncode == 0
    assert len(list(open_source(copy))) == 1


def test_a_full_disk_leaves_a_recording_that_opens(tmp_path, monkeypatch):
    plain_open = Path.open

    def open_until_full(path, mode="r", *arguments, **options):
        if mode[0] in "wa" and (tmp_path / "color/000002.png").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return plain_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_until_full)
    with pytest.raises(OutputError, match="No space"):
        Recorder(tmp_path, False).record(SyntheticScene(5, size=(160, 120)), None, lambda: False)
    assert_replays(tmp_path, SyntheticScene(2, size=(160, 120)))
    assert json.loads((tmp_path / "recording.json").read_text())["ended"] == "failed"

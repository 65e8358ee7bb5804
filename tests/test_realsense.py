"""Through the real SDK."""

import shutil
import time

import numpy as np
import pytest

from engine import DeviceError, EngineError, Frame, open_source
from engine.sources.cameras import live
from engine_bindings import realsense
from realsense_fixture import BASELINE, intrinsics, record
from support import CAMERA, assert_only_the_disc_is_skin, assert_refused, cut_short, needed, run_engine


@pytest.fixture(scope="module")
def rs():
    return needed("pyrealsense2", "realsense")


@pytest.fixture(scope="module")
def take(rs, tmp_path_factory):
    return record(rs, tmp_path_factory.mktemp("realsense") / "take.db3", 40)


def assert_paired_and_distinct(frames, recorded):
    """The SDK's recorder can lose the first frames."""
    numbers = [int(frame.color[0, 0, 0]) for frame in frames]
    assert numbers == list(range(recorded))[-len(numbers) :]
    assert len(numbers) >= recorded - 2
    assert [frame.depth[120, 160] for frame in frames] == pytest.approx(1 + np.array(numbers) / 100)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(frames)) / 30, abs=1e-4)


def test_frames_kept_in_a_list_all_arrive_aligned_and_in_metres(take):
    frames = list(open_source(take))
    assert_paired_and_distinct(frames, 40)
    assert frames[0].camera == CAMERA
    assert np.flatnonzero(frames[0].depth[120])[0] == pytest.approx(BASELINE * CAMERA.fx, abs=1)
    assert_only_the_disc_is_skin(Frame(frames[-1].color), u=178)


def test_a_file_without_frame_rate_metadata_has_no_repeated_or_mismatched_pairs(rs, tmp_path):
    with open_source(record(rs, tmp_path / "a.db3", 20, rate_metadata=False)) as source:
        assert_paired_and_distinct(list(source), 20)
    assert source.dropped == 0


def test_a_slow_consumer_gets_every_frame_of_a_bgr_file_in_millimetres(rs, tmp_path):
    with open_source(record(rs, tmp_path / "a.db3", units=0.001, bgr=True)) as source:
        frames = [frame for frame in source if not time.sleep(0.1)]
    assert_paired_and_distinct(frames, 10)
    assert_only_the_disc_is_skin(frames[-1], u=118)


@pytest.mark.parametrize("model", ["brown_conrady", "inverse_brown_conrady", "modified_brown_conrady"])
def test_distortion_is_undone_as_the_sdk_projects_it(rs, tmp_path, model):
    lens = getattr(rs.distortion, model), [0.4, 0.1, 0.001, -0.001, 0]
    *_, frame = open_source(record(rs, tmp_path / "a.db3", 3, distortion=lens))
    left = np.flatnonzero(frame.color[120, :, 0] > 160)[0]
    point = CAMERA.unproject(np.array(left), np.array(120), np.array(1.0))
    assert left > 104 - 50 + 2
    assert rs.rs2_project_point_to_pixel(intrinsics(rs, lens), point.tolist())[0] == pytest.approx(104 - 50, abs=1)


@pytest.mark.usefixtures("rs")
def test_a_real_bag_whose_sensors_have_their_own_clocks(data):
    (frame,) = open_source(data / "rgbd/realsense_d435.bag")
    assert frame.color.shape == (480, 640, 3)
    assert (frame.depth > 0).mean() > 0.5
    assert 0.2 < np.median(frame.depth[frame.depth > 0]) < 5


@pytest.mark.parametrize("damage", [cut_short, lambda path: path.write_bytes(b"")])
def test_a_damaged_file_gives_one_message(take, tmp_path, damage):
    damage(shutil.copy(take, tmp_path / "cut.db3"))
    assert_refused(run_engine("run", tmp_path / "cut.db3"), "cut.db3 is not a whole RealSense recording")


@pytest.mark.usefixtures("rs")
def test_a_missing_camera_is_reported_without_starting_the_sdk_s_pipeline(monkeypatch):
    monkeypatch.setattr(realsense, "Stream", None)
    with pytest.raises(DeviceError, match=r"[nN]o RealSense"):
        open_source(device="realsense:000000000000")


def test_a_live_camera_is_picked_by_index_or_serial_and_its_silence_ends_the_run(rs, take, monkeypatch):
    """The SDK plays a file in real time where it would open the camera."""
    asked = []

    def enable_device(config, serial):
        asked.append(serial)
        config.enable_device_from_file(str(take), False)

    monkeypatch.setattr(realsense, "serials", lambda: ["123456789012", "223456789012"])
    monkeypatch.setattr(rs.config, "enable_device", enable_device)
    monkeypatch.setattr(live, "PATIENCE", 0.7)
    open_source(device="realsense:123456789012").close()
    frames = []
    with open_source(device="realsense:1") as camera, pytest.raises(DeviceError, match="stopped sending"):
        frames.extend(camera)
    assert (asked[0], asked[-1]) == ("123456789012", "223456789012")
    assert frames[-1].depth[120, 160] == pytest.approx(1 + frames[-1].color[0, 0, 0] / 100)
    with pytest.raises(EngineError, match="serials are: 123456789012, 2234"):
        open_source(device="realsense:2")

"""Through the real SDK."""

import platform
import shutil
import subprocess
import sys
import threading
import time
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from engine import DeviceError, EngineError, Frame, open_source
from engine.sources.cameras import live
from engine_bindings import realsense
from realsense_fixture import BASELINE, COLOR, DEPTH, WRAP, in_turn, intrinsics, record
from support import CAMERA, assert_only_the_disc_is_skin, assert_refused, cut_short, needed, run_engine


@pytest.fixture(scope="module")
def rs():
    return needed("pyrealsense2", "realsense")


@pytest.fixture(scope="module")
def take(rs, tmp_path_factory):
    return record(rs, tmp_path_factory.mktemp("realsense") / "take.db3", 40)


def numbers_of(frames):
    """Each frame must have the depth and the time of its colour picture."""
    numbers = np.array([int(frame.color[0, 0, 0]) for frame in frames])
    assert [frame.depth[120, 160] for frame in frames] == pytest.approx(1 + numbers / 100)
    assert [frame.time for frame in frames] == pytest.approx((numbers - numbers[0]) / 30, abs=1e-4)
    return numbers.tolist()


def assert_paired_and_distinct(frames, recorded):
    assert numbers_of(frames) == list(range(recorded))


def play_as_cameras(rs, monkeypatch, path):
    """The SDK plays a file in real time where it would open a camera. Gives the serials that are asked for."""
    asked = []

    def enable_device(config, serial):
        asked.append(serial)
        config.enable_device_from_file(str(path), False)

    monkeypatch.setattr(realsense, "serials", lambda: ["123456789012", "223456789012"])
    monkeypatch.setattr(rs.config, "enable_device", enable_device)
    monkeypatch.setattr(live, "PATIENCE", 0.7)
    return asked


def until_silence(device):
    frames = []
    with open_source(device=device) as camera, pytest.raises(DeviceError, match="stopped sending"):
        frames.extend(camera)
    return frames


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


def test_nothing_is_read_until_both_sensors_have_started(rs, take, monkeypatch):
    """As on a busy machine, where the SDK's reader gets far between the two starts."""
    start, started = rs.sensor.start, []

    def start_slowly(sensor, **target):
        started.append(start(sensor, **target))
        time.sleep(0.2)

    monkeypatch.setattr(rs.sensor, "start", start_slowly)
    assert_paired_and_distinct(list(open_source(take)), 40)
    assert len(started) == 2


@pytest.mark.parametrize("wanted", [0, 1, 37, 40])
def test_a_file_can_be_left_at_any_frame_and_read_again(take, wanted):
    with open_source(take) as source:
        assert len(list(islice(source, wanted))) == wanted
    assert "realsense" not in [thread.name for thread in threading.enumerate()]
    assert_paired_and_distinct(list(source), 40)


@pytest.mark.parametrize("last_step", ["pass", "os.remove(sys.argv[1])"])
def test_a_program_ends_although_its_file_is_still_playing(take, tmp_path, last_step):
    program = f"import engine, os, sys; frames = iter(engine.open_source(sys.argv[1])); next(frames); {last_step}"
    done = subprocess.run([sys.executable, "-c", program, shutil.copy(take, tmp_path)], capture_output=True, timeout=50)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "clocks",
    [(WRAP - 110, WRAP - 110), (WRAP - 102, WRAP - 98), (WRAP - 98, WRAP - 102), (5000, WRAP - 110)],
    ids=["together", "colour first", "depth first", "unrelated"],
)
def test_times_and_pairs_survive_the_clock_s_wrap(rs, tmp_path, clocks):
    with open_source(record(rs, tmp_path / "a.db3", clocks=clocks)) as source:
        assert_paired_and_distinct(list(source), 10)
    assert source.dropped == 0


def test_a_live_camera_s_times_and_pairs_survive_the_clock_s_wrap(rs, tmp_path, monkeypatch):
    play_as_cameras(rs, monkeypatch, record(rs, tmp_path / "a.db3", 40, clocks=(WRAP - 702, WRAP - 698)))
    assert numbers_of(until_silence("realsense"))[-1] > 21


def test_times_go_on_when_the_sdk_changes_or_resets_its_clock():
    clock, profile = realsense._Clock(), SimpleNamespace(fps=lambda: 25)
    stamps = (0, "camera"), (40, "camera"), (1.8e12, "global"), (1.8e12 + 80, "global"), (900, "camera"), (9, "camera")
    pictures = [SimpleNamespace(timestamp=at, frame_timestamp_domain=on, profile=profile) for at, on in stamps]
    assert list(map(clock.seconds, pictures)) == pytest.approx([0, 0.04, 0.08, 0.16, 0.2, 0.24])


def test_colour_that_is_written_late_still_finds_its_depth(rs, tmp_path):
    order = sorted(in_turn(20), key=lambda picture: picture[1] + 5 * (picture[0] == COLOR))
    assert_paired_and_distinct(list(open_source(record(rs, tmp_path / "a.db3", order=order))), 20)


def test_a_lost_picture_costs_only_its_own_frame_and_depth_alone_counts_as_dropped(rs, tmp_path):
    order = [picture for picture in in_turn(10) if picture not in [(DEPTH, 0), (COLOR, 4), (COLOR, 9)]]
    with open_source(record(rs, tmp_path / "a.db3", order=order)) as source:
        assert numbers_of(list(source)) == [1, 2, 3, 5, 6, 7, 8]
    assert source.dropped == 2


def test_a_file_of_depth_alone_is_refused(rs, tmp_path):
    with pytest.raises(EngineError, match=r"is a RealSense recording, but it has no colour.*RGB camera"):
        list(open_source(record(rs, tmp_path / "a.db3", order=in_turn(20)[::2])))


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
    assert_refused(run_engine("run", tmp_path / "cut.db3"), "cut.db3 is not a whole ROS bag or RealSense recording")


@pytest.mark.usefixtures("rs")
def test_a_missing_camera_is_reported_without_starting_the_sdk_s_pipeline(monkeypatch):
    monkeypatch.setattr(realsense, "Stream", None)
    with pytest.raises(DeviceError, match=r"[nN]o RealSense"):
        open_source(device="realsense:000000000000")


def test_a_live_camera_is_picked_by_index_or_serial_and_its_silence_ends_the_run(rs, take, monkeypatch):
    asked = play_as_cameras(rs, monkeypatch, take)
    open_source(device="realsense:123456789012").close()
    assert numbers_of(until_silence("realsense:1"))
    assert (asked[0], asked[-1]) == ("123456789012", "223456789012")
    with pytest.raises(EngineError, match="serials are: 123456789012, 2234"):
        open_source(device="realsense:2")


@pytest.mark.parametrize(
    ("system", "machine", "remedy"),
    [
        ("linux", "x86_64", r"pip install.*libusb"),
        ("win32", "AMD64", r"pip install '.\[realsense]'.$"),
        ("linux", "aarch64", "build librealsense"),
        ("darwin", "arm64", "build librealsense"),
    ],
)
def test_a_missing_sdk_names_pip_only_where_there_is_a_wheel(monkeypatch, system, machine, remedy):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    monkeypatch.setattr(realsense, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(DeviceError, match=remedy):
        open_source(device="realsense")


@pytest.mark.usefixtures("rs")
@pytest.mark.parametrize(("system", "hint"), [("linux", r"L515.*2\.54\.2"), ("darwin", "sudo")])
def test_a_camera_that_the_sdk_cannot_see_is_explained(monkeypatch, system, hint):
    monkeypatch.setattr(realsense, "serials", list)
    monkeypatch.setattr(realsense, "sys", SimpleNamespace(platform=system, version_info=(3, 11)))
    with pytest.raises(DeviceError, match=hint):
        open_source(device="realsense")


@pytest.mark.parametrize("stated", [{}, {"__version__": "2.57.7"}])
def test_an_sdk_that_is_too_old_is_blamed_and_not_the_file(take, monkeypatch, stated):
    monkeypatch.setitem(sys.modules, "pyrealsense2", SimpleNamespace(**stated))
    with pytest.raises(DeviceError, match=r"^pyrealsense2 must be 2\.58 or newer"):
        open_source(take)

"""Against a stand-in for OpenCV's capture; with it, what all live cameras share."""

import json
import threading
import time
from contextlib import closing
from itertools import islice

import cv2
import pytest

from engine import DeviceError, open_source
from engine.output.recorder import Recorder
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from engine.sources.cameras import live, webcam
from support import assert_only_the_disc_is_skin, by_color, disc, painted, run_json


@pytest.fixture
def capture(monkeypatch):
    class Capture:
        frames, waking, reads, released = 5, 0, 0, False

        def __init__(self, index):
            self.index, Capture.reads = index, 0

        def isOpened(self):
            return self.index == 2

        def read(self):
            Capture.reads += 1
            if not self.waking < self.reads <= self.waking + self.frames:
                return False, None
            time.sleep(0.02)
            return True, painted(disc(100, 120, 50))[..., ::-1].copy()

        def release(self):
            Capture.released = True

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(live, "PATIENCE", 1.0)
    return Capture


def test_an_index_or_serial_picks_the_camera_and_its_colours_are_rgb(capture, tmp_path, monkeypatch):
    (tmp_path / "usb-Maker_Cam_A1B2C3-video-index0").symlink_to("../../video2")
    monkeypatch.setattr(webcam, "BY_SERIAL", tmp_path)
    for name in ("webcam:2", "webcam:A1B2C3"):
        with open_source(device=name) as camera:
            assert_only_the_disc_is_skin(next(iter(camera)))
    assert capture.released
    assert "webcam:2" not in [thread.name for thread in threading.enumerate()]
    for name in ("webcam", "webcam:ZZZ"):
        with pytest.raises(DeviceError, match="webcam:1"):
            open_source(device=name)


def test_a_waking_camera_is_waited_for(capture):
    capture.waking = 3
    with open_source(device="webcam:2") as camera:
        assert camera.is_live
        assert_only_the_disc_is_skin(next(iter(camera)))


def test_a_camera_that_never_wakes_is_asked_again_without_spinning(capture):
    capture.frames = 0
    with open_source(device="webcam:2") as camera, pytest.raises(DeviceError, match="stopped sending"):
        next(iter(camera))
    assert 1 < capture.reads < 1000


def test_times_rise_while_the_coarse_clock_stands_still(capture, monkeypatch):
    capture.frames = 10**6
    monkeypatch.setattr(time, "monotonic", lambda: 7.0)
    with open_source(device="webcam:2") as camera:
        first, second = islice(camera, 2)
    assert first.time < second.time


@pytest.mark.usefixtures("capture")
def test_an_unplugged_camera_leaves_its_frames(tmp_path):
    engine = by_color()
    with (
        open_source(device="webcam:2") as camera,
        closing(RunLog(engine, camera)) as log,
        pytest.raises(DeviceError, match="stopped sending"),
    ):
        run_source(engine, camera, log, RunFolder(tmp_path, False))
    run = run_json(tmp_path)
    assert (run["ended"], run["frames"] + run["frames_dropped"]) == ("failed", 5)
    assert len(list(tmp_path.glob("meshes/*"))) == run["frames"] > 0


@pytest.mark.usefixtures("capture")
def test_an_unplugged_camera_leaves_its_recording(tmp_path):
    with open_source(device="webcam:2") as camera, pytest.raises(DeviceError):
        Recorder(tmp_path, False).record(camera, None, lambda: False)
    facts, times = json.loads((tmp_path / "recording.json").read_text()), [f.time for f in open_source(tmp_path)]
    assert (facts["ended"], facts["frames"], len(times) + camera.dropped) == ("failed", len(times), 5)
    assert times[0] == 0 < times[-1]

"""The .pose files: their layout, their clock, and whose hand goes where."""

import tracemalloc

import numpy as np
import pytest

from engine import Config, Engine, EngineError, Frame
from engine.output.even_clock import EvenClock
from engine.output.pose_file import PoseFiles
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from engine.sources.source import OwnFrames
from engine.tracks.track import Track
from support import needed, run_json

LEFT_WRIST = 501


def read_pose(path):
    return needed("pose_format", "dev").Pose.read(path.read_bytes())


def hand(person, place, label="left_hand"):
    joints = {"joints_px": np.full((21, 2), place), "joints_z_px": np.full(21, 16.0)}
    return Track(place, label, "seen", (0, 0), None, person, **joints)


def written(folder, frames, times=None):
    files = PoseFiles(folder, (64, 48))
    for time, tracks in zip(times or [None] * len(frames), frames, strict=True):
        files.add(time, tracks, (64, 48))
    files.close()
    return files


def wrists(path):
    return read_pose(path).body.data[:, :, LEFT_WRIST, 0].tolist()


def test_the_units_and_confidences_are_holistic_s(tmp_path):
    body = {"body_px": np.full((33, 2), 8.0), "body_z_px": np.full(33, -32.0), "body_world": np.full((33, 3), 0.5)}
    face = Track(0, "face", "seen", (0, 0), None, 0, visibility=np.full(33, 0.25), **body)
    assert written(tmp_path, [[face, hand(0, 3)]]).names == ["joints.pose"]
    pose = read_pose(tmp_path / "joints.pose")
    sizes = [(len(part.points), len(part.limbs)) for part in pose.header.components]
    assert sizes == [(33, 35), (468, 2556), (21, 21), (21, 21), (33, 35)]
    points = [0, 33, LEFT_WRIST, 543]
    assert pose.body.data[0, 0, points].tolist() == [[8, 8, -0.5], [None] * 3, [3, 3, 0.25], [32, 24, 0.5]]
    assert pose.body.confidence[0, 0, points].tolist() == [0.25, 0, 1, 0.25]


def test_the_main_person_is_first_and_each_has_a_file_of_their_own(tmp_path):
    files = written(tmp_path, [[hand(0, 1), hand(1, 2)], [hand(1, 2)], [], [hand(None, 3)], []])
    assert wrists(tmp_path / "joints.pose") == [[2, 1], [2, None], [None, None], [3, None], [None, None]]
    assert wrists(tmp_path / "joints_person_0.pose") == [[1], [None], [None], [None], [None]]
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(files.names)
    assert (len(files.names), files.warnings) == (4, [])


@pytest.mark.parametrize(
    ("other", "words"), [(hand(None, 2, "hand"), "unknown side in 1"), (hand(None, 2), "nobody's")]
)
def test_a_hand_that_the_first_person_lacks_is_warned_of(tmp_path, other, words):
    (warning,) = written(tmp_path, [[hand(0, 1)], [hand(0, 1), other]]).warnings
    assert words in warning


def test_after_a_pause_the_frames_are_resampled_and_the_gap_is_empty(tmp_path):
    ticks = [0, 1, 2, 3, 13, 14]
    written(tmp_path, [[hand(0, 1 + tick)] for tick in ticks], [1.8e9 + tick / 25 for tick in ticks])
    assert wrists(tmp_path / "joints.pose") == [[1 + tick if tick in ticks else None] for tick in range(15)]
    assert read_pose(tmp_path / "joints.pose").body.fps == pytest.approx(25, rel=1e-4)


def test_jitter_and_a_dropped_frame_leave_one_frame_for_each_picture():
    times = np.delete(np.arange(200) / 30 + np.random.default_rng(0).uniform(0, 0.01, 200), 90)
    assert EvenClock.of(lambda: times)[1:] == (199, None, True)


def test_rounded_stamps_give_the_true_rate_and_no_holes():
    times = np.round(np.r_[0:900, 1200:1500] / 29.97, 3)
    clock = EvenClock.of(lambda: times)
    shown = list(clock.sampled(zip(times, times, strict=True), None))
    assert (clock.rate, len(shown), shown.count(None)) == (pytest.approx(29.97, abs=0.01), 1500, 300)


@pytest.mark.parametrize("times", [[0, 0.04, 0.08, 1e9], [5, 5.04, 0, 0.04]])
def test_a_clock_that_jumps_keeps_every_picture_and_is_warned_of(tmp_path, times):
    assert "clock jumps" in written(tmp_path, [[hand(0, 1)]] * 4, times).warnings[0]
    assert wrists(tmp_path / "joints.pose") == [[1]] * 4


def test_memory_does_not_grow_with_the_frames(tmp_path):
    tracemalloc.start()
    written(tmp_path, [[hand(0, 1)]] * 600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "joints.pose").stat().st_size / 5


@pytest.mark.usefixtures("networks")
def test_a_picture_that_is_too_wide_is_refused_and_earlier_results_stay(tmp_path):
    engine = Engine(Config(joints=True, mask=False))
    engine.run([Frame(np.zeros((20, 20, 3), np.uint8))], tmp_path)
    source = OwnFrames([Frame(np.zeros((2, 70_000, 3), np.uint8))])
    with pytest.raises(EngineError, match="65535"):
        run_source(engine, source, RunLog(engine, source), RunFolder(tmp_path, True, ["pose"]))
    assert run_json(tmp_path)["picture_size"] == [20, 20]

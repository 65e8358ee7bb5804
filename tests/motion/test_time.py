"""Measures go by time, and warnings say when."""

import numpy as np
import pytest

from engine.motion.report import MotionReport
from known_paths import CORNERS, FACE, hand_of, visiting, write_manifest
from support import table_in

PLACES = FACE + visiting(CORNERS)
TIMES = np.arange(len(PLACES)) / 30


@pytest.mark.parametrize("at", [52, 75], ids=["in a hold", "in a movement"])
def test_a_time_without_frames_is_neither_hold_nor_movement(tmp_path, at):
    clean = hand_of(tmp_path, PLACES)
    hand = hand_of(tmp_path, PLACES, times=TIMES + 10 * (np.arange(len(TIMES)) >= at))
    for name in ("hold_time", "movement_time"):
        assert hand[name] == pytest.approx(clean[name], abs=0.15)
    assert hand["peak_speed"] == pytest.approx(clean["peak_speed"], rel=0.01)
    assert (hand["leaps"], hand["measured_share"]) == (0, pytest.approx(1 / 3))
    assert MotionReport(tmp_path).warnings == [
        f"there are no frames from {TIMES[at - 1]:.2f} s to {TIMES[at] + 10:.2f} s, so nothing is measured there"
    ]
    speeds = [row["speed_m_s"] for row in table_in(tmp_path / "tracks.csv")[1::2]]
    assert [bool(speed) for speed in speeds[at - 2 : at + 2]] == [True, False, False, True]


def test_a_slow_camera_never_pauses(tmp_path):
    hand = hand_of(tmp_path, np.linspace(FACE, np.add(FACE, (1.8, 0, 0)), 10), rate=1)
    assert (hand["measured_share"], hand["mean_speed"]) == pytest.approx((1, 0.2), rel=1e-3)
    assert MotionReport(tmp_path).warnings == []


def test_a_rate_that_changes_does_not_weigh_on_means_and_shares(tmp_path):
    times = np.r_[np.arange(0, 2, 1 / 120), np.arange(2, 4, 1 / 15), np.arange(4, 8, 1 / 15)]
    places = FACE + np.outer(0.3 * np.clip(times - 2, 0, None), (1, 0, 0))
    places[times > 3.99] = np.nan
    hand = hand_of(tmp_path, places, times=times)
    assert [hand[name] for name in ("mean_speed", "measured_share")] == pytest.approx([0.15, 0.5], rel=0.05)
    assert [hand["hold_time"], hand["movement_time"]] == pytest.approx([2, 2], abs=0.15)


@pytest.mark.parametrize(
    ("clock", "hidden", "leap"), [(True, "2.40 s to 3.17 s", "1.67 s"), (False, "frame 72 to frame 95", "frame 50")]
)
def test_a_warning_says_when(tmp_path, clock, hidden, leap):
    places = PLACES.copy()
    places[50:] += (0.2, 0, 0)
    places[72:95] = np.nan
    said = "; ".join(hand_of(tmp_path, places, clock=clock)["warnings"])
    assert f"hidden or without depth from {hidden}," in said
    assert f"leaps 1 time, at {leap}," in said


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"ended": "interrupted", "source_arguments": {"path": "a.mp4"}}, "it was interrupted at 4.97 s"),
        ({"ended": "running"}, "it was interrupted at 4.97 s"),
        ({"ended": "failed", "error": "The disk is full."}, "it failed at 4.97 s (The disk is full)"),
        ({"ended": "interrupted", "source_arguments": None}, None),
    ],
    ids=["Ctrl-C", "killed", "failed", "a camera"],
)
def test_a_run_that_is_not_whole_says_where_it_ends(tmp_path, fields, warning):
    hand_of(tmp_path, PLACES)
    write_manifest(tmp_path, **fields)
    assert MotionReport(tmp_path).warnings == ([f"the run is not whole: {warning}"] if warning else [])

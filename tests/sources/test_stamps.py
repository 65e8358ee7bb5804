"""A source's own time reaches the results and the files, to the nanosecond."""

import pytest

from bag_fixture import EPOCH, BagWriter
from engine import Config, Engine, EngineError, Frame, open_source
from engine.output.recorder import Recorder
from engine.sources.source import OwnFrames
from support import by_color, disc, painted, run_json, table_in, write_recording

PICTURE, STAMP = painted(disc(100, 120, 50)), 1_800_000_000_123_456_789


def stamps_and_times(path):
    with open_source(path) as frames:
        return [(result.stamp_ns, result.time) for result in by_color(mesh=False).results(frames)]


def test_a_bag_keeps_its_headers_stamps(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        for time in (0, 1):
            bag.image("/image", PICTURE, "rgb8", time)
    found = stamps_and_times(tmp_path / "a.bag")
    assert found == [(EPOCH * 10**9, 0), ((EPOCH + 1) * 10**9, 1)]


def test_pictures_that_are_named_by_their_times_have_stamps_and_numbered_ones_none(tmp_path):
    write_recording(tmp_path / "a", 2, ("color/1305031102.17530{}.png", "depth/1305031102.17530{}.png"))
    write_recording(tmp_path / "b", 1)
    (tmp_path / "b/stamps.txt").write_text("somebody else's")
    assert [stamp for stamp, _ in stamps_and_times(tmp_path / "a")] == [1305031102175300000, 1305031102175301000]
    assert stamps_and_times(tmp_path / "b") == [(None, None)]


def test_a_recording_plays_with_the_stamps_that_it_was_given(tmp_path):
    frames = [Frame(PICTURE, time=at / 4, stamp_ns=STAMP + at) for at in range(2)]
    Recorder(tmp_path, False).record(OwnFrames(frames), None, bool)
    assert stamps_and_times(tmp_path) == [(STAMP, 0), (STAMP + 1, 0.25)]


@pytest.mark.usefixtures("networks")
def test_every_table_has_the_stamp_also_of_a_repeated_picture(tmp_path, truth):
    frames = [Frame(truth.frame.color, time=at / 30, stamp_ns=STAMP + at) for at in range(2)]
    Engine(Config(joints=True, mask=False)).run(frames, tmp_path)
    for name in ("tracks", "joints", "faces"):
        assert {int(row["stamp_ns"]) - int(row["frame"]) for row in table_in(tmp_path / f"{name}.csv")} == {STAMP}
    assert run_json(tmp_path)["frame_times"][1]["stamp_ns"] == STAMP + 1


def test_a_stamp_in_seconds_is_refused():
    with pytest.raises(EngineError, match="stamp_ns"):
        Frame(PICTURE, stamp_ns=1.8e9)

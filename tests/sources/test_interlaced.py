"""Video whose frames hold two moments each."""

import cv2
import numpy as np
import pytest

from engine import EngineError, open_source
from engine.sources import video
from support import SKIN, cut_short, disc, painted
from video_fixture import write_interlaced, write_video

FIELDS = [painted(disc(50 + 9 * at, 120, 40)) for at in range(24)]


def wrong_pixels(frame, picture):
    return np.count_nonzero(cv2.absdiff(frame.color, picture).max(axis=2) > 45)


def assert_uncombed(frames, pictures):
    """A comb has some 700 wrong pixels."""
    assert max(wrong_pixels(frame, picture) for frame, picture in zip(frames, pictures, strict=True)) < 150


@pytest.mark.parametrize(("name", "is_top_first"), [("a.mp4", True), ("a.ts", False)])
@pytest.mark.parametrize("count", [2, 12])
def test_each_frame_gives_its_first_field_at_its_own_time(tmp_path, monkeypatch, name, is_top_first, count):
    frames = list(open_source(path := write_interlaced(tmp_path / name, FIELDS[: 2 * count], is_top_first)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(count) / 25)
    assert_uncombed(frames, FIELDS[: 2 * count : 2])
    monkeypatch.setattr(video, "deinterlaced", iter)
    assert min(map(wrong_pixels, open_source(path), FIELDS[::2])) > 500


@pytest.mark.parametrize("tags", [{}, {"colorspace": 1}, {"color_range": 2}], ids=["601", "709", "full range"])
def test_it_keeps_its_turn_and_its_colours(tmp_path, tags):
    frames = list(open_source(write_interlaced(tmp_path / "a.mp4", FIELDS[:6], rotation=90, **tags)))
    assert_uncombed(frames, [np.rot90(picture) for picture in FIELDS[:6:2]])
    assert np.rot90(frames[1].color, -1)[110:130, 60:80].mean(axis=(0, 1)) == pytest.approx(SKIN, abs=2.5)


def test_progressive_parts_of_a_joined_stream_stay_as_they_are(tmp_path):
    plain = write_video(tmp_path / "plain.ts", 1200 * np.arange(4))
    combed = write_interlaced(tmp_path / "combed.ts", FIELDS[:8])
    (tmp_path / "a.ts").write_bytes(plain.read_bytes() + combed.read_bytes() + plain.read_bytes())
    frames, alone = list(open_source(tmp_path / "a.ts")), [frame.color for frame in open_source(plain)]
    assert_uncombed(frames[4:8], FIELDS[:8:2])
    np.testing.assert_array_equal([frame.color for frame in frames[:4] + frames[8:]], alone * 2)
    assert (np.diff([frame.time for frame in frames]) > 0).all()


def test_a_file_that_is_cut_short_keeps_every_frame_before_the_cut(tmp_path, monkeypatch):
    cut_short(path := write_interlaced(tmp_path / "a.mp4", FIELDS * 3, options={"movflags": "faststart"}))

    def times():
        kept = []
        with pytest.raises(EngineError, match="not a whole video"):
            kept.extend(frame.time for frame in open_source(path))
        return kept

    filtered = times()
    monkeypatch.setattr(video, "deinterlaced", iter)
    assert len(filtered) > 3
    assert filtered == times()

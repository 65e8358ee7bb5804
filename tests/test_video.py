from concurrent.futures import Future
from fractions import Fraction
from threading import Event

import av
import numpy as np
import pytest

from engine import EngineError, open_source
from engine.overlap import ahead
from support import assert_only_the_disc_is_skin, assert_refused, cut_short, disc, painted, run_engine, write_recording

PICTURE = painted(disc(100, 120, 50))


def write_video(
    path, ticks, tick=Fraction(1, 30000), rotation=0, codec="libx264", picture=PICTURE, options=None, **tags
):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 30)
        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
        stream.time_base = stream.codec_context.time_base = tick
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        rng = np.random.default_rng(0)
        for pts in ticks:
            frame = av.VideoFrame.from_ndarray(picture + rng.integers(0, 4, picture.shape, np.uint8), "rgb24")
            frame = frame.reformat(
                format="yuv420p", dst_colorspace=tags.get("colorspace"), dst_color_range=tags.get("color_range")
            )
            frame.pts, frame.time_base = int(pts), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize("name", ["vidéo.MP4", "a.mkv", "a.mov", "a.ts"])
@pytest.mark.parametrize(
    "ticks", [1001 * np.arange(12), [3000, 4000, 4500, 9000, 9900, 12000]], ids=["29.97", "variable"]
)
def test_times_are_the_file_s_own(tmp_path, name, ticks):
    with open_source(write_video(tmp_path / name, ticks)) as video:
        frames = list(video)
    assert [frame.time for frame in frames] == pytest.approx((np.array(ticks) - ticks[0]) / 30000, abs=0.001)
    assert_only_the_disc_is_skin(frames[-1])


@pytest.mark.parametrize("turns", [1, 2, -1])
def test_a_turned_video_is_upright(tmp_path, turns):
    (frame,) = open_source(write_video(tmp_path / "a.mp4", [0], rotation=90 * turns, picture=np.rot90(PICTURE, -turns)))
    assert_only_the_disc_is_skin(frame)


@pytest.mark.parametrize("tags", [{}, {"colorspace": 1}, {"color_range": 2}], ids=["601", "709", "full range"])
def test_colours_follow_the_file_s_matrix_and_range(tmp_path, tags):
    (frame,) = open_source(write_video(tmp_path / "a.mp4", [0], **tags))
    assert frame.color[110:130, 90:110].mean(axis=(0, 1)) == pytest.approx(PICTURE[120, 100] + 1.5, abs=2.5)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)]
)
def test_a_video_that_is_cut_short_is_refused(tmp_path, name, options):
    path = write_video(tmp_path / name, range(60), Fraction(1, 30), codec="mpeg4", options=options)
    assert len(list(open_source(path))) == 60
    cut_short(path)
    with pytest.raises(EngineError, match="not a whole video"):
        list(open_source(path))


@pytest.mark.parametrize(("name", "content"), [("a.mp4", ""), ("notes.txt", "words " * 500), ("a.m3u8", "#EXTM3U\n")])
def test_other_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(EngineError, match="not a whole video"):
        open_source(tmp_path / name)


def test_tags_in_an_old_code_page_do_not_matter(tmp_path):
    path = write_video(tmp_path / "a.mkv", [0, 1000])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9\xfff"))
    assert len(list(open_source(path))) == 2


def test_an_abandoned_video_may_be_collected_on_its_reading_thread():
    closed = Future()

    def jobs():
        yield lambda: None
        yield lambda: abandoned.wait(5) and closed.set_result(stream.close())

    abandoned, stream = Event(), ahead(jobs(), 1)
    next(stream)
    abandoned.set()
    assert closed.result(5) is None


def test_options_that_a_video_has_no_use_for_are_refused(tmp_path):
    for option in ("fps", "depth_scale"):
        with pytest.raises(EngineError, match=f"--{option.replace('_', '-')}"):
            open_source(write_video(tmp_path / "a.mp4", [0]), **{option: 30})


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


def test_a_real_video_gives_all_its_frames(data):
    times = [frame.time for frame in open_source(data / "video/hand.mp4")]
    assert times == pytest.approx(np.arange(621) / 30)

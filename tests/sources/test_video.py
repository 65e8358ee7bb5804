import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from engine import EngineError, open_source
from support import assert_only_the_disc_is_skin, by_color, cut_short, disc, painted
from video_fixture import PICTURE, write_pictures, write_video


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
    with pytest.raises(EngineError, match="no kind that the engine reads" if content else "it is empty"):
        open_source(tmp_path / name)


def test_tags_in_an_old_code_page_do_not_matter(tmp_path):
    path = write_video(tmp_path / "a.mkv", [0, 1000])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9\xfff"))
    assert len(list(open_source(path))) == 2


def test_options_that_a_video_has_no_use_for_are_refused(tmp_path):
    for option in ("fps", "depth_scale"):
        with pytest.raises(EngineError, match=f"--{option.replace('_', '-')}"):
            open_source(write_video(tmp_path / "a.mp4", [0]), **{option: 30})


def test_a_real_video_gives_all_its_frames(data):
    times = [frame.time for frame in open_source(data / "video/hand.mp4")]
    assert times == pytest.approx(np.arange(621) / 30)


def test_times_rise_where_the_file_stamps_pictures_in_the_order_of_decoding(tmp_path):
    frames = list(
        open_source(write_pictures(tmp_path / "a.avi", [painted(disc(60 + 4 * n, 120, 50)) for n in range(30)]))
    )
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 30)
    assert_only_the_disc_is_skin(frames[20], 140)


def test_joined_streams_are_read_to_the_end_as_their_size_and_clock_change(tmp_path):
    pictures = PICTURE, PICTURE[::2, ::2].copy(), np.rot90(PICTURE).copy()
    parts = [write_pictures(tmp_path / "part.ts", [picture] * 6).read_bytes() for picture in pictures]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames = list(open_source(tmp_path / "a.ts"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(18) / 30)
    assert [frame.color.shape[0] for frame in frames] == [240] * 12 + [320] * 6


def test_a_video_is_greyscale_only_if_all_of_it_is(tmp_path):
    title = np.repeat(disc(100, 120, 50)[..., None], 3, axis=2) * np.uint8(255)
    assert (
        len(list(by_color().results(open_source(write_pictures(tmp_path / "a.mp4", [title] * 9 + [PICTURE] * 3)))))
        == 12
    )
    with pytest.raises(EngineError, match="greyscale"):
        next(by_color().results(open_source(write_pictures(tmp_path / "b.mp4", [0 * title] + [title] * 9))))


@pytest.mark.parametrize(("turns", "flip"), [(0, "hflip"), (0, "vflip"), (1, "hflip")])
def test_a_mirrored_video_is_shown_as_it_says(tmp_path, turns, flip):
    upright = painted(disc(100, 80, 50))
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stored = np.rot90(np.flip(upright, int(flip == "hflip")), -turns).copy()
        stream = container.add_stream("libx264", 30, height=stored.shape[0], width=stored.shape[1])
        stream.set_display_rotation(90 * turns, **{flip: True})
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")), *stream.encode(None)])
    assert_only_the_disc_is_skin(*open_source(tmp_path / "a.mp4"), 100, 80)


def test_the_default_stream_is_played_and_sound_alone_is_named(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        pictures = PICTURE[::4, ::4].copy(), PICTURE
        streams = [container.add_stream("mpeg4", 30, height=len(p), width=p.shape[1]) for p in pictures]
        streams[1].disposition = av.stream.Disposition.default.value
        for stream, picture in zip(streams, pictures, strict=True):
            container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")), *stream.encode(None)])
    assert_only_the_disc_is_skin(*open_source(tmp_path / "a.mkv"))
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    with pytest.raises(EngineError, match="sound but no video"):
        open_source(tmp_path / "a.wav")


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_gives_the_plain_picture_in_every_tone(tmp_path, transfer):
    """By ITU-R BT.2100, with white at 203 nits."""
    tones = np.array([(90, 60, 45), (170, 135, 118), (245, 220, 205)])
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (tones / 255) ** 2.4 @ to_2020.T
    power = (nits / 10_000) ** 0.1593
    scene = nits / 1000 * (nits / 1000 @ (0.2627, 0.6780, 0.0593))[:, None] ** (1 / 1.2 - 1)
    hlg = np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log(np.abs(12 * scene - 0.28467)) + 0.55991)
    coded = hlg if transfer == 18 else ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    picture = av.VideoFrame.from_ndarray(np.tile((65535 * coded).astype("u2").repeat(32, 0), (32, 1, 1)), "rgb48le")
    picture = picture.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 30, height=32, width=96, pix_fmt="yuv420p10le")
        codec = stream.codec_context
        codec.color_primaries, codec.colorspace, codec.color_trc, codec.color_range = 9, 9, transfer, 1
        container.mux([*stream.encode(picture), *stream.encode(None)])
    (frame,) = open_source(tmp_path / "a.mkv")
    np.testing.assert_allclose(frame.color[16, 16::32], tones, atol=4)

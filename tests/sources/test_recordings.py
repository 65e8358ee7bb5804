import json
import shutil
import struct
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import EngineError, open_source
from engine.sources.pairing import pair_by_number, pair_by_time
from engine.sources.time_lists import read_time_list
from support import (
    SHAPE,
    assert_same_mesh,
    by_color,
    cut_short,
    disc,
    mesh_of,
    painted,
    write_image,
    write_recording,
)


def depths(path, **options):
    with open_source(path, **options) as frames:
        return [round(float(frame.depth[0, 0]), 4) for frame in frames]


@pytest.mark.parametrize(
    "names",
    [
        ("color/{:06}.png", "depth/{:06}.png"),
        ("RGB/frame{}.JPG", "Depth/{}.png"),
        ("{:010}.jpg", "{:010}_depth.png"),
        ("color_{:06}.jpg", "aligned_depth_to_color_{:06}.png"),
        ("color{}.png", "depth{}.png"),
        ("prise n°{}.png", "prise n°{}_d.pgm"),
    ],
)
def test_pictures_pair_by_number_and_play_in_order(tmp_path, names):
    write_recording(tmp_path, 12, names)
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "._0.png").write_bytes(b"\0")
    assert depths(tmp_path) == pytest.approx(0.5 + 0.01 * np.arange(12))


def test_a_missing_picture_does_not_shift_the_rest(tmp_path, caplog):
    (write_recording(tmp_path) / "color/1.png").unlink()
    assert depths(tmp_path) == [0.5, 0.52]
    assert "1.png" in caplog.text


def test_every_depth_unit_gives_the_same_mesh(tmp_path):
    folders = [write_recording(tmp_path / str(scale), 1, scale=scale, depth_scale=scale) for scale in (4000, 5000)]
    folders += [
        write_recording(tmp_path / "mm", 1),
        write_recording(tmp_path / "m", 1, ("0.png", "0_depth.tiff"), None),
    ]
    first, *others = (mesh_of(*open_source(folder)) for folder in folders)
    for mesh in others:
        assert_same_mesh(first, mesh)


def test_given_intrinsics_win_and_the_depth_unit_stays(tmp_path):
    folder = write_recording(tmp_path / "take", 1, scale=5000, depth_scale=5000)
    mine = tmp_path / "mine.json"
    mine.write_text(
        json.dumps({"width": 320, "height": 240, "intrinsic_matrix": [9, 0, 0, 0, 9, 0, 5, 5, 1]}), "utf-16"
    )
    (frame,) = open_source(folder, calibration=mine)
    assert (frame.camera.fx, frame.depth[0, 0]) == (9, 0.5)


def test_red_and_blue_are_not_swapped(tmp_path):
    for path in (write_recording(tmp_path, 1), tmp_path / "color/0.png"):
        mask = by_color().process(*open_source(path)).mask
        assert (mask != disc(100, 120, 50)).sum() < 20


def test_a_slow_consumer_gets_every_frame_once(tmp_path):
    with open_source(write_recording(tmp_path, 4)) as source:
        frames = [frame for frame in source if not time.sleep(0.1)]
    assert [round(float(frame.depth[0, 0]), 2) for frame in frames] == [0.5, 0.51, 0.52, 0.53]
    assert source.dropped == 0


def edit_intrinsics(**fields):
    def edit(folder):
        path = folder / "intrinsic.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))

    return edit


def claim_size(path, side):
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "No such file"),
        (lambda folder: shutil.rmtree(folder / "depth"), "no depth pictures"),
        (lambda folder: (folder / "intrinsic.json").unlink(), "intrinsic.json is missing"),
        (lambda folder: cut_short(folder / "intrinsic.json"), "intrinsic.json is not"),
        (edit_intrinsics(intrinsic_matrix=[300, 1, 160, 0, 300, 120, 1, 0, 1]), "must be the matrix"),
        (edit_intrinsics(depth_scale=0.001), "units in a metre"),
        (edit_intrinsics(width=640), "is for 640x240"),
        (lambda folder: cut_short(folder / "color/1.png"), "1.png is not a whole"),
        (lambda folder: (folder / "depth/1.png").write_bytes(b""), "1.png is not a whole"),
        (lambda folder: write_image(folder / "depth/1.png", np.ones(SHAPE, np.uint8)), "8-bit"),
        (lambda folder: write_image(folder / "color/1.png", np.ones(SHAPE, np.uint8)), "greyscale"),
        (lambda folder: write_image(folder / "color/1.png", painted(np.ones((9, 9), bool))), "1.png.*one pixel grid"),
        (lambda folder: shutil.copy(folder / "color/1.png", folder / "color/01.png"), "both look like"),
        (lambda folder: claim_size(folder / "color/1.png", 10_500), "100 megapixels"),
        (lambda folder: claim_size(folder / "color/1.png", 60_000), "100 megapixels"),
    ],
)
def test_a_damaged_recording_is_refused_with_its_cause(tmp_path, damage, cause):
    damage(write_recording(tmp_path / "take"))
    with pytest.raises(EngineError, match=cause), open_source(tmp_path / "take") as frames:
        list(by_color(mesh=False).results(frames))


def test_a_jpeg_that_is_cut_short_is_refused(tmp_path, truth):
    write_image(tmp_path / "cut.jpg", truth.frame.color)
    cut_short(tmp_path / "cut.jpg")
    with pytest.raises(EngineError, match="not a whole"):
        open_source(tmp_path / "cut.jpg")


def write_tum(folder, header="# file: 'rgbd_dataset_freiburg1_xyz.bag'", lists=True, frames=5):
    """Depth is 12 ms later than colour, and has one picture more at its start."""
    write_recording(folder, frames, ("rgb/{}.png", "depth/{}.png"), scale=5000)
    (folder / "intrinsic.json").rename(folder.parent / "camera.json")
    shutil.copy(folder / "depth/4.png", folder / "depth/-2.png")
    for stream, lag in (("rgb", 0), ("depth", 0.012)):
        lines = [header]
        for path in sorted((folder / stream).iterdir()):
            stamp = f"{1305031102.95 + int(path.stem) / 30 + lag:.6f}"
            path.rename(path.with_stem(stamp))
            lines.append(f"{stamp} {stream}/{stamp}.png")
        if lists:
            (folder / f"{stream}.txt").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    return folder.parent / "camera.json"


@pytest.mark.parametrize("lists", [True, False])
def test_tum_pictures_pair_by_time(tmp_path, lists):
    camera = write_tum(tmp_path / "take", lists=lists)
    sorted((tmp_path / "take/depth").iterdir())[3].unlink()
    frames = list(open_source(tmp_path / "take", calibration=camera, depth_scale=None if lists else 5000))
    assert [frame.depth[0, 0] for frame in frames] == pytest.approx([0.5, 0.51, 0.53, 0.54])
    assert [frame.time for frame in frames] == pytest.approx(np.array([0, 1, 3, 4]) / 30, abs=1e-5)


def test_the_unit_of_other_recordings_in_tum_s_layout_is_not_guessed(tmp_path):
    camera = write_tum(tmp_path / "take", header="# depth maps")
    with pytest.raises(EngineError, match="--depth-scale 5000"):
        depths(tmp_path / "take", calibration=camera)
    assert depths(tmp_path / "take", calibration=camera, depth_scale=2500)[0] == 1


def test_depth_scale_wins_over_the_recording_s(tmp_path):
    assert depths(write_recording(tmp_path, 1, depth_scale=1000), depth_scale=500) == [1]
    with pytest.raises(EngineError, match="units in a metre"):
        open_source(tmp_path, depth_scale=0.001)


def test_fps_gives_times_that_leave_a_gap_for_a_missing_frame(tmp_path):
    write_recording(tmp_path, 4)
    for stream in ("color", "depth"):
        (tmp_path / stream / "2.png").unlink()
    assert [frame.time for frame in open_source(tmp_path, fps=10)] == [0, 0.1, 0.3]


def test_a_folder_of_pictures_plays_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        write_image(tmp_path / f"Bild {number}.PNG", np.full((8, 8 + number, 3), (number, 0, 9), np.uint8))
    (tmp_path / "Thumbs.db").write_bytes(b"\0")
    assert [(frame.color[0, 0, 0], frame.depth) for frame in open_source(tmp_path)] == [
        (1, None),
        (2, None),
        (10, None),
    ]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_reading_ahead_gives_the_frames_before_a_bad_one(tmp_path, threads):
    cut_short(write_recording(tmp_path, 9) / "depth/7.png")
    seen = []
    with pytest.raises(EngineError, match=r"7\.png"), open_source(tmp_path, threads=threads) as frames:
        seen.extend(frame.depth[0, 0] for frame in frames)
    assert seen == pytest.approx(0.5 + 0.01 * np.arange(7))


numbers = st.sets(st.integers(0, 2000), max_size=30)


@given(numbers, numbers, st.integers(0, 6), st.sampled_from(["{}_depth", "depth{}", "d-{}", "cam2_depth_{}"]))
def test_any_frames_may_be_missing_from_numbered_pictures(in_color, in_depth, padding, name):
    colors = {n: Path(f"{'cam2_' * ('cam' in name)}{n:0{padding}}.jpg") for n in in_color}
    depths = {n: Path(name.format(n) + ".png") for n in in_depth}
    shots = pair_by_number([*colors.values()], [*depths.values()])
    assert [shot[:2] for shot in shots] == [(colors[n], depths[n]) for n in sorted(in_color & in_depth)]


@given(numbers, numbers, st.floats(-0.012, 0.012))
def test_any_frames_may_be_missing_from_timed_pictures(in_color, in_depth, lag):
    shots = pair_by_time([(n / 30, Path(str(n))) for n in in_color], [(n / 30 + lag, Path(str(n))) for n in in_depth])
    assert [(int(shot.color.name), int(shot.depth.name)) for shot in shots] == [
        (n, n) for n in sorted(in_color & in_depth)
    ]


@given(st.one_of(st.binary(), st.text("0123456789.e-# \t\r\nab/").map(str.encode)))
def test_any_time_list_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "rgb.txt"
    path.write_bytes(content)
    try:
        times = [time for time, _ in read_time_list(path)]
    except EngineError as error:
        assert "line" in str(error)
    else:
        assert times == sorted(times) and np.isfinite(times).all()

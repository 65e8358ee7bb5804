"""Raw disparity, its calibration, and fakenect dumps read with no library."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from engine import Camera, EngineError, Frame, KinectCalibration, open_source
from support import by_color, disc, write_dump, write_image, write_recording

BLACK = np.zeros((480, 640, 3), np.uint8)


def disparities(source):
    return [round(1090 - 348 / frame.depth[240, 320]) for frame in source]


@pytest.mark.parametrize(("raw", "metres"), [(700, 348 / 390), (1089, 0), (1090, 0), (1093, 0), (2047, 0)])
def test_disparity_becomes_metres(raw, metres):
    depth = Frame.from_disparity(BLACK, np.full((480, 640), raw, np.uint16)).depth
    np.testing.assert_allclose(depth[40:440, 40:560], metres, atol=1e-4)


def test_registration_matches_the_pinhole_model_and_the_nearest_wins(tmp_path):
    rotation, shift = cv2.Rodrigues(np.array([0.02, -0.03, 0.01]))[0], np.array([-0.025, 0.004, 0.01])
    color = Camera(1060, 1050, 620, 510)
    KinectCalibration(color, rotation=rotation, translation=shift, color_size=(1280, 1024)).save(tmp_path / "k.json")
    raw = np.where(disc(400, 200, 30, (480, 640)), 500, 900)
    depth = Frame.from_disparity(np.zeros((1024, 1280, 3), np.uint8), raw, tmp_path / "k.json").depth
    centre = rotation @ (np.array([80.5 / 580, -39.5 / 580, 1]) * 348 / 590) + shift
    near = (depth > 0) & (depth < 1)
    np.testing.assert_allclose(np.argwhere(near).mean(axis=0)[::-1], color.project(centre), atol=0.3)
    assert near[disc(*color.project(centre), 50, near.shape)].all()
    assert np.median(depth[near]) == pytest.approx(centre[2], abs=1e-3)


@pytest.mark.parametrize("index", ["\n", "\r\n"])
@pytest.mark.parametrize("interval", [1 / 30, 0])
def test_a_dump_plays_every_frame_across_the_timestamp_wrap(tmp_path, index, interval):
    folder = write_dump(tmp_path / "dump", interval=interval, first_tick=2**32 - 4_020_000)
    (folder / "INDEX.txt").write_text((folder / "INDEX.txt").read_text(), newline=index)
    frames = list(open_source(folder))
    assert disparities(frames) == list(range(700, 706))
    assert frames[3].time == pytest.approx(3 * interval)
    assert (by_color().process(frames[0]).mask != disc(200, 240, 80, (480, 640))).sum() < 20


def test_colour_with_no_depth_near_it_in_time_gets_none(tmp_path):
    index = write_dump(tmp_path / "dump") / "INDEX.txt"
    names = index.read_text().split()
    index.write_text("\n".join(name for at, name in enumerate(names) if at not in (2, 4, 6)))
    assert [frame.depth.any() for frame in open_source(index.parent)] == [True, True, False, True, True, True]


def test_little_and_big_endian_files_give_the_same_depth(tmp_path):
    frame = next(iter(open_source(write_dump(tmp_path / "dump"))))
    write_image(tmp_path / "plain/0-c1.png", frame.color)
    (tmp_path / "plain/0-d.pgm").write_bytes(b"P5\n640 480\n65535\n" + np.full((480, 640), 700, ">u2").tobytes())
    (plain,) = open_source(tmp_path / "plain", calibration=KinectCalibration())
    np.testing.assert_array_equal(plain.depth, frame.depth)


def test_a_given_calibration_wins_over_the_dump_s_own(tmp_path):
    folder = write_dump(tmp_path / "dump", 1)
    plane = {"dcmos_emitter_distance": 7.5, "dcmos_rcmos_distance": 2.3}
    plane |= {"reference_distance": 120, "reference_pixel_size": 0.1042}
    (folder / "device.json").write_text(json.dumps({"const_shift": 200, "reg_info": {"zero_plane_info": plane}}))
    (own,), (given,) = (open_source(folder), open_source(folder, calibration=replace(KinectCalibration(), d_off=1048)))
    assert own.depth[240, 320] == pytest.approx(0.887, abs=0.001)
    assert given.depth[240, 320] == pytest.approx(1)


def rewrite_depth(content):
    return lambda folder: next(folder.glob("d-*")).write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rewrite_depth(b"P5 640 480 65535\n" + bytes(1000)), "cut short"),
        (rewrite_depth(b"P5\n640 480\n65535\n" + bytes(614_400)), "saved again"),
        (rewrite_depth(b"P5 640 480 65535\n" + np.full(307_200, 700, ">u2").tobytes()), "swapped"),
        (lambda folder: next(folder.glob("r-*")).unlink(), "No such file"),
        (lambda folder: (folder / "INDEX.txt").write_text(""), "both depth"),
        (lambda folder: (folder / "INDEX.txt").write_text("../d-1-1.pgm"), "line 1"),
        (lambda folder: (folder / "device.json").write_text("{}"), "reg_info"),
    ],
)
def test_a_damaged_dump_is_refused_with_its_cause(tmp_path, damage, cause):
    damage(write_dump(tmp_path / "dump", 1))
    with pytest.raises(EngineError, match=cause):
        list(open_source(tmp_path / "dump"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"baseline": 75}, "in metres"),
        ({"translation": [-25, 0, 0]}, "in metres"),
        ({"rotation": [0, 0, 0]}, "rotation matrix"),
        ({"depth": {"fx": 580}}, "'fy'"),
        ({"d_off": "1090"}, "d_off"),
    ],
)
def test_a_wrong_calibration_is_refused_with_its_cause(tmp_path, change, cause):
    path = tmp_path / "kinect.json"
    KinectCalibration().save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EngineError, match=f"kinect.json.*{cause}"):
        KinectCalibration.load(path)


def test_registered_depth_is_never_read_as_disparity(tmp_path):
    with pytest.raises(EngineError, match="is for a Kinect v1's raw disparity"):
        open_source(write_recording(tmp_path), calibration=KinectCalibration())


def test_a_real_dump_puts_depth_under_the_hand(data):
    frames = list(open_source(data / "rgbd/kinect_wave"))
    patch = frames[-1].depth[226:246, 345:385]
    assert len(frames) == 20
    assert ((patch > 0.5) & (patch < 0.75)).mean() > 0.8


def test_a_real_calibration_gives_its_own_formula_s_depth(data, tmp_path):
    shutil.copytree(data / "rgbd/kinect_calibration", tmp_path / "views")
    stored = cv2.FileStorage(str(tmp_path / "views/calibration.yml"), cv2.FILE_STORAGE_READ)
    color, depth, rotation, shift, line = (stored.getNode(name).mat() for name in ("rK1", "dK", "dR", "dt", "dc"))
    color, depth = (Camera(*matrix.ravel()[[0, 4, 2, 5]].tolist()) for matrix in (color, depth))
    offset, slope = line.ravel().tolist()
    calibration = KinectCalibration(
        color, depth, -offset / slope, -1 / (8 * slope * depth.fx), rotation, shift, (1280, 1024)
    )
    frame, _, _ = open_source(tmp_path / "views", calibration=calibration)
    raw = cv2.imread(str(tmp_path / "views/0000-d.pgm"), cv2.IMREAD_UNCHANGED)
    expected = np.median(1 / (offset + slope * raw[raw < 2047]))
    assert np.median(frame.depth[frame.depth > 0]) == pytest.approx(expected, rel=0.02)

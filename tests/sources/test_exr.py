"""Depth in EXR files, and the folders that Record3D exports."""

import json

import numpy as np
import OpenEXR
import pytest

from engine import EngineError, InputError, open_source
from support import CAMERA, SHAPE, cut_short, write_image
from two_cameras import aligned_depth, assert_registered, color_seen

METRES = np.linspace(0.5, 2, np.prod(SHAPE), dtype=np.float32).reshape(SHAPE)
ZEROS, ONES = np.zeros_like(METRES), np.ones_like(METRES)


def write_exr(path, channels, **header):
    path.parent.mkdir(exist_ok=True)
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION} | header, dict(channels)).write(str(path))
    return path


def depth_in(folder):
    write_image(folder / "0.jpg", color_seen())
    (frame,) = open_source(folder, intrinsics=CAMERA)
    return frame.depth


@pytest.mark.parametrize(
    "channels",
    [
        {"R": METRES},
        {"R": METRES.astype(np.float16)},
        {"Y": METRES, "A": ONES},
        {"R": METRES, "G": METRES, "B": METRES},
        {"R": METRES, "G": ZEROS, "B": ZEROS, "A": ONES},
        {"R": ONES, "G": 2 * ONES, "B": ZEROS, "ViewLayer.Depth.Z": METRES},
        {"Z": np.uint32(np.rint(1000 * METRES))},
    ],
    ids=lambda channels: " ".join(channels),
)
def test_each_layout_of_channels_gives_the_same_metres(tmp_path, channels):
    write_exr(tmp_path / "0.exr", channels, compression=OpenEXR.PIZ_COMPRESSION)
    np.testing.assert_allclose(depth_in(tmp_path), METRES, atol=0.001)


@pytest.mark.parametrize(
    "header",
    [
        {"lineOrder": OpenEXR.DECREASING_Y},
        {"compression": OpenEXR.NO_COMPRESSION},
        {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()},
    ],
    ids=["upwards", "uncompressed", "tiled"],
)
def test_each_way_of_storing_is_read_and_its_last_byte_is_missed(tmp_path, capfd, header):
    path = write_exr(tmp_path / "0.exr", {"Z": METRES}, **header)
    np.testing.assert_array_equal(depth_in(tmp_path), METRES)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(EngineError, match="not a whole EXR"):
        depth_in(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_a_colour_picture_is_not_guessed_to_be_depth(tmp_path):
    write_image(tmp_path / "0.jpg", color_seen())
    write_exr(tmp_path / "0.exr", {"R": METRES, "G": ONES, "B": 2 * METRES})
    with pytest.raises(EngineError, match="channels B, G, R, and none is plainly depth"):
        list(open_source(tmp_path, intrinsics=CAMERA, depth="*.exr"))


@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.99])
def test_a_file_that_is_cut_short_gives_one_message_and_nothing_else(tmp_path, capfd, share):
    for number in range(2):
        write_image(tmp_path / f"{number}.jpg", color_seen())
        path = write_exr(tmp_path / f"{number}.exr", {"R": METRES})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(EngineError, match=r"1\.exr is not a whole EXR"):
        list(open_source(tmp_path, intrinsics=CAMERA))
    assert capfd.readouterr() == ("", "")


def test_a_damaged_first_file_does_not_make_a_run_by_colour_without_a_word(tmp_path):
    write_image(tmp_path / "0.jpg", color_seen())
    (tmp_path / "0.exr").write_bytes(b"v/1")
    with pytest.raises(EngineError, match=r"0\.exr is not a whole EXR"):
        list(open_source(tmp_path, intrinsics=CAMERA))


def write_export(folder, **fields):
    """Its depth is smaller than its colour, and K is by columns."""
    depth = np.float32(aligned_depth(CAMERA.resized(0.5, 0.5), (120, 160)))
    for number in (0, 1, 3):
        write_image(folder / f"rgb/{number}.jpg", color_seen())
        write_exr(folder / f"depth/{number}.exr", {"R": depth})
    lens = {"w": 320, "h": 240, "dw": 160, "dh": 120, "K": CAMERA.matrix.T.ravel().tolist()}
    (folder / "metadata.json").write_text(json.dumps(lens | {"poses": [[0, 0, 0, 1, 0, 0, 0]] * 4} | fields))
    return folder


@pytest.mark.parametrize(
    ("fields", "times"),
    [
        ({"fps": 60}, [0, 1 / 60, 3 / 60]),
        ({"fps": 60, "frameTimestamps": [0, 0.02, 0.04, 0.07]}, [0, 0.02, 0.07]),
        ({}, [None] * 3),
    ],
)
def test_a_record3d_export_has_its_camera_depth_and_times(tmp_path, fields, times):
    with open_source(write_export(tmp_path, **fields)) as source:
        frames = list(source)
    assert [frame.time for frame in frames] == pytest.approx(times)
    assert (frames[0].camera, source.warnings) == (CAMERA, ())
    assert tmp_path / "metadata.json" in source.files()
    assert_registered(frames[-1])


def test_a_record3d_export_whose_metadata_is_cut_short_names_that_file(tmp_path):
    cut_short(write_export(tmp_path) / "metadata.json")
    with pytest.raises(InputError, match=r"metadata\.json is not .*--intrinsics"):
        open_source(tmp_path)

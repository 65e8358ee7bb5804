"""Folders as they lie, and depth that is not on the colour grid."""

import json

import numpy as np
import pytest

from engine import EngineError, open_source
from support import BY_COLOR, CAMERA, SHAPE, by_color, run_engine, run_json, write_image, write_recording
from two_cameras import (
    DEPTH_CAMERA,
    ROTATION,
    TRANSLATION,
    aligned_depth,
    assert_registered,
    color_seen,
    depth_seen,
    millimetres,
)

INTRINSICS = 300, 300, 159.5, 119.5


def bare(folder, names, frames=12):
    (write_recording(folder, frames, names) / "intrinsic.json").unlink()
    return folder


def depths(folder, **options):
    return [frame.depth[0, 0] for frame in open_source(folder, **{"intrinsics": INTRINSICS} | options)]


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        (("{}.jpg", "{}.png"), {}),
        (("cam1/{}.jpg", "cam2/{:04}.png"), {"color": "cam1/*.jpg", "depth": "cam2"}),
        (("shot {}/a.png", "shot {}/b.png"), {"color": "*/a.png", "depth": "**/b.png"}),
        (("cam1_{}.png", "cam2_{}_z.png"), {"color": "cam1_*", "depth": "cam2_*_z.png"}),
        (("{}.png", "{}z.png"), {"color": "*.png", "depth": "*z.png"}),
        (("rgb/{}.png", "range/{}.png"), {"depth": "range\\*.png"}),
    ],
)
def test_any_layout_pairs_by_number(tmp_path, names, patterns):
    assert depths(bare(tmp_path / "[a]", names), **patterns) == pytest.approx(0.5 + 0.01 * np.arange(12))


@pytest.mark.parametrize("name", ["depth/{}.npy", "{}.npy", "{}_depth.npy"])
@pytest.mark.parametrize(("dtype", "scale"), [("f2", 1), ("f8", 1), (">u2", 1000), ("i4", 1000)])
def test_depth_may_be_numpy_arrays(tmp_path, name, dtype, scale):
    (tmp_path / "depth").mkdir()
    for number in range(2):
        write_image(tmp_path / f"{number}.jpg", color_seen())
        np.save(tmp_path / name.format(number), np.full((*SHAPE, 1), (0.5 + number) * scale, dtype))
    np.save(tmp_path / "K.npy", CAMERA.matrix)
    assert depths(tmp_path, intrinsics=None) == [0.5, 1.5]


def test_arrays_that_are_not_depth_do_not_make_a_recording(tmp_path):
    write_image(tmp_path / "0.jpg", color_seen())
    np.save(tmp_path / "0.npy", np.eye(4))
    assert [frame.depth for frame in open_source(tmp_path)] == [None]


def test_depth_may_be_left_out(tmp_path):
    assert [frame.depth for frame in open_source(write_recording(tmp_path, 2), depth="none")] == [None, None]


def test_one_picture_may_be_given_its_depth(tmp_path):
    assert depths(bare(tmp_path, ("photo.jpg", "z.png"), 1) / "photo.jpg", depth="z.png") == [0.5]


def test_the_folder_s_own_calibration_is_found_unless_there_are_two(tmp_path):
    np.savetxt(bare(tmp_path, ("{}.jpg", "{}.png"), 1) / "camera-intrinsics.txt", CAMERA.matrix)
    source = open_source(tmp_path)
    assert next(iter(source)).camera == CAMERA
    assert tmp_path / "camera-intrinsics.txt" in source.files()
    np.savetxt(tmp_path / "intrinsics_depth.txt", DEPTH_CAMERA.matrix)
    with pytest.raises(EngineError, match="may both hold"):
        open_source(tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"intrinsics": None}, "--intrinsics FX,FY,CX,CY"),
        ({"intrinsics": "300,300"}, "takes FX,FY,CX,CY"),
        ({"intrinsics": "600,600,320,240"}, "centre is near"),
        ({"calibration": "a.json"}, "Leave one out"),
        ({"depth": "*.tif"}, "matches no picture"),
        ({"color": "*.png", "depth": "*.png"}, "same pictures"),
        ({"color_topic": "/a"}, "--color-topic has no use"),
    ],
)
def test_wrong_options_are_refused_with_their_cause(tmp_path, options, cause):
    with pytest.raises(EngineError, match=cause):
        depths(bare(tmp_path, ("{}.jpg", "{}.png"), 1), **options)


def test_a_batch_takes_the_options_and_a_run_can_open_its_source_again(tmp_path):
    take = bare(tmp_path / "take", ("a/{}.jpg", "b/{}.png"), 2)
    options = "--intrinsics", "300, 300, 159.5, 119.5", "--color", "a/*", "--depth", "b/*", "--far", 0.4
    done = run_engine("batch", take, "--out", tmp_path / "out", "--workers", 1, *options, *BY_COLOR)
    assert (done.returncode, "past --far 0.4" in done.stderr) == (0, True)
    assert len(list(open_source(**run_json(tmp_path / "out/take")["source_arguments"]))) == 2


def write_pair(folder, depth):
    write_image(folder / "color/0.png", color_seen())
    write_image(folder / "depth/0.png", millimetres(depth))
    return folder


@pytest.mark.parametrize("camera", [CAMERA, CAMERA.resized(0.5, 0.5)], ids=["of colour", "of depth"])
def test_depth_that_is_only_smaller_is_scaled(tmp_path, camera):
    (frame,) = open_source(write_pair(tmp_path, aligned_depth(CAMERA.resized(0.5, 0.5), (120, 160))), intrinsics=camera)
    assert frame.camera == CAMERA
    assert_registered(frame)


BARREL = [-0.2, 0.05, 0.001, 0.002, 0]
POSE = np.vstack([np.column_stack([ROTATION, TRANSLATION]), (0, 0, 0, 1)])
NESTED = {"color": vars(CAMERA) | {"R": np.eye(3).tolist()}, "depth": vars(DEPTH_CAMERA) | {"distortion": BARREL}}
FLAT = {"rgb_K": CAMERA.matrix.tolist(), "depthIntrinsics": DEPTH_CAMERA.matrix.tolist(), "ir_dist": BARREL}


@pytest.mark.parametrize(
    "fields",
    [
        NESTED | {"rotation": ROTATION.tolist(), "translation": TRANSLATION.tolist()},
        NESTED | {"color_to_depth": np.linalg.inv(POSE).tolist()},
        NESTED | {"color_to_depth": {"R": ROTATION.T.tolist(), "t": (-ROTATION.T @ TRANSLATION).tolist()}},
        FLAT | {"depth_to_color": POSE.T.ravel().tolist()},
    ],
)
def test_a_calibration_with_both_cameras_registers_depth(tmp_path, fields):
    (write_pair(tmp_path, depth_seen(distortion=BARREL)) / "calibration.json").write_text(json.dumps(fields))
    assert_registered(*open_source(tmp_path))
    assert_registered(*open_source(tmp_path, intrinsics=CAMERA))
    (tmp_path / "calibration.json").unlink()
    with pytest.raises(EngineError, match=r"320x240 and depth is 200x180.*both cameras"):
        list(open_source(tmp_path, intrinsics=CAMERA))


@pytest.mark.parametrize("name", ["intrinsic.json", "calibration.json"])
@pytest.mark.parametrize("more", [{}, {"k7": 0.1}], ids=["usable", "unusable"])
def test_other_intrinsics_keep_the_folder_s_depth_unit(tmp_path, name, more):
    take = write_recording(tmp_path / "take", 1, scale=5000, depth_scale=5000, **more)
    (take / "intrinsic.json").rename(take / name)
    np.savetxt(tmp_path / "K.txt", other := np.array([[310, 0, 160], [0, 310, 120], [0, 0, 1]]))
    for given in ({"intrinsics": "310,310,160,120"}, {"calibration": tmp_path / "K.txt"}):
        (frame,) = open_source(take, **given)
        assert (frame.depth[0, 0], frame.camera.matrix.tolist()) == (pytest.approx(0.5), other.tolist())
    assert depths(take, depth_scale=2500) == pytest.approx([1])


@pytest.mark.parametrize(
    ("text", "cause"), [('{"depth_scale": 5000, [', "cannot be read"), ("depth_scale: 1000", "different depth units")]
)
def test_a_depth_unit_in_doubt_is_asked_for(tmp_path, text, cause):
    (bare(tmp_path, ("{}.jpg", "{}.png"), 1) / "calibration.yaml").write_text("depth_scale: 5000")
    (tmp_path / "intrinsics.yaml").write_text(text)
    with pytest.raises(EngineError, match=f"{cause}.*--depth-scale"):
        depths(tmp_path)
    assert depths(tmp_path, depth_scale=1000) == [0.5]


@pytest.mark.parametrize("name", ["depth/0.bin", "0.pfm", "0.depth", "sensor/range/0.png", "depth.zip"])
def test_depth_that_is_not_read_is_named_in_the_run(tmp_path, caplog, name):
    write_image(tmp_path / "take/0.jpg", color_seen())
    write_image(tmp_path / "z.png", millimetres(aligned_depth()))
    (tmp_path / "take" / name).parent.mkdir(parents=True, exist_ok=True)
    unread = (tmp_path / "z.png").rename(tmp_path / "take" / name)
    (warning,) = by_color().run(open_source(tmp_path / "take"), tmp_path / "out")["warnings"]
    assert warning.startswith(f"{unread} looks like depth")
    assert warning in caplog.text
    assert open_source(tmp_path / "take", depth="none").warnings == ()


def test_notes_masks_and_results_are_not_taken_for_depth(tmp_path):
    write_image(tmp_path / "0.jpg", color_seen())
    write_image(tmp_path / "labels/0.png", np.zeros(SHAPE, np.uint8))
    (tmp_path / "depth notes.md").write_text("none was taken")
    by_color().run(open_source(tmp_path), tmp_path / "without depth")
    assert open_source(tmp_path).warnings == ()

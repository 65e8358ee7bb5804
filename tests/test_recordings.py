import json
import shutil
import struct
import time
import zlib

import numpy as np
import pytest

from engine import Engine, EngineError, SyntheticScene, open_source
from support import SHAPE, assert_same_mesh, disc, mesh_of, painted, write_image, write_recording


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
    given = tmp_path / "mine.json"
    given.write_text(
        json.dumps({"width": 320, "height": 240, "intrinsic_matrix": [9, 0, 0, 0, 9, 0, 5, 5, 1]}), "utf-16"
    )
    (frame,) = open_source(folder, calibration=given)
    assert (frame.camera.fx, frame.depth[0, 0]) == (9, 0.5)


def test_red_and_blue_are_not_swapped(tmp_path):
    for path in (write_recording(tmp_path, 1), tmp_path / "color/0.png"):
        mask = Engine().process(*open_source(path)).mask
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


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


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
        (edit_intrinsics(intrinsic_matrix=[300, 0, 160, 0, 300, 120, 0, 0, 1]), "column by column"),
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
    with pytest.raises(EngineError, match=cause):
        depths(tmp_path / "take")


def test_a_jpeg_that_is_cut_short_is_refused(tmp_path, truth):
    write_image(tmp_path / "cut.jpg", truth.frame.color)
    cut_short(tmp_path / "cut.jpg")
    with pytest.raises(EngineError, match="not a whole"):
        open_source(tmp_path / "cut.jpg")


def test_the_synthetic_scene_is_exact_noisy_and_repeatable(truth):
    assert np.percentile(truth.distance(truth.points), 99.9) < 1e-6
    assert 0.0003 < np.std((truth.frame.depth - truth.depth)[truth.mask]) < 0.003
    np.testing.assert_array_equal(next(iter(SyntheticScene())).color, truth.frame.color)
    assert (SyntheticScene().truth(10).mask != truth.mask).sum() > 3000

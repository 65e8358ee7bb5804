"""Masks and tables as people have them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from engine import EngineError
from engine.skin.examples import colors_of
from engine.sources.masks import read_mask
from engine.training.patches import read_rectangle
from engine.training.pictures import MaskedPictures
from engine.training.table import read_table
from support import BLUE, SKIN, disc, painted, write_image

TRUE = disc(30, 25, 15, (60, 80))
ONES = TRUE.astype(np.uint8)


def with_palette(*colors):
    picture = Image.fromarray(ONES)
    picture.putpalette(np.uint8(colors).ravel().tolist())
    return picture


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("grey.png", Image.fromarray(ONES * 255)),
        ("ones.png", Image.fromarray(ONES)),
        ("bits.bmp", Image.fromarray(TRUE)),
        ("deep.tif", Image.fromarray(ONES.astype(np.uint16) * 65535)),
        ("float.tif", Image.fromarray(TRUE.astype(np.float32))),
        ("red.png", Image.fromarray(ONES[..., None] * np.uint8([255, 0, 0]))),
        ("red ones.png", Image.fromarray(ONES[..., None] * np.uint8([1, 0, 0]))),
        ("voc.png", with_palette((0, 0, 0), (128, 0, 0))),
        ("reversed palette.png", with_palette((68, 1, 84), (253, 231, 36))),
        ("blank palette.png", with_palette((0, 0, 0), (0, 0, 0))),
        ("mask.gif", Image.fromarray(ONES * 255)),
        ("noisy.jpg", Image.fromarray(ONES * 255).convert("RGB")),
        ("opaque.png", Image.fromarray(ONES * 255).convert("RGBA")),
        ("alpha.png", Image.fromarray(ONES[..., None] * np.uint8([0, 0, 0, 255]))),
        ("soft.png", Image.fromarray(cv2.GaussianBlur(ONES * 255, (3, 3), 0.6))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_of_a_mask_gives_the_same_skin(tmp_path, name, picture):
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(read_mask(tmp_path / name), TRUE)


@pytest.mark.parametrize(
    ("name", "value", "skin"), [("a.png", 0, False), ("a.png", 1, True), ("a.jpg", 255, True), ("a.jpg", 3, False)]
)
def test_a_mask_of_one_value(tmp_path, name, value, skin):
    write_image(tmp_path / name, np.full((9, 9), value, np.uint8))
    assert (read_mask(tmp_path / name) == skin).all()


def test_a_mask_with_a_third_label_is_refused(tmp_path):
    write_image(tmp_path / "parts.png", np.where(disc(65, 45, 8, TRUE.shape), 128, ONES * 255).astype(np.uint8))
    with pytest.raises(EngineError, match=r"parts\.png has more than two"):
        read_mask(tmp_path / "parts.png")


def write_set(folder, mask_name="masks/{}.png", mask=TRUE, stems=("a_1", "a_10", "a_1_left")):
    for shift, stem in enumerate(stems):
        write_image(folder / f"images/{stem}.png", painted(np.roll(TRUE, shift, 1)))
        write_image(folder / mask_name.format(stem), np.roll(mask, shift, 1).astype(np.uint8) * 255)
    return folder / "images", (folder / mask_name).parent


@pytest.mark.parametrize(
    "name",
    [
        "masks/{}.bmp",
        "masks/{}_gt.png",
        "masks/{}-Skin.PNG",
        "masks/{}.jpg.png",
        "masks/mask_{}.png",
        "images/{}_gt.png",
    ],
)
def test_masks_find_their_pictures(tmp_path, name):
    pictures = MaskedPictures(*write_set(tmp_path, name, stems=("a_1", "a_10", "b")))
    assert len(pictures) == 3
    assert all((painted(skin) == rgb).all() for _, rgb, skin in pictures)


def test_an_exact_name_wins_over_a_suffix(tmp_path):
    assert all((painted(skin) == rgb).all() for _, rgb, skin in MaskedPictures(*write_set(tmp_path)))


def test_inverted_masks_are_refused_until_their_colour_is_stated(tmp_path, caplog):
    folders = write_set(tmp_path, mask=~TRUE)
    with pytest.raises(EngineError, match=r"look inverted.*--skin black"):
        MaskedPictures(*folders)
    np.testing.assert_array_equal(MaskedPictures(*folders, "black")[0].skin, TRUE)
    assert not caplog.text
    np.testing.assert_array_equal(MaskedPictures(*folders, "white")[0].skin, ~TRUE)
    assert "look inverted" in caplog.text


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda masks: (masks / "a_10.png").unlink(), "no mask for a_10.png"),
        (lambda masks: write_image(masks / "a_10.png", ONES.T), "a_10.png is 60x80, but .* is 80x60"),
        (lambda masks: write_image(masks / "a_10.bmp", ONES), "both fit"),
        (
            lambda masks: (masks / "a_10.png").write_bytes((masks / "a_10.png").read_bytes()[:90]),
            "a_10.png is not a whole",
        ),
    ],
)
def test_a_picture_with_a_wrong_mask_is_named(tmp_path, damage, cause):
    images, masks = write_set(tmp_path)
    damage(masks)
    with pytest.raises(EngineError, match=cause):
        list(MaskedPictures(images, masks))


def listed(examples):
    return [
        (colors_of(keys).tolist(), counts.tolist())
        for keys, counts in (examples.skin.distinct(), examples.background.distinct())
    ]


def test_skin_outside_a_rectangle_is_not_taken_for_background(tmp_path):
    write_image(tmp_path / "a.png", painted(TRUE))
    assert listed(read_rectangle(tmp_path / "a.png", 25, 20, 10, 5)) == [
        ([list(SKIN)], [50]),
        ([list(BLUE)], [(~TRUE).sum()]),
    ]
    with pytest.raises(EngineError, match="80x60"):
        read_rectangle(tmp_path / "a.png", 75, 0, 10, 5)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("3\t2\t1\t1\n3\t2\t1\t1\n6\t5\t4\t2\n", {"channels": "bgr"}),
        ("1  2 3 1\n\n1 2 3 1\n4 5 6 0", {"channels": "RGB"}),
        ("\ufeffB,G,R,Y\r\n3,2,1,1\r\n3,2,1,1\r\n6,5,4,2\r\n", {}),
        ("My pixels;;;\n;;;\nRed;Green;Blue;Class\n1,0;2,0;3,0;1,0\n1;2;3;1;\n4;5;6;2\n", {"channels": "rgb"}),
        (',label,g,r,b\n0,"Skin",2,1,3\n1000,skin,2,1,3\n2,other,5,4,6\n', {"skin_label": "skin"}),
        ("# r,g,b,label\n1.0e+00,2.0e+00,3.0e+00,1.0e+00\n1,2,3,1\n4,5,6,0\n", {}),
        ("x1,x2,x3,y\n1,2,3,0\n1,2,3,0\n4,5,6,1\n", {"channels": "rgb", "skin_label": "0"}),
    ],
)
def test_every_form_of_a_table_gives_the_same_pixels(tmp_path, text, options):
    (tmp_path / "pixels.csv").write_bytes(text.encode())
    assert listed(read_table(tmp_path / "pixels.csv", **options)) == [([[1, 2, 3]], [2]), ([[4, 5, 6]], [1])]


@pytest.mark.parametrize(
    ("text", "channels", "cause"),
    [
        ("1,2,3,1\n", None, "which column is red"),
        ("b,g,r,y\n1,2,3,1\n", "rgb", "header .* says bgr"),
        ("1,2,3,1\n1,2,3,1\n1,256,3,2\n", "rgb", "line 3"),
        ("1,2,3,1\n#N/A,2,3,2\n", "rgb", "line 2"),
        ("1,2,3,1\n1,,3,2\n", "rgb", "line 2"),
        ("1,2,3,1\n1,2,3\n", "rgb", "line 2"),
        ("0.1,0.2,0.3,1\n", "rgb", "whole numbers"),
        ("1,2,3,skin\n1,2,3,other\n", "rgb", "labels other, skin"),
        ("1,2,3,4,1\n", "rgb", "which column .* is the label"),
        ("", "rgb", "no row"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, channels, cause):
    (tmp_path / "pixels.csv").write_text(text)
    with pytest.raises(EngineError, match=cause):
        read_table(tmp_path / "pixels.csv", channels)

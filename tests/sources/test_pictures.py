"""Pictures as people save them."""

import subprocess
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from engine import EngineError, open_source
from support import by_color, disc, painted, write_image

pillow_heif.register_heif_opener()

CLEAN = painted(disc(100, 80, 50))
PICTURE = Image.fromarray(CLEAN)


def color_of(path):
    (frame,) = open_source(path)
    return frame.color


def turned(path, picture=PICTURE, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, **options)


def with_alpha(level):
    return Image.fromarray(np.dstack([CLEAN, np.full(CLEAN.shape[:2], level, np.uint8)]))


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


SAVERS = {
    **{f"plain.{suffix}": PICTURE.save for suffix in ("png", "tif", "bmp", "ppm", "PNG", "TIFF")},
    "рука 手.png": PICTURE.save,
    "lossless.webp": lambda path: PICTURE.save(path, lossless=True),
    "turned.webp": lambda path: turned(path, lossless=True),
    "turned.png": turned,
    "turned.tif": turned,
    "turned with alpha.png": lambda path: turned(path, with_alpha(255)),
    **{f"alpha {level}.{kind}": with_alpha(level).save for level in (0, 128, 255) for kind in ("png", "tif")},
    **{f"deep.{kind}": lambda path: write_image(path, CLEAN * np.uint16(257)) for kind in ("png", "tif")},
    **{f"palette.{kind}": PICTURE.quantize(2).save for kind in ("png", "bmp", "tif", "gif")},
    "cmyk.tif": PICTURE.convert("CMYK").save,
    "misnamed.jpg": lambda path: PICTURE.save(path, "PNG"),
    "tagged.png": lambda path: PICTURE.save(path, icc_profile=srgb_profile()),
    "broken profile.png": lambda path: PICTURE.save(path, icc_profile=b"nonsense"),
}
LOSSY = {
    "plain.JPG": PICTURE.save,
    "turned.jpeg": turned,
    "progressive.jpg": lambda path: PICTURE.save(path, progressive=True),
    "cmyk.jpg": PICTURE.convert("CMYK").save,
    "turned cmyk.jpg": lambda path: turned(path, PICTURE.convert("CMYK")),
    "lossy.webp": PICTURE.save,
    "photo.HEIC": lambda path: PICTURE.save(path, quality=95),
    "photo.avif": lambda path: PICTURE.save(path, quality=95),
    "photo without suffix": lambda path: PICTURE.save(path, "HEIF", quality=95),
    "with a second picture.jpg": lambda path: PICTURE.save(
        path, "MPO", save_all=True, append_images=[PICTURE.rotate(9)]
    ),
}


@pytest.mark.parametrize("name", SAVERS | LOSSY)
def test_each_gives_the_clean_picture(tmp_path, name):
    (SAVERS | LOSSY)[name](tmp_path / name)
    assert cv2.absdiff(color_of(tmp_path / name), CLEAN).mean() <= (2 if name in LOSSY else 0)


def test_a_colour_profile_is_applied(tmp_path):
    swapped = srgb_profile().replace(b"sRGB", b"mine")
    for tag in (b"XYZ", b"TRC"):
        swapped = (
            swapped.replace(b"r" + tag, b"?" + tag).replace(b"b" + tag, b"r" + tag).replace(b"?" + tag, b"b" + tag)
        )
    Image.fromarray(CLEAN[..., ::-1]).save(tmp_path / "bgr.png", icc_profile=swapped)
    assert cv2.absdiff(color_of(tmp_path / "bgr.png"), CLEAN).max() <= 1


def test_a_photo_s_wide_gamut_is_converted(tmp_path):
    Image.new("RGB", (64, 64), (196, 152, 125)).save(
        tmp_path / "p3.heic", quality=100, save_nclx_profile=True, color_primaries=12, transfer_characteristics=13
    )
    np.testing.assert_allclose(color_of(tmp_path / "p3.heic")[9, 9], (205, 150, 120), atol=3)


def test_what_a_cut_out_hides_is_not_seen(tmp_path):
    Image.fromarray(np.dstack([painted(disc(0, 0, 999)), disc(100, 80, 50) * np.uint8(255)])).save(tmp_path / "cut.png")
    np.testing.assert_array_equal(color_of(tmp_path / "cut.png").any(axis=2), disc(100, 80, 50))


@pytest.mark.parametrize(("mode", "kind"), [("L", "jpg"), ("LA", "png"), ("I;16", "png"), ("P", "png"), ("RGB", "bmp")])
def test_a_greyscale_picture_is_refused(tmp_path, mode, kind):
    PICTURE.convert("L").convert(mode).save(tmp_path / f"grey.{kind}")
    with pytest.raises(EngineError, match="greyscale"):
        next(by_color().results(open_source(tmp_path / f"grey.{kind}")))


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "webp", "bmp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.7])
def test_a_picture_that_is_cut_short_is_refused(tmp_path, truth, kind, share):
    write_image(path := tmp_path / f"cut.{kind}", truth.frame.color)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(EngineError, match="not a whole"):
        open_source(path)


def test_a_tiled_photo_is_whole(tmp_path):
    PICTURE.save(tmp_path / "a.heic", quality=95, tile_size=128)
    assert b"grid" in (tmp_path / "a.heic").read_bytes()
    assert cv2.absdiff(color_of(tmp_path / "a.heic"), CLEAN).mean() < 2


@pytest.mark.parametrize("kind", ["gif", "webp", "png", "avif", "tif"])
def test_an_animation_gives_every_picture_at_its_time_whatever_its_title(tmp_path, kind):
    title = np.repeat(disc(100, 80, 30)[..., None], 3, axis=2) * np.uint8(255)
    shown = [title, *(painted(disc(100 + 30 * number, 80, 50)) for number in range(3))]
    first, *rest = map(Image.fromarray, shown)
    first.save(tmp_path / f"a.{kind}", save_all=True, append_images=rest, duration=[40, 40, 200, 40], lossless=True)
    frames = list(open_source(tmp_path / f"a.{kind}"))
    assert [frame.time for frame in frames] == ([None] * 4 if kind == "tif" else pytest.approx([0, 0.04, 0.08, 0.28]))
    assert max(cv2.absdiff(frame.color, color).mean() for frame, color in zip(frames, shown, strict=True)) < 2


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", ["gif", "png", "webp", "tiff"])
def test_an_animation_that_is_cut_anywhere_says_so(tmp_path, kind):
    first, *rest = (Image.fromarray(painted(disc(8 * at, 12, 9, (24, 32)))) for at in range(4))
    first.save(path := tmp_path / f"a.{kind}", save_all=True, append_images=rest, duration=50)
    whole, pictures = path.read_bytes(), [frame.color for frame in open_source(path)]
    assert len(pictures) == 4
    for length in np.linspace(20, len(whole) - 30, 40, dtype=int):
        path.write_bytes(whole[:length])
        kept = []
        with pytest.raises(EngineError, match="not a whole"):
            kept.extend(frame.color for frame in open_source(path))
        assert all(map(np.array_equal, kept, pictures))


def test_a_gif_that_is_cut_between_two_pictures_keeps_those_before(tmp_path):
    first, *rest = (Image.fromarray(painted(disc(100 + 8 * at, 120, 50))) for at in range(4))
    first.save(path := tmp_path / "a.gif", save_all=True, append_images=rest, duration=50)
    path.write_bytes(path.read_bytes().rpartition(b"\x21\xf9\x04")[0])  # the block that brings in a picture
    kept = []
    with pytest.raises(EngineError, match="cut short or damaged after 3 picture"):
        kept.extend(open_source(path))
    assert len(kept) == 3


def test_the_heif_library_is_loaded_only_for_such_a_file(tmp_path):
    """Its wheel holds GPL code."""
    program = """
import sys
from engine import open_source
for path in sys.argv[1:]:
    (frame,) = open_source(path)
    print("pillow_heif" in sys.modules)
"""
    for path in (paths := [tmp_path / name for name in ("a.png", "a.avif", "a.heic")]):
        PICTURE.save(path)
    loaded = subprocess.check_output([sys.executable, "-c", program, *paths], text=True)
    assert loaded.split() == ["False", "False", "True"]

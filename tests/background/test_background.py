import cv2
import numpy as np
import pytest

from engine import BackgroundModel, EngineError, Frame
from engine.backends import select_backend
from engine.backends.protocol import CellGrid
from engine.background.mixture import MATCH, CellMixtures
from engine.background.scene_change import scene_has_changed
from support import SKIN, disc

SHAPE = (120, 161)
GREEN, BLUE = (20, 200, 30), (30, 40, 160)


def texture(seed, color, contrast, shape=SHAPE, grain=1.5):
    pattern = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, shape), (0, 0), grain)
    return np.float32((1 + contrast * pattern / pattern.std())[..., None] * color)


WALL, PLAIN = texture(0, (90, 110, 120), 0.15), texture(0, (90, 110, 120), 0)
NOISE = np.random.default_rng(1).normal(0, 2, (13, *SHAPE, 3)).astype(np.float32)
SPOT = disc(80, 60, 24, SHAPE)


def painted(picture, where=SPOT, color=GREEN):
    return np.where(where[..., None], np.float32(color), picture)


def film(pictures, **settings):
    """The masks of the pictures, as a camera with some noise takes them."""
    model, masks = BackgroundModel(**{"backend": "cpu"} | settings), []
    for index, picture in enumerate(pictures):
        noise = NOISE[index % len(NOISE)] if picture.shape == WALL.shape else 0
        masks.append(model.apply(np.clip(picture + noise + 0.5, 0, 255).astype(np.uint8)))
    return np.array(masks)


def error(found, truth=SPOT):
    return (found != truth).sum() / truth.sum()


def moved(picture, across, down):
    return cv2.warpAffine(picture, np.float32([[1, 0, across], [0, 1, down]]), None, borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("method", ["mixture", "median", "difference"])
def test_what_enters_is_foreground(backend, method):
    found = film([WALL] * 3 + [painted(WALL)] * 2, method=method, backend=backend)
    assert found.dtype == bool
    assert not found[:3].any()
    assert error(found[3]) < 0.05
    assert found[4].any() == (method != "difference")


def test_an_outline_is_finer_than_the_cells():
    wall, spot = texture(0, (90, 110, 120), 0.1, (720, 1280)), disc(601, 333, 40, (720, 1280))
    assert error(film([wall, painted(wall, spot)])[1], spot) < 0.03


def test_specks_go_and_holes_are_filled():
    things = (SPOT & ~disc(80, 60, 5, SHAPE)) | disc(20, 20, 1.1, SHAPE)
    found = film([WALL, painted(WALL, things)])[1]
    assert found[60, 80]
    assert not found[20, 20]


def test_a_faint_stain_is_not_a_thing():
    assert not film([PLAIN] * 60 + [painted(PLAIN, color=(102, 110, 108))]).any()


@pytest.mark.parametrize(
    "gain",
    [
        lambda _: 1.4,
        lambda _: 0.4,
        lambda _: (1.3, 1, 0.7),
        lambda t: 1 + t * np.linspace(-0.6, 0.6, SHAPE[1])[:, None] * (1, 0.5, -0.5),
        lambda t: np.where(np.arange(SHAPE[0])[:, None, None] < 20, 1, 1 + t * np.array([0.9, 0.6, 0.1])),
    ],
    ids=["brighter", "darker", "warmer", "uneven", "sun on the ground but not on the sky"],
)
@pytest.mark.parametrize("wall", [WALL, PLAIN], ids=["textured", "plain"])
def test_a_change_of_light_is_not_motion(wall, gain):
    lit = [wall * gain(step / 20) for step in range(1, 21)]
    found = film([wall] * 60 + lit + [painted(lit[-1])])
    assert not found[:-1].any()
    assert error(found[-1]) < 0.05


def test_the_background_under_a_hand_follows_the_light():
    hand, cast = painted(PLAIN, color=SKIN), np.float32([0.6, 0.7, 0.9])
    waving = [painted(PLAIN, color=np.multiply(SKIN, 1.2)) * cast]
    found = film([PLAIN] * 60 + [hand] * 3 + waving + [hand * cast] * 3 + [PLAIN * cast])
    assert error(found[-2]) < 0.05
    assert not found[-1].any()


def test_a_patch_of_coloured_light_keeps_the_texture_and_is_not_a_thing():
    wall = texture(0, (90, 110, 120), 0.3)
    assert not film([wall] * 20 + [painted(wall, color=wall * (1.5, 1.2, 0.8))]).any()


@pytest.mark.parametrize("wall", [WALL, PLAIN], ids=["textured", "plain"])
@pytest.mark.parametrize("penumbra", [0.3, 3])
def test_a_hand_is_foreground_without_its_shadow(wall, penumbra):
    shadow = cv2.GaussianBlur(np.float32(disc(105, 70, 24, SHAPE)), (0, 0), penumbra)[..., None]
    found = film([wall] * 20 + [painted(wall * (1 - 0.4 * shadow), color=SKIN)])
    assert error(found[-1]) < 0.05


@pytest.mark.parametrize(
    "thing",
    [0.25 * PLAIN, texture(2, (63, 77, 84), 0.15, grain=0.6), PLAIN * (0.9, 0.7, 0.5)],
    ids=["too dark", "uneven", "of another chroma"],
)
def test_a_darker_thing_is_not_a_shadow(thing):
    assert error(film([PLAIN] * 60 + [painted(PLAIN, color=thing)])[-1]) < 0.1


def test_ripples_are_background_in_any_light_but_a_thing_among_them_is_not():
    water = [texture(seed, (120, 150, 170), 0.15, grain=1) for seed in range(60)]
    found = film([*water, 0.4 * water[0], 0.4 * painted(water[1], color=(170, 150, 120))])
    assert found[20:-1].mean() < 0.002
    assert error(found[-1]) < 0.1


def test_a_shaking_camera_is_not_motion(backend):
    wall, shifts = texture(3, (90, 110, 120), 0.3), np.random.default_rng(0).uniform(-2.5, 2.5, (8, 2))
    found = film([wall, *(moved(wall, *shift) for shift in shifts), moved(painted(wall), 3, -2)], backend=backend)
    assert not found[:-1].any()
    assert error(found[-1], np.roll(SPOT, (-2, 3), (0, 1))) < 0.05


def test_shake_of_less_than_a_cell_is_followed():
    wall, shifts = texture(3, (90, 110, 120), 0.3, (720, 1280), 4), [(2, 0), (-2, 2), (0, -2), (7, 5)]
    spot = disc(600, 300, 60, (720, 1280))
    for shift in shifts:
        model = BackgroundModel(backend="cpu")
        for picture in (wall, moved(painted(wall, spot), *shift)):
            found = model.apply(np.clip(picture, 0, 255).astype(np.uint8))
        assert model._subtractor._grid.cells[3:] == shift[::-1]
        assert error(found, np.roll(spot, shift[::-1], (0, 1))) < 0.05


def test_a_nudged_camera_watches_its_whole_new_view():
    nudged, at_the_border = moved(WALL, 12, -5), disc(4, 60, 7, SHAPE)
    found = film([WALL, moved(WALL, 6, -5)] + [nudged] * 130 + [painted(nudged, at_the_border)])
    assert not found[:-1].any()
    assert error(found[-1], at_the_border) < 0.2


def test_the_only_thing_before_a_plain_wall_is_not_taken_for_the_camera():
    found = film([painted(PLAIN, disc(60 + 4 * step, 60, 10, SHAPE)) for step in range(4)])
    assert found[-1][60, 78]


@pytest.mark.parametrize(
    ("color", "hold_skin", "stays"), [(SKIN, True, True), (SKIN, False, False), (GREEN, True, False)]
)
def test_only_skin_rests_for_a_minute_without_joining_the_background(color, hold_skin, stays):
    found = film([WALL] + [painted(WALL, color=color)] * 1800, hold_skin=hold_skin)
    assert error(found[300]) < 0.05
    assert error(found[-1]) < 0.05 if stays else not found[400:].any()


def test_rate_sets_when_a_thing_joins_the_background():
    found = film([WALL] + [painted(WALL)] * 50, rate=0.01)
    assert found[:, 60, 80].sum() == pytest.approx(0.36 / 0.01, abs=2)


@pytest.mark.parametrize("radius", [0, 45], ids=["alone", "touched by what moves"])
def test_skin_coloured_scenery_that_was_hidden_joins_the_background(radius):
    wood, hidden = texture(4, SKIN, 0.05), disc(40, 60, 14, SHAPE)
    colors = [(GREEN, BLUE, (220, 20, 200))[step % 3] for step in range(12)]
    passing = [painted(wood, disc(95, 60, radius, SHAPE), color) for color in colors]
    found = film([painted(wood, hidden, BLUE)] * 6 + passing)
    assert found[6, 60, 40]
    assert not found[-1, 60, 40]
    assert found[-1, 60, 95] == bool(radius)


def test_the_inside_of_a_moving_thing_is_not_scenery():
    found = film([painted(WALL, disc(80, 119, radius, SHAPE)) for radius in [6] * 2 + list(range(14, 60, 2))])
    assert found[4:, 105, 80].all()


def test_a_resting_hand_does_not_wear_away_from_its_blurred_edge():
    cover = cv2.GaussianBlur(np.float32(SPOT), (0, 0), 3)[..., None]
    areas = film([WALL] * 60 + [WALL + cover * (SKIN - WALL)] * 200).sum(axis=(1, 2))
    assert areas[-1] > 0.95 * areas[60]


def test_a_shadow_that_lingers_leaves_no_trace():
    assert not film([PLAIN] * 5 + [painted(PLAIN, color=0.55 * PLAIN)] * 100 + [PLAIN]).any()


def test_what_the_shake_takes_out_of_view_is_neither_marked_nor_forgotten():
    wall = texture(3, (90, 110, 120), 0.3, (240, 340))
    wall[:, 10:18], wall[:, 18:19] = GREEN, BLUE
    assert not film([wall[:, 10:330]] + [wall[:, 19:339]] * 40 + [wall[:, 10:330]]).any()


def test_noise_does_not_fray_an_outline():
    rng, spot = np.random.default_rng(0), disc(601, 333, 40, (720, 1280))
    wall = np.full((720, 1280, 3), 110, np.float32)
    found = film([each + rng.normal(0, 10, wall.shape) for each in (wall, painted(wall, spot, (150, 110, 70)))])
    assert cv2.connectedComponents(np.uint8(found[1]), connectivity=4)[0] == 2


def test_the_gaussians_of_passers_by_are_pruned_every_50_frames():
    model, ranks = BackgroundModel(backend="cpu"), []
    for color in [PLAIN] * 46 + [GREEN, BLUE, (220, 20, 200), PLAIN]:
        model.apply(painted(PLAIN, disc(0, 0, 9, SHAPE), color).astype(np.uint8))
        ranks.append(np.count_nonzero(model._subtractor._mixture._blocks[0].reshape(4, 5, -1)[:, 0, 0]))
    assert ranks[-2:] == [4, 1]


def test_a_new_scene_or_size_is_learnt_within_five_frames():
    other = np.random.default_rng(5).integers(0, 256, (*SHAPE, 3), np.uint8)
    found = film([WALL] * 21 + [other] * 3)
    assert found[21].mean() > 0.75
    assert not found[-1].any()
    model = BackgroundModel(backend="cpu")
    assert not any(model.apply(picture).any() for picture in (other, other[:20], other[20:]))


def test_a_change_of_grey_is_a_new_scene_sooner_than_a_change_toward_skin():
    assert scene_has_changed((90, 110, 120), (135, 165, 180), 0.5)
    assert not scene_has_changed((90, 110, 120), (150, 130, 120), 0.5)
    assert scene_has_changed((90, 110, 120), (150, 130, 120), 0.9)


def test_a_flickering_pixel_gets_a_gaussian_for_each_of_its_colours():
    found = film([PLAIN, painted(PLAIN)] * 60, rate=0.02)[:, 60, 80]
    assert found[1]
    assert not found[-20:].any()


@pytest.mark.parametrize(
    ("lessons", "kept"),
    [([(50, 0.3), (100, 0.2), (150, 0.1)], 3), ([(50, 0.3), (100, 0.0005)], 2)],
    ids=["the last of a full set", "one weaker than a new one"],
)
def test_pruning_drops(lessons, kept):
    mixture = CellMixtures(np.zeros((3, 1, 1), np.float32))
    for red, rate in lessons:
        mixture.learn(np.float32([red, 0, 0]).reshape(3, 1, 1), np.float32([[rate]]))
    weights = mixture._blocks.reshape(4, 5, -1)[:, 0, 0]
    assert np.count_nonzero(weights) == kept + 1
    mixture.prune(0.001)
    assert np.count_nonzero(weights) == kept


def test_a_bright_cell_is_allowed_more_than_a_dark_one():
    colors = np.float32([[[20, 220]]] * 3)
    mixture = CellMixtures(colors)
    mixture.learn(colors, np.ones((1, 2), np.float32))
    dark, bright = mixture.compare(colors + np.float32([8, 0, -8])[:, None, None], np.ones_like(colors))[0]
    assert bright < MATCH < dark


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (3, 3), (17, 17), (2, 20000)])
def test_frames_of_any_shape_work(shape):
    frames = np.random.default_rng(0).integers(0, 256, (70, *shape, 3), np.uint8)
    frames[-10:] = frames[-11]
    found = film(frames)
    assert found.shape == (70, *shape)
    assert not found[-1].any()


@pytest.mark.parametrize("cells", [(17, 31, 1, 0, 0), (8, 15, 2, 0, 0), (8, 15, 2, -3, 5), (3, 6, 5, 7, -4)])
def test_cells_are_averaged_and_subtracted_as_the_protocol_says(backend, cells):
    rng, (rows, columns, side, top, left) = np.random.default_rng(0), cells
    color = rng.integers(0, 256, (17, 31, 3), np.uint8)
    pixels = select_backend(backend).upload(Frame(color))
    under = np.pad(color, [(9, 9), (9, 9), (0, 0)], "edge")[9 + top :, 9 + left :][: rows * side, : columns * side]
    means = under.reshape(rows, side, columns, side, 3).mean(axis=(1, 3))
    np.testing.assert_array_equal(pixels.cell_means(CellGrid(*cells)), np.floor(means + 0.5))

    colors = rng.uniform(0, 255, (3, rows, columns)).astype(np.float32)
    limits = rng.choice(np.float32([-1, 2e4, 4e4, np.inf]), (rows, columns))
    y, x = np.indices((17, 31))
    row, column = np.clip((y - top) // side, 0, rows - 1), np.clip((x - left) // side, 0, columns - 1)
    pixels.subtract(CellGrid(*cells), colors, limits)
    squares = ((color.transpose(2, 0, 1) - colors[:, row, column]) ** 2).sum(axis=0)
    np.testing.assert_array_equal(pixels.mask(), squares > limits[row, column])


def test_cuda_decides_as_the_cpu_does(cupy):
    wall, models = texture(0, (90, 110, 120), 0.2, (150, 200)), [BackgroundModel(backend=b) for b in ("cpu", "cuda")]
    for step in range(5):
        thing = painted(wall, disc(40 + 25 * step, 70, 8 * step, wall.shape[:2]), texture(1, SKIN, 0.2, (150, 200)))
        rgb = np.clip(moved(thing, step, -step) * (1 + step / 20), 0, 255).astype(np.uint8)
        found = models[0].apply(rgb)
        np.testing.assert_array_equal(models[1].apply(cupy.asarray(rgb) if step % 2 else rgb), found)
    assert found.mean() > 0.05


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: BackgroundModel("knn"), "mixture, difference or median"),
        (lambda: BackgroundModel(rate=0), "rate"),
        (lambda: BackgroundModel().apply(np.zeros(SHAPE, np.uint8)), "RGB"),
    ],
)
def test_bad_input_is_refused_with_its_cause(use, cause):
    with pytest.raises(EngineError, match=cause):
        use()


def test_traffic_is_found(data):
    model, counts = BackgroundModel(), np.zeros(2)
    for number, path in enumerate(sorted((data / "video/highway/input").iterdir()), 1):
        found = model.apply(cv2.imread(str(path))[..., ::-1])
        if number >= 470:
            truth = cv2.imread(str(data / f"video/highway/groundtruth/gt{number:06}.png"), 0)
            counts += 2 * (found & (truth == 255)).sum(), ((found != (truth == 255)) & ~np.isin(truth, (85, 170))).sum()
    assert counts[0] / counts.sum() > 0.96


@pytest.mark.parametrize(("clip", "least"), [("passing_clouds", 0.65), ("canoe", 0.85)])
def test_things_are_found_under_clouds_and_on_water(data, clip, least):
    model, video, found = BackgroundModel(), cv2.VideoCapture(str(data / "video" / clip / "input.mp4")), []
    while (bgr := video.read()[1]) is not None:
        found.append(model.apply(bgr[..., ::-1]))
    with np.load(data / "video" / clip / "truth.npz") as truth:
        scored, masks = np.array(found)[truth["frames"]], truth["masks"]
    assert 2 * (scored & masks).sum() / (scored.sum() + masks.sum()) > least

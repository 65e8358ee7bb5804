import cv2
import numpy as np
import pytest

from engine import BackgroundModel, EngineError, Frame
from engine.backends import select_backend
from engine.backends.protocol import Learning
from support import SKIN, disc

SHAPE = (60, 81)
WALL = cv2.GaussianBlur(np.random.default_rng(0).uniform(20, 200, (*SHAPE, 1)), (0, 0), 1.5)[..., None] * (0.8, 1, 1.1)
NOWHERE, SPOT, GREEN = np.zeros(SHAPE, bool), disc(40, 30, 12, SHAPE), (20, 200, 30)


def view(seed, thing=NOWHERE, color=GREEN, gain=1):
    picture = np.where(thing[..., None], color, WALL) * gain + np.random.default_rng(seed).normal(0, 2, WALL.shape)
    return np.clip(picture, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("method", ["mixture", "median", "difference"])
def test_what_enters_is_foreground(backend, method):
    model = BackgroundModel(method, backend=backend)
    assert not any(model.apply(view(seed)).any() for seed in range(3))
    found = model.apply(view(3, SPOT))
    assert found.dtype == bool
    assert (found != SPOT).sum() < 0.06 * SPOT.sum()
    assert model.apply(view(4, SPOT)).any() == (method != "difference")


@pytest.mark.parametrize(
    "gain",
    [lambda _: 1.4, lambda _: 0.6, lambda _: (1.3, 1, 0.7), lambda t: 1 + t * np.linspace(-0.4, 0.4, 81)[:, None]],
)
def test_a_change_of_light_is_not_motion(gain):
    model = BackgroundModel(backend="cpu")
    model.apply(view(0))
    for step in range(1, 60):
        assert model.apply(view(step, gain=gain(step / 60))).mean() < 0.01
    assert (model.apply(view(60, SPOT, gain=gain(1))) != SPOT).sum() < 0.1 * SPOT.sum()


@pytest.mark.parametrize(
    ("color", "hold_skin", "stays"), [(SKIN, True, True), (SKIN, False, False), (GREEN, True, False)]
)
def test_only_skin_rests_for_a_minute_without_joining_the_background(color, hold_skin, stays):
    model, resting = BackgroundModel(hold_skin=hold_skin, backend="cpu"), view(1, SPOT, color)
    model.apply(view(0))
    assert [model.apply(resting) for _ in range(1800)][-1][30, 40] == stays


def test_a_new_scene_or_size_is_learnt_within_five_frames():
    model = BackgroundModel(backend="cpu")
    other = np.random.default_rng(5).integers(0, 256, (*SHAPE, 3), np.uint8)
    assert not [model.apply(picture) for picture in [view(0)] * 20 + [other] * 5][-1].any()
    assert not model.apply(other[:20]).any()


def test_a_flickering_pixel_gets_a_gaussian_for_each_of_its_colours():
    model = BackgroundModel(rate=0.02, backend="cpu")
    found = [model.apply(view(seed, SPOT if seed % 2 else NOWHERE))[30, 40] for seed in range(300)]
    assert found[1]
    assert not any(found[-20:])


@pytest.mark.usefixtures("cupy")
def test_cuda_decides_as_the_cpu_does():
    rng, backends = np.random.default_rng(0), [select_backend(name) for name in ("cpu", "cuda")]
    states, palette = [each.background(17, 31) for each in backends], rng.integers(0, 256, (6, 3))
    for step in range(40):
        color = np.clip(palette[rng.geometric(0.5, (17, 31)) % 6] + rng.normal(0, 5, (17, 31, 3)), 0, 255).astype(
            np.uint8
        )
        frame = Frame(color, mask=rng.random((17, 31)) < 0.2)
        learning = Learning(0.08, 1.1, 1, 0.9, 6.25, 40, 300, 100, 0.7, step % 7 == 6, 0.1, -0.1, 0.05, 0.02, 0.03)
        found = []
        for each, state in zip(backends, states, strict=True):
            pixels = each.upload(frame)
            pixels.subtract(state, learning)
            found.append(pixels.mask())
        np.testing.assert_array_equal(*found)
    assert 0.1 < found[0].mean() < 0.9
    np.testing.assert_array_equal(states[1].get()[0], states[0].first.transpose(1, 0, 2))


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
    assert counts[0] / counts.sum() > 0.9

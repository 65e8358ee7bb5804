"""Engine.lab and Engine.likelihoods on each backend, against scikit-image and SciPy."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal
from skimage.color import rgb2lab

from engine import InputError, SkinModel
from support import BLUE, SKIN, by_color

PICTURES = np.random.default_rng(0).integers(0, 256, (2, 19, 37, 3), np.uint8)
PICTURES[0, 0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T
PICTURES[0, 1] = np.arange(37)[:, None]  # near black, where sRGB and L* are linear


def fitted(**settings):
    rng = np.random.default_rng(0)
    skin, other = (rng.normal(color, 20, (500, 3)).clip(0, 255).astype(np.uint8) for color in (SKIN, BLUE))
    return SkinModel.fit(skin, other, **settings)


def log_density(mixture, features):
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    return logsumexp([np.log(weight) + multivariate_normal(*normal).logpdf(features) for weight, *normal in parts], 0)


def test_lab_is_scikit_image_s(backend):
    lab = by_color(backend=backend).lab(PICTURES)
    assert (type(lab), lab.dtype) == (np.ndarray, np.float32)
    np.testing.assert_allclose(lab, rgb2lab(PICTURES), atol=0.02)


@pytest.mark.parametrize(
    ("settings", "features"),
    [
        (None, lambda: rgb2lab(PICTURES)[..., 1:]),
        ({"lightness": True, "components": 2}, lambda: rgb2lab(PICTURES)),
        ({"kind": "gaussian", "space": "rgb"}, lambda: PICTURES),
    ],
    ids=["default", "with lightness", "another space"],
)
def test_likelihoods_are_scipy_s_and_give_the_posterior(backend, settings, features):
    engine = by_color(backend=backend, model=settings and fitted(**settings))
    skin, background = engine.likelihoods(PICTURES)
    assert (type(skin), skin.dtype, background.dtype) == (np.ndarray, np.float32, np.float32)
    for found, mixture in ((skin, engine.model.classifier.skin), (background, engine.model.classifier.background)):
        np.testing.assert_allclose(found, log_density(mixture, features()), rtol=2e-3, atol=0.02)
    np.testing.assert_allclose(expit(skin - background), engine.probability(PICTURES), atol=1e-3)


@pytest.mark.parametrize("settings", [None, {"kind": "gaussian", "space": "rgb"}], ids=["default", "another space"])
def test_device_arrays_stay_on_the_device(cupy, settings):
    engine = by_color(backend="cuda", model=settings and fitted(**settings))
    on_host, on_device = ((engine.lab(each), *engine.likelihoods(each)) for each in (PICTURES, cupy.asarray(PICTURES)))
    for expected, found in zip(on_host, on_device, strict=True):
        assert isinstance(found, cupy.ndarray)
        np.testing.assert_array_equal(found.get(), expected)


def test_a_model_without_likelihoods_says_so_and_lab_does_not_depend_on_it(backend):
    engine = by_color(backend=backend, model=fitted(kind="histogram", space="rgb"))
    with pytest.raises(InputError, match="histogram has no likelihoods"):
        engine.likelihoods(PICTURES)
    np.testing.assert_allclose(engine.lab(PICTURES), rgb2lab(PICTURES), atol=0.02)


@pytest.mark.parametrize("method", ["lab", "likelihoods"])
@pytest.mark.parametrize("wrong", [PICTURES[0], PICTURES / 255], ids=["one picture", "floats"])
def test_anything_but_a_stack_of_rgb_pictures_is_refused(method, wrong):
    with pytest.raises(InputError, match="uint8"):
        getattr(by_color(), method)(wrong)

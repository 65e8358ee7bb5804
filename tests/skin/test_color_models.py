"""Colour spaces, and each kind of model."""

import json
import tracemalloc

import cv2
import numpy as np
import pytest
from scipy.stats import multivariate_normal
from skimage import color as reference
from sklearn.mixture import GaussianMixture

from engine import EngineError, Examples, Recipe, SkinModel
from engine.skin.classifiers import network
from engine.skin.examples import ColorCounts, colors_of
from engine.skin.mixture import fit_by_bic, fit_mixture
from engine.skin.recipe import KINDS
from engine.skin.spaces import ColorSpace
from engine.training.compare import all_recipes
from fitted_models import COLORS, RNG, SKINS, fitted
from support import BLUE, SKIN


def paper_lab(rgb):
    matrix = [[0.433910, 0.376220, 0.189860], [0.212649, 0.715169, 0.072182], [0.017756, 0.109478, 0.872915]]
    x, y, z = (np.where(r > 0.008856, np.cbrt(r), 7.7867 * r + 16 / 116) for r in matrix @ (rgb.T / 255))
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)


def shares(lightness, planes):
    return np.column_stack([lightness, planes[:, :2] / planes.sum(axis=1, keepdims=True)])


def hsv_cone(rgb):
    hue, saturation, value = reference.rgb2hsv(rgb).T
    return np.column_stack([value, saturation * np.cos(2 * np.pi * hue), saturation * np.sin(2 * np.pi * hue)])


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("rgb", lambda rgb: rgb, 0),
        ("nrgb", lambda rgb: shares(rgb.mean(axis=1), rgb), 1e-4),
        ("hsv", hsv_cone, 1e-5),
        ("xyz", lambda rgb: shares(reference.rgb2xyz(rgb)[:, 1], reference.rgb2xyz(rgb)), 1e-5),
        ("lab", reference.rgb2lab, 1e-3),
        ("lab-paper", paper_lab, 1e-3),
        ("luv", reference.rgb2luv, 2e-3),
        ("ycbcr", lambda rgb: cv2.cvtColor(rgb[None], cv2.COLOR_RGB2YCrCb)[0][:, [0, 2, 1]], 1),
        ("yiq", lambda rgb: 255 * reference.rgb2yiq(rgb), 0.02),
    ],
)
def test_spaces_match_their_references_and_cover_every_colour(name, expected, tolerance):
    space = ColorSpace(name, lightness=True)
    np.testing.assert_allclose(space.convert(COLORS).T, expected(COLORS), atol=tolerance)
    corners = np.uint8(np.indices((2, 2, 2)).reshape(3, -1).T * 255)
    assert np.abs(space.unit(space.convert(np.vstack([COLORS, corners]))) - 0.5).max() < 0.5001
    np.testing.assert_array_equal(ColorSpace(name).convert(COLORS), space.convert(COLORS)[name != "rgb" :])


@pytest.mark.parametrize(
    ("kind", "space"), [("one-class", "hsv"), ("rule", "hsv"), ("rule", "hue"), ("ellipse", "hsv")]
)
def test_skin_on_both_sides_of_zero_hue_is_one_cluster(kind, space):
    reds = np.uint8([(200, 120 + up, 120 + down) for up in range(12) for down in range(12)])
    model = SkinModel.fit(reds, kind=kind, space=space)
    assert (model.probability(np.uint8([[(200, 125, 125), (120, 200, 200), (120, 200, 120)]])) > 0.55).tolist() == [
        [True, False, False]
    ]


@pytest.mark.parametrize("recipe", all_recipes(), ids=lambda r: f"{r.label}-{r.space}-{r.lightness:d}")
def test_every_pair_learns_and_is_saved_whole(recipe, tmp_path):
    model = fitted(recipe)
    skin, other = model.probability_of(SKINS), model.probability_of(COLORS)
    assert (skin > 0.55).mean() > 0.9
    assert (other > 0.55).mean() < 0.2
    assert 0 <= other.min() <= skin.max() <= 1
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(SkinModel.load(tmp_path / "model.json").probability_of(COLORS), other)


@pytest.mark.parametrize("kind", KINDS)
def test_a_single_colour_is_enough_to_fit(kind):
    model = SkinModel.fit(np.uint8([SKIN]), np.uint8([BLUE]), kind=kind)
    assert model.classify(np.uint8([[SKIN, BLUE]])).tolist() == [[True, False]]


def test_posterior_follows_bayes_rule():
    model, chroma = fitted(Recipe(prior=0.2)), reference.rgb2lab(COLORS)[:, 1:]
    skin, background = (
        sum(weight * multivariate_normal(*shape).pdf(chroma) for weight, *shape in zip(*m.arrays(), strict=True))
        for m in (model.classifier.skin, model.classifier.background)
    )
    np.testing.assert_allclose(model.probability_of(COLORS), skin / (skin + 4 * background), atol=2e-4)


def test_em_is_as_likely_as_scikit_learn_and_bic_finds_the_clusters():
    rng = np.random.default_rng(1)
    samples = np.rint(np.concatenate([rng.normal(mean, (3, 5), (3000, 2)) for mean in ((0, 0), (25, 5), (5, 30))]))
    distinct, counts = np.unique(samples, axis=0, return_counts=True)
    ours = fit_mixture(distinct.T, counts, 3, np.full(2, 1e-6)).log_density(samples.T).mean()
    assert ours == pytest.approx(GaussianMixture(3, random_state=0, tol=1e-6).fit(samples).score(samples), abs=1e-3)
    assert len(fit_by_bic(distinct.T, counts, np.full(2, 1 / 12)).weights) == 3


def test_one_class_stops_at_three_sigma_and_the_ellipse_centres_on_distinct_colours():
    one_class = fitted(Recipe("one-class", "rgb"))
    offsets = SKINS - SKINS.mean(axis=0)
    sigmas = np.sqrt(np.sum(offsets @ np.linalg.inv(np.cov(offsets.T)) * offsets, axis=1))
    clear = np.abs(sigmas - 3) > 0.05
    np.testing.assert_array_equal((one_class.probability_of(SKINS) > 0.55)[clear], (sigmas < 3)[clear])
    uneven = np.uint8([(100, 50, 50)] * 90 + [(200, 50, 50)] * 10)
    ellipse = SkinModel.fit(uneven, kind="ellipse", space="rgb").classifier
    assert (ellipse.centre[0], ellipse.covariance[0, 0]) == pytest.approx((150, uneven[:, 0].var()), abs=0.5)


def test_a_rule_with_given_bounds_needs_no_examples_and_includes_them():
    model = SkinModel.fit(kind="rule", space="rgb", bounds=((95, 255), (40, 200), (20, 21)))
    inside = ((COLORS >= (95, 40, 20)) & (COLORS <= (255, 200, 21))).all(axis=1)
    np.testing.assert_array_equal(model.probability_of(COLORS) > 0.55, inside)


def test_histograms_are_normalised_by_class():
    model = SkinModel.fit(np.uint8([SKIN] * 3 + [BLUE]), np.uint8([SKIN] * 10 + [BLUE] * 30), kind="histogram")
    np.testing.assert_allclose(model.probability_of(np.uint8([SKIN, BLUE, (0, 255, 0)])), [0.75, 0.25, 0])


def test_the_network_s_jacobian_matches_finite_differences():
    sizes, inputs, weights = [3, 3, 4, 1], RNG.normal(size=(3, 5)), RNG.normal(size=33)

    def forward(values):
        return network._forward(network._matrices(values, sizes), inputs)

    numeric = [(forward(weights + step)[-1][0] - forward(weights - step)[-1][0]) / 2e-6 for step in 1e-6 * np.eye(33)]
    np.testing.assert_allclose(
        network._jacobian(network._matrices(weights, sizes), forward(weights)), numeric, atol=1e-7
    )


def test_counts_are_exact_and_their_memory_does_not_grow(monkeypatch):
    monkeypatch.setattr("engine.skin.examples.MERGE_AT", 50_000)
    examples, peaks = Examples(), []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(30):
            examples.add(COLORS[None], COLORS[None, :, 0] > 99)
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[0]
    keys, counts = examples.skin.distinct()
    expected, times = np.unique(COLORS[COLORS[:, 0] > 99], axis=0, return_counts=True)
    np.testing.assert_equal((colors_of(keys), counts), (expected, 90 * times))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [None, [], [[1, 2, 3]] * 7, "x"])
def test_any_damaged_parameter_is_refused(kind, value, tmp_path):
    path = tmp_path / "model.json"
    fitted(Recipe(kind)).save(path)
    fields = json.loads(path.read_text())
    for name in fields["parameters"]:
        path.write_text(json.dumps(fields | {"parameters": fields["parameters"] | {name: value}}))
        with pytest.raises(EngineError, match=r"model\.json is not a skin model"):
            SkinModel.load(path)


@pytest.mark.parametrize(
    ("fit", "cause"),
    [
        (lambda: SkinModel.fit(SKINS), "what is not skin"),
        (lambda: SkinModel.fit(SKINS[:0], COLORS), "no skin"),
        (lambda: SkinModel.fit(SKINS, COLORS, space="cmyk"), "must be one of"),
        (lambda: Recipe("forest"), "must be one of"),
        (lambda: Recipe("ellipse", components=3), "takes no components"),
        (lambda: Recipe(space="hue"), "rule or a histogram"),
        (lambda: SkinModel.fit(kind="rule", bounds=((1, 2),)), r"a\* and b\*"),
        (lambda: ColorCounts(SKINS / 255), "uint8"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_cause(fit, cause):
    with pytest.raises(EngineError, match=cause):
        fit()

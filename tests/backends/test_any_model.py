"""Each kind of colour model, on each backend."""

import numpy as np
import pytest

from engine import Config, Engine, Frame, Recipe
from engine.backends import select_backend
from fitted_models import COLORS, SKINS, fitted
from support import CAMERA, by_color, disc, painted


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("rule", "hue"),
        Recipe("ellipse", "nrgb"),
        Recipe("histogram", "rgb"),
        Recipe("network", "yiq", True),
        Recipe("mixture", "lab", True, prior=0.3),
        Recipe("gaussian", "lab-paper"),
    ],
    ids=lambda recipe: f"{recipe.kind}-{recipe.space}",
)
def test_any_model_runs_in_the_pipeline(backend, recipe):
    model, picture = fitted(recipe), np.vstack([COLORS[:3000], SKINS[:1000]]).reshape(40, 100, 3)
    engine = by_color(model=model, backend=backend, nodes=20)
    depth = np.where(np.arange(100) < 90, 1.0, 9.0) * np.ones((40, 1))
    pixels = select_backend(backend).upload(Frame(picture, depth, CAMERA))
    pixels.classify(model, 0.55, (0, 3))
    assert (pixels.mask() != (model.probability(picture) > 0.55) & (np.arange(100) < 90)).mean() < 0.002
    np.testing.assert_allclose(engine.probability(picture[None])[0], model.probability(picture), atol=1e-3)
    assert engine.process(Frame(painted(disc(20, 20, 12, (40, 50))))).mask[20, [20, 40]].tolist() == [True, False]


@pytest.mark.parametrize(("space", "kernel"), [("lab", "skin_mask"), ("lab-paper", "skin_mask"), ("luv", "table_mask")])
def test_on_cuda_only_lab_mixtures_skip_the_table(harness, space, kernel):
    Engine(Config(model=fitted(Recipe(space=space)), backend="cuda")).segment(COLORS[None, None, :9])
    assert {name for event, name, _ in harness.log if event == "launch"} & {"skin_mask", "table_mask"} == {kernel}

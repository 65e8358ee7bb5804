"""The default colour model and model files, with no people to fit to."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from engine import EngineError, Frame, SkinModel, SyntheticScene
from engine.core.lab import LINEAR
from support import BLUE, CAMERA, SHAPE, SKIN, by_color, disc, painted

COLORS = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)


def test_a_fitted_model_is_saved_loaded_and_used(tmp_path):
    model = SkinModel.fit(np.uint8([BLUE]), np.uint8([SKIN, (0, 0, 0)]))
    model.save(tmp_path / "blue.json")
    np.testing.assert_array_equal(SkinModel.load(tmp_path / "blue.json").probability(COLORS), model.probability(COLORS))
    mask = by_color(model=tmp_path / "blue.json").process(Frame(painted(disc(100, 100, 40)))).mask
    assert mask[0, 0]
    assert not mask[100, 100]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": "other"}, "format"),
        ({"kind": "forest"}, "kind"),
        ({"lightness": True}, "3 channels"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, change, cause):
    path = tmp_path / "model.json"
    SkinModel.default().save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EngineError, match=f"model.json.*{cause}"):
        SkinModel.load(path)


@pytest.mark.parametrize("tone", [0, 0.25, 0.5, 0.75, 1])
def test_every_tone_is_found_in_the_scene(tone):
    truth = SyntheticScene(tone=tone).truth(0)
    mask = by_color().process(truth.frame).mask
    assert (mask & truth.mask).sum() / (mask | truth.mask).sum() > 0.97


@pytest.mark.parametrize("skin", [(235, 190, 165), (95, 62, 45)], ids=["light", "dark"])
def test_skin_survives_a_ramp_to_a_quarter_of_the_brightness(skin):
    ramp = np.linspace(1, 0.25, 200)[None, :, None]
    in_light = np.interp(LINEAR[list(skin)] * ramp, LINEAR, np.arange(256))
    for picture, floor in ((in_light, 0.99), (np.array(skin) * ramp, 0.9)):
        recall = (SkinModel.default().probability(np.rint(picture).astype(np.uint8)) > 0.55).mean()
        assert recall >= floor, f"recall {recall:.2f}"


def test_depth_range_drops_measured_skin_and_keeps_unmeasured():
    depth = np.ones(SHAPE, np.float32) * np.repeat(np.float32([0.05, 1, 4, 0, np.nan]), 64)
    mask = by_color().process(Frame(painted(np.ones(SHAPE, bool)), depth, CAMERA)).mask
    assert mask[120, 32::64].tolist() == [False, True, False, True, True]


def test_default_model_recalls_each_lightness_band(data):
    patches = np.concatenate([cv2.imread(str(path))[..., ::-1] for path in (data / "skin/sfa/skin").iterdir()])
    found, bands = (
        SkinModel.default().probability(patches) > 0.55,
        np.digitize(by_color().lab(patches[None])[0, ..., 0], [40, 60]),
    )
    assert min(found[bands == band].mean() for band in range(3)) > 0.9


def test_the_documented_command_gives_the_default_model(data, tmp_path):
    inputs = data / "skin/uci/Skin_NonSkin.txt", data / "skin/jones_rehg/gmm.csv"
    script = Path(__file__).parents[2] / "tools/fit_default_model.py"
    subprocess.run([sys.executable, script, *inputs, tmp_path / "model.json"], check=True)
    refitted = SkinModel.load(tmp_path / "model.json")
    assert np.abs(refitted.probability(COLORS) - SkinModel.default().probability(COLORS)).mean() < 0.002


def test_the_baked_table_decides_as_its_model_does():
    colors = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    model = SkinModel.default()
    exact = model.probability(colors) > 0.55
    assert (model.classify(colors) != exact).sum() < 0.001 * exact.sum()

"""Masks under defaults, in rooms that mislead a fixed colour model."""

import json

import cv2
import numpy as np
import pytest

from engine import Config, Engine, Frame, SkinModel, SyntheticScene, open_source
from engine.people.networks import Networks
from engine.sources.synthetic.body import Part
from engine.sources.synthetic.scene import LIGHTS
from support import SKIN, run_engine

pytestmark = pytest.mark.usefixtures("remembering_networks")
QUICK = Config(mesh=False, backend="cpu")
SMALL = (320, 240)


def masks(frames, config=QUICK):
    engine = Engine(config)
    return [engine.process(frame).mask for frame in frames]


def overlap(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def noisy(color, seed):
    return np.clip(color + np.random.default_rng(seed).normal(0, 2, color.shape), 0, 255).astype(np.uint8)


def repainted(truth, where, color):
    picture = truth.frame.color.copy()
    picture[where] = color
    return Frame(noisy(picture, 0), truth.frame.depth, truth.frame.camera)


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("tone", [0, 0.5, 1])
@pytest.mark.parametrize("depth", [True, False])
def test_every_tone_is_found_in_every_light(tone, light, depth):
    truth = SyntheticScene(tone=tone, light=light, seed=9).truth(0)
    assert overlap(masks([truth.frame if depth else Frame(truth.frame.color)])[0], truth.mask) > 0.9


def test_a_wall_of_the_skin_s_very_colour_is_left_out_as_the_hands_move():
    truths = [SyntheticScene(size=SMALL).truth(index) for index in range(0, 36, 3)]
    frames = [repainted(t, t.depth > 1.99, np.median(t.frame.color[t.mask], axis=0)) for t in truths]
    found = list(zip(masks(frames), truths, strict=True))
    assert min(truth.mask[mask].mean() for mask, truth in found) > 0.97
    assert min(overlap(mask, truth.mask) for mask, truth in found[3:]) > 0.9  # the networks take a moment to see a hand
    assert overlap(masks(frames[:1], Config(adapt=False))[0], truths[0].mask) < 0.3


def test_hands_are_found_with_no_face_in_view():
    truth = SyntheticScene(light="blue", tone=0.9).truth(0)
    hands = truth.mask & (truth.parts != Part.FACE)
    assert overlap(masks([repainted(truth, truth.parts == Part.FACE, (30, 60, 120))])[0], hands) > 0.9


@pytest.mark.parametrize(("face", "hand"), [(1, 0), (0, 1)])
def test_one_person_s_tone_does_not_shut_out_another_s(face, hand):
    truth, other = (SyntheticScene(tone=tone).truth(0) for tone in (face, hand))
    stranger = truth.parts == Part.LEFT_HAND
    both = repainted(truth, stranger, other.frame.color[stranger])
    alone = SyntheticScene(tone=face).truth(0, palms={}).frame
    assert masks([both])[0][stranger].mean() > 0.9
    assert masks([alone] * 2 + [both] * 12)[-1][stranger].mean() > 0.9


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("depth", [True, False])
def test_an_empty_room_stays_empty(light, depth):
    scene = SyntheticScene(light=light, seed=2)
    empty = Frame(noisy(scene._wall_color, 0), *((scene._wall_depth, scene.camera) if depth else ()))
    assert not np.any(masks([empty] * 40))


@pytest.mark.parametrize(("before", "after"), [("warm", "blue"), ("blue", "neutral"), ("neutral", "dim")])
def test_a_change_of_light_is_followed_at_once(before, after):
    truths = [SyntheticScene(light=before if index < 3 else after, size=SMALL).truth(index) for index in range(6)]
    found = masks(truth.frame for truth in truths)
    assert min(overlap(mask, truth.mask) for mask, truth in zip(found, truths, strict=True)) > 0.9


def test_a_slow_fade_is_followed_without_drift():
    truth = SyntheticScene(size=SMALL).truth(0)
    gains = np.linspace((1, 1, 1), (0.45, 0.55, 0.75), 120)
    frames = (
        Frame(noisy(truth.frame.color * gain, at), truth.frame.depth, truth.frame.camera)
        for at, gain in enumerate(gains)
    )
    assert min(overlap(mask, truth.mask) for mask in masks(frames)) > 0.9


def test_skin_with_no_depth_reading_stays(truth):
    depth = np.where(truth.parts == Part.LEFT_HAND, 0, truth.frame.depth)
    assert overlap(masks([Frame(truth.frame.color, depth, truth.frame.camera)])[0], truth.mask) > 0.95


def test_a_print_on_a_shirt_is_not_skin(truth):
    stripes = np.zeros_like(truth.mask)
    stripes[300:400, 280:360] = np.arange(80) % 20 < 8
    mask = masks([repainted(truth, stripes, np.median(truth.frame.color[truth.mask], axis=0))])[0]
    assert mask[stripes].mean() < 0.1
    assert mask[truth.mask].mean() > 0.95


def test_without_depth_a_panel_of_the_skin_s_colour_stays_out(truth):
    panel = np.zeros_like(truth.mask)
    panel[30:110, 60:200] = True
    frame = Frame(repainted(truth, panel, np.median(truth.frame.color[truth.mask], axis=0)).color)
    assert overlap(masks([frame])[0], truth.mask) > 0.95


@pytest.mark.parametrize("tone", [0, 0.6, 1])
@pytest.mark.parametrize("gains", [(1, 0.25), (1, 1.4)], ids=["shaded", "overexposed"])
def test_unevenly_lit_skin_stays(tone, gains):
    truth = SyntheticScene(tone=tone).truth(0)
    gain = np.interp(np.arange(640), np.flatnonzero(truth.mask.any(axis=0))[[0, -1]], gains)[:, None]
    frame = Frame((truth.frame.color * gain).clip(0, 255).astype(np.uint8), truth.frame.depth, truth.frame.camera)
    assert masks([frame])[0][truth.mask].mean() > 0.9


def test_skin_outlasts_a_moment_in_which_the_networks_see_nobody(truth, monkeypatch):
    def blind(*arguments):
        return [np.full_like(output, -9) for output in run(*arguments)]

    engine, run = Engine(QUICK), Networks.run
    engine.process(truth.frame)
    monkeypatch.setattr(Networks, "run", blind)
    results = [engine.process(truth.frame) for _ in range(90)]
    assert not any(track.pixel for track in results[25].tracks if track.label != "other")
    assert overlap(results[25].mask, truth.mask) > 0.9
    assert not results[-1].mask.any()


def test_without_depth_a_still_hand_and_forearm_stay_while_other_skin_moves():
    scene, still = SyntheticScene(size=SMALL), SyntheticScene(size=SMALL).truth(0)
    left = still.parts == Part.LEFT_HAND
    frames = [
        Frame(np.where(np.arange(320)[:, None] > 195, still.frame.color, scene.truth(at).frame.color))
        for at in range(20)
    ]
    assert masks(frames)[-1][left].mean() > 0.9


def test_skin_that_has_been_still_from_the_start_stays():
    truth = SyntheticScene(size=SMALL).truth(0)
    for frame in (truth.frame, Frame(truth.frame.color)):
        assert overlap(masks([frame] * 300)[-1], truth.mask) > 0.9


def test_a_trained_model_is_not_refitted():
    model = SkinModel.fit(np.uint8([(40, 84, 140)]), np.uint8([SKIN]), kind="gaussian")
    frame = SyntheticScene().truth(0).frame
    np.testing.assert_array_equal(
        Engine(Config(model=model, backend="cpu")).process(frame).probability, model.probability(frame.color)
    )


def test_no_adapt_gives_the_fixed_model(tmp_path):
    assert "0 with no skin" in run_engine("demo", "--frames", 1, "--light", "blue", "--tone", 1).stdout
    assert "1 with no skin" in run_engine("demo", "--frames", 1, "--light", "blue", "--tone", 1, "--no-adapt").stdout


@pytest.mark.parametrize(
    ("folder", "index"), [*(("rgbd", at) for at in range(6)), *(("rooms", at) for at in (0, 2, 4, 6, 10, 11))]
)
def test_real_rooms_hold(data, folder, index):
    scene = json.loads((data / folder / "scenes.json").read_text())[index]
    mask = masks(list(open_source(data / folder / scene["source"]))[: scene["frame"] + 1 or None])[-1]
    if not scene["skin"]:
        assert not mask.any()
        return
    inside = cv2.fillPoly(np.zeros(mask.shape, np.uint8), [np.int32(outline) for outline in scene["outline"]], 1)
    assert np.mean([mask[y - 3 : y + 4, x - 3 : x + 4].mean() >= 0.5 for x, y in scene["skin"]]) >= 0.75
    assert inside[mask].mean() >= 0.9

"""Who is found, and who stays who, on the synthetic person."""

import cv2
import numpy as np
import pytest

from engine import Config, Engine, Frame, SkinModel, SyntheticScene
from engine.sources.synthetic.body import Part
from puppets import placed
from support import assert_same_mesh, disc, painted

pytestmark = pytest.mark.usefixtures("remembering_networks")
LABELS = {"face": Part.FACE, "left_hand": Part.LEFT_HAND, "right_hand": Part.RIGHT_HAND}


def assert_on_their_parts(result, parts):
    assert {track.label: parts[round(track.pixel[1]), round(track.pixel[0])] for track in placed(result)} == LABELS


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rolled_camera(truth, turns):
    assert_on_their_parts(Engine().process(Frame(np.rot90(truth.frame.color, turns))), np.rot90(truth.parts, turns))


def test_a_close_up_of_a_hand_with_no_body(truth):
    window = np.s_[130:350, 400:620]
    result = Engine().process(Frame(cv2.resize(truth.frame.color[window], None, fx=2, fy=2)))
    ((label, person),) = ((track.label, track.person) for track in placed(result))
    assert (label.endswith("hand"), person) == (True, None)
    assert (result.mask[::2, ::2] == truth.mask[window]).mean() > 0.99


def test_each_of_two_people_has_their_own_face_and_hands():
    truths = [SyntheticScene(tone=tone, seed=seed).truth(0) for tone, seed in ((0.1, 1), (0.9, 2))]
    result = Engine().process(Frame(np.hstack([truth.frame.color for truth in truths])))
    found = {(track.pixel[0] > 640, track.label, track.person) for track in placed(result)}
    assert len(found) == 6
    assert len({(half, person) for half, _, person in found}) == len({person for *_, person in found}) == 2
    assert all(half[truth.mask].mean() > 0.95 for half, truth in zip(np.hsplit(result.mask, 2), truths, strict=True))


def test_one_who_returns_takes_their_ids_again_and_a_stranger_does_not(truth):
    engine, empty = Engine(Config(mesh=False)), Frame(SyntheticScene()._wall_color.astype(np.uint8))
    stranger = np.where(
        (truth.parts == Part.SHIRT)[..., None], truth.frame.color[..., [0, 2, 1]] // 3, truth.frame.color
    )

    def ids_after(frame, count):
        return {(track.person, track.id) for track in placed([engine.process(frame) for _ in range(count)][-1])}

    first = ids_after(Frame(truth.frame.color), 2)
    assert (len(first), ids_after(empty, 90), ids_after(Frame(truth.frame.color), 40)) == (3, set(), first)
    gone = engine.process(empty)
    assert ids_after(empty, 90) == set()
    assert {track.id for track in gone.tracks} >= {own for _, own in first}
    other = ids_after(Frame(stranger), 40)
    assert (len(other), {person for person, _ in other}, other & first) == (3, {1}, set())


def test_a_hand_that_enters_is_found_within_a_few_frames():
    scene, engine = SyntheticScene(), Engine(Config(mesh=False))
    for at, y in enumerate([0.7] * 8 + [0.45, 0.38, 0.31, 0.24]):
        result = engine.process(scene.truth(at, {Part.LEFT_HAND: np.array([0.25, y, 0.76])}).frame)
    assert {track.label for track in placed(result)} == {"face", "left_hand"}


def test_people_beyond_the_depth_range_are_left_out(truth):
    result = Engine(Config(depth_range=(0.1, 0.85))).process(truth.frame)
    assert {track.label for track in placed(result)} <= {"left_hand", "right_hand", "hand"}
    assert (len(placed(result)), result.mask[truth.parts == Part.FACE].any()) == (2, False)


def test_tracks_do_not_depend_on_where_the_mask_comes_from(truth):
    gloves = SkinModel.fit(np.uint8([(40, 84, 140)]), np.uint8([(205, 150, 120)]), kind="gaussian")
    for settings in ({"adapt": False}, {"model": gloves}, {"segmenter": lambda _: truth.mask}):
        assert_on_their_parts(Engine(Config(**settings)).process(truth.frame), truth.parts)
    given = Engine().process(truth.frame.with_mask("mask", mask := truth.mask | disc(40, 40, 30, (480, 640))))
    assert_on_their_parts(given, truth.parts)
    np.testing.assert_array_equal(given.mask, mask)
    assert [track.pixel for track in given.tracks if track.label == "other"] == [pytest.approx((40, 40), abs=2)]


def test_a_saved_copy_of_the_default_model_acts_as_the_default(tmp_path):
    SkinModel.default().save(tmp_path / "copy.json")
    frame = SyntheticScene(light="blue", tone=1).truth(0).frame
    results = [Engine(Config(model=model)).process(frame) for model in (None, tmp_path / "copy.json")]
    assert_same_mesh(results[0].mesh, results[1].mesh)
    assert results[1].mask.any()


def test_stages_can_be_switched_off(truth, tmp_path):
    whole, meshless, trackless = (
        Engine(Config(**off)).process(truth.frame) for off in ({}, {"mesh": False}, {"tracks": False})
    )
    assert (meshless.tracks, meshless.regions, len(meshless.mesh.faces), trackless.tracks) == (whole.tracks, [], 0, [])
    assert_same_mesh(trackless.mesh, whole.mesh)
    assert Engine(Config(mesh=False, tracks=False)).run([truth.frame], tmp_path)["frames_empty"] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["masks", "preview.png", "run.json"]


@pytest.mark.afresh
def test_runs_repeat_bit_for_bit_whatever_the_threads():
    def follow(threads):
        results = map(Engine(Config(threads=threads)).process, SyntheticScene(70, size=(320, 240)))
        return [(result.mask.tobytes(), result.mesh.vertices.tobytes(), result.tracks) for result in results]

    assert follow(1) == follow(3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 3), (30, 30)])
def test_any_size_of_frame_can_be_searched(shape):
    color, engine = painted(np.random.default_rng(0).random(shape) < 0.7), Engine()
    for depth in (None, np.ones(shape), np.zeros(shape), None, None):
        assert engine.process(Frame(color, depth, SyntheticScene().camera)).mask.shape == shape

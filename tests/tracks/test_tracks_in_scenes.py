from collections import defaultdict

import cv2
import numpy as np
import pytest

from engine import Camera, Config, Engine, Frame, SyntheticScene, open_source
from engine.sources.synthetic.body import PALM_RADIUS, Part
from engine.sources.synthetic.paths import signing_paths
from engine.tracks.smoothing import fit_all
from support import SHAPE, painted, table_in

LABELS = {Part.LEFT_HAND: "left_hand", Part.RIGHT_HAND: "right_hand"}
CAMERA = Camera(300, 300, 159.5, 119.5)
pytestmark = pytest.mark.usefixtures("remembering_networks")


def named(result):
    return {track.label: track for track in result.tracks if track.label != "other"}


@pytest.fixture(scope="module")
def signing(networks):
    """Each act once: crossings, contacts and exits."""
    scene, paths, engine = SyntheticScene(seed=21), signing_paths(480, 21), Engine(Config(nodes=200))
    frames = (scene.truth(at, {part: path[at] for part, path in paths.items()}).frame for at in range(480))
    return paths, [named(engine.process(frame)) for frame in frames]


def test_identities_survive_crossings_contacts_and_exits(signing):
    _, frames = signing
    assert len({(track.id, label) for tracks in frames for label, track in tracks.items()}) == 3
    assert all(tracks.keys() == {"face", *LABELS.values()} for tracks in frames)
    states = {track.state for tracks in frames for track in tracks.values()}
    assert states == {"seen", "touching", "hidden", "out_of_view"}


@pytest.mark.parametrize("part", LABELS)
def test_palms_and_speeds_are_true_and_gaps_are_empty(signing, part):
    path, tracks = signing[0][part], [tracks[LABELS[part]] for tracks in signing[1]]
    assert all((track.pixel is None) == (track.state in ("hidden", "out_of_view")) for track in tracks)
    places = np.array([track.position or [np.nan] * 3 for track in tracks])
    errors = np.linalg.norm(places - path * (1 - PALM_RADIUS / path[:, 2:]), axis=1)
    assert np.nanmedian(errors) < 0.01
    assert np.nanmax(errors) < 0.1
    assert np.isfinite(errors).mean() > 0.7
    assert np.isnan(errors[path[:, 1] > 0.45]).all()
    speeds = np.linalg.norm(fit_all(np.arange(len(path)) / 30, places)[1], axis=1)
    true = np.linalg.norm(np.gradient(path, 1 / 30, axis=0), axis=1)
    assert np.nanmax(speeds) == pytest.approx(true[np.isfinite(speeds)].max(), rel=0.05)


def test_a_resting_hand_does_not_jitter():
    scene, engine = SyntheticScene(), Engine(Config(nodes=100))
    places = [named(engine.process(scene.truth(at, pose=0).frame))["left_hand"].position for at in range(15)]
    assert 0 < np.sqrt(np.var(places, axis=0).sum()) < 0.001


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("has_depth", [True, False])
def test_sides_are_the_person_s_own(truth, mirrored, has_depth):
    flip = np.s_[:, :: -1 if mirrored else 1]
    frame = Frame(truth.frame.color[flip], truth.frame.depth[flip] if has_depth else None, truth.frame.camera)
    result = Engine(Config(mirrored=mirrored)).process(frame)
    assert {region.label for region in result.regions[:3]} == {"face", *LABELS.values()}
    for region in result.regions[:3]:
        columns, rows = np.rint(frame.project(result.mesh.vertices[region.nodes])).astype(int).T
        track = named(result)[region.label]
        assert np.bincount(truth.parts[flip][rows, columns]).argmax() == Part[region.label.upper()]
        assert (region.track, tuple(region.position)) == (track.id, track.position or (*track.pixel, 0))
        assert (track.position is not None) == has_depth
    assert sorted(np.concatenate([region.nodes for region in result.regions])) == list(range(len(result.mesh.ids)))


def test_an_arm_whose_hand_is_out_of_the_picture_is_no_hand(data):
    results = list(map(Engine().process, open_source(data / "rgbd/person")))
    assert {label for result in results for label, track in named(result).items() if track.pixel} == {"face"}
    assert [track.label for track in results[-1].tracks if track.pixel].count("other") == 2


@pytest.mark.parametrize("reading", [0, np.nan, 2.0])
def test_a_fingertip_s_depth_does_not_move_the_hand(truth, reading):
    engine, frame = Engine(), truth.frame
    before = named(engine.process(frame))["left_hand"]
    hand = truth.parts == Part.LEFT_HAND
    tips = hand & (np.indices(hand.shape)[0] < np.nonzero(hand)[0].min() + 30)
    after = named(engine.process(Frame(frame.color, np.where(tips, reading, frame.depth), frame.camera)))["left_hand"]
    assert after.id == before.id
    assert after.position == pytest.approx(before.position, abs=0.003)


def test_a_hand_behind_a_board_is_hidden_and_comes_back_as_itself(truth):
    engine, frame, board = Engine(), truth.frame, np.s_[100:400, 410:640]
    covered = Frame(frame.color.copy(), frame.depth.copy(), frame.camera)
    covered.color[board], covered.depth[board] = (90, 110, 100), 0.5
    tracks = [named(engine.process(each))["left_hand"] for each in [frame] * 2 + [covered] * 20 + [frame] * 8]
    assert {(track.state, track.pixel) for track in tracks[3:22]} == {("hidden", None)}
    assert (tracks[0].state, tracks[-1].state, len({track.id for track in tracks})) == ("seen", "seen", 1)


def test_the_other_hand_does_not_inherit_a_lost_one_s_track():
    scene, engine = SyntheticScene(), Engine()
    left = named(engine.process(scene.truth(0, {Part.LEFT_HAND: np.array([0.25, 0, 0.76])}).frame))["left_hand"]
    for at in range(1, 32):
        now = named(
            engine.process(scene.truth(at, {Part.RIGHT_HAND: np.array([-0.25, 0, 0.76])} if at > 20 else {}).frame)
        )
    assert (now["left_hand"].id, now["left_hand"].pixel) == (left.id, None)
    assert now["right_hand"].position == pytest.approx((-0.245, 0, 0.744), abs=0.01)
    assert (now["right_hand"].person, now["right_hand"].confidence > 0.5) == (left.person, True)


@pytest.mark.parametrize("has_depth", [True, False])
def test_any_mask_gives_sound_tracks(has_depth):
    engine, rng = Engine(Config(nodes=60)), np.random.default_rng(0)
    field = rng.random((12, 16))
    for _ in range(150):
        field = np.roll(field, rng.integers(2), 1) * 0.8 + 0.2 * rng.random(field.shape) ** rng.choice([0.1, 1, 9])
        smooth = cv2.resize(field, SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
        mask, depth = smooth > np.quantile(smooth, rng.choice([0, 0.7, 0.8, 0.9, 1])), np.round(smooth * 9) / 5
        result = engine.process(Frame(painted(mask), depth if has_depth else None, CAMERA, mask=mask))
        assert len({track.id for track in result.tracks}) == len(result.tracks)
        assert all(np.isfinite([*(track.pixel or ()), *(track.position or ())]).all() for track in result.tracks)
        assert sum(len(region.nodes) for region in result.regions) == len(result.mesh.ids)


def test_a_real_palm_is_near_its_model_labelled_landmarks(data):
    results = list(map(Engine().process, open_source(data / "rgbd/realsense_hand")))
    rows = [row for row in table_in(data / "rgbd/realsense_hand_landmarks.csv") if row["n_in_image"] == "21"]
    palms = [
        np.mean([[float(row[f"{axis}{at}"]) for axis in "xy"] for at in (0, 5, 9, 13, 17)], axis=0) for row in rows
    ]
    hands = [[track.pixel for track in named(results[int(row["frame"])]).values() if track.pixel] for row in rows]
    found = [pixels[0] if pixels else (np.inf, np.inf) for pixels in hands]
    assert (np.linalg.norm(np.subtract(found, palms), axis=1) < 25).mean() >= 0.9
    assert len({track.id for result in results for track in named(result).values()}) == 1


def test_a_real_face_and_hands_keep_one_track_and_their_label(data):
    ids = defaultdict(set)
    for result in list(map(Engine().process, open_source(data / "rgbd/kinect_wave")))[1:]:
        for label, track in named(result).items():
            ids[label].add(track.id)
    assert {label: len(own) for label, own in ids.items()} == {"face": 1, "left_hand": 1, "right_hand": 1}
    boxes = {region.label: region.box.mean(axis=0) for region in result.regions}
    assert boxes["left_hand"][0] > boxes["right_hand"][0]
    assert boxes["face"][1] < boxes["right_hand"][1]

import json
import pickle

import numpy as np
import pytest

from engine import Config, Engine, EngineError, Frame, PointCloud, SyntheticScene, open_source
from engine.core.thumbnail import dilate
from engine.sources.synthetic.body import SKIN_PARTS, Part
from engine.tracks.skeleton import HAND_BONES
from support import assert_sound

pytestmark = pytest.mark.usefixtures("networks")
SIDES = {"left_hand": Part.LEFT_HAND, "right_hand": Part.RIGHT_HAND}
KNUCKLES, TIPS = [2, 5, 9, 13, 17], [4, 8, 12, 16, 20]


def last_result(frames, **settings):
    return list(map(Engine(Config(joints=True, **settings)).process, frames))[-1]


def by_label(result):
    return {track.label: track for track in result.tracks}


def bones(joints):
    return np.linalg.norm(np.subtract(*joints[HAND_BONES.T]), axis=1).reshape(5, 4)


@pytest.fixture(scope="module")
def result(truth, networks):
    return last_result([truth.frame])


@pytest.mark.parametrize("curl", [0.2, 0.8])
def test_knuckles_and_fingertips_are_where_the_scene_has_them(curl):
    truths = [SyntheticScene(seed=3).truth(index, curl=curl) for index in range(4)]
    tracks, truth = by_label(last_result(each.frame for each in truths)), truths[-1]
    for label, part in SIDES.items():
        joints = tracks[label].joints
        errors = np.linalg.norm(joints[[KNUCKLES, TIPS]] - [truth.knuckles[part], truth.fingertips[part]], axis=2)
        assert np.median(errors) < 0.008
        assert np.abs(truth.frame.camera.project(joints) - tracks[label].joints_px).mean() < 3
        assert tracks[label].normal[2] < -0.85  # both palms face the camera


@pytest.mark.parametrize("offset", [-0.07, 0.08, 1.0, np.nan])
def test_a_finger_does_not_take_the_depth_of_what_is_before_or_behind_it(truth, offset):
    tip, depth = truth.fingertips[Part.LEFT_HAND][1], truth.frame.depth.copy()
    u, v = np.rint(truth.frame.camera.project(tip)).astype(int)
    depth[v - 14 : v + 14, u - 10 : u + 10] = tip[2] + offset
    hand = by_label(last_result([Frame(truth.frame.color, depth, truth.frame.camera, mask=truth.mask)]))["left_hand"]
    assert np.linalg.norm(hand.joints[8] - tip) < 0.02


def test_joints_come_in_every_frame_and_repeat_with_any_threads():
    frames = list(SyntheticScene(8))
    runs = [list(map(Engine(Config(joints=True, threads=threads)).process, frames)) for threads in (1, 3)]
    one, other = ([[track.to_dict() for track in result.tracks] for result in run] for run in runs)
    assert json.dumps(one, allow_nan=False) == json.dumps(other)
    spans = [np.ptp(by_label(result)["left_hand"].joints_px, axis=0)[0] for result in runs[0]]
    assert len(set(np.round(spans, 3))) == len(frames)  # flow alone would keep the hand's shape
    assert pickle.loads(pickle.dumps(runs[0][0])).tracks[1].to_dict() == one[0][1]


def test_without_depth_there_are_pixels_and_without_the_setting_nothing(truth):
    tracks = by_label(last_result([Frame(truth.frame.color)]))
    hand, face = tracks["right_hand"], tracks["face"]
    assert (hand.joints_px.shape, hand.relief_px.shape, face.arms_px.shape) == ((21, 2), (21,), (6, 2))
    assert hand.joints is face.arms is face.joints_px is None
    assert hand.normal[2] < -0.7
    assert (hand.angles.shape, hand.rotation.shape, hand.measured.tolist()) == ((5, 4), (3, 3), [False] * 21)
    plain = Engine().process(truth.frame).tracks
    assert all(track.joints_px is track.joints is track.normal is track.arms_px is None for track in plain)
    assert json.loads(json.dumps([track.to_dict() for track in plain]))[0]["shoulder_width"] == pytest.approx(
        0.32, abs=0.04
    )
    with pytest.raises(EngineError, match="--no-tracks"):
        Config(joints=True, tracks=False)
    with pytest.raises(EngineError, match="no picture"):
        Engine(Config(joints=True)).process(PointCloud(truth.points))


def test_arms_hang_from_the_shoulders_and_end_at_the_hands(result):
    tracks = by_label(result)
    np.testing.assert_allclose(tracks["face"].arms[:2], [(0.15, 0.075, 1.04), (-0.15, 0.075, 1.04)], atol=0.04)
    np.testing.assert_array_equal(tracks["face"].arms[4:], [tracks[label].joints[0] for label in SIDES])


def test_a_mirror_image_changes_the_names_and_not_the_geometry(truth, result):
    plain, mirrored = by_label(result), by_label(last_result([truth.frame], mirrored=True))
    assert mirrored["left_hand"].normal == plain["right_hand"].normal
    np.testing.assert_array_equal(mirrored["face"].arms_px[::2], plain["face"].arms_px[1::2])


def test_each_track_has_its_own_mesh(truth, result):
    for label, part in (SIDES | {"face": Part.FACE}).items():
        mesh = result.mesh_of(by_label(result)[label].id)
        assert_sound(mesh)
        columns, rows = np.rint(truth.frame.project(mesh.vertices)).astype(int).T
        assert set(truth.parts[rows, columns]) & set(SKIN_PARTS) == {part}
        assert mesh.to_trimesh().body_count == 1
        assert np.isin(mesh.ids, result.mesh.ids).all()
        for tip in truth.fingertips.get(part, ()):
            assert np.linalg.norm(mesh.vertices - tip, axis=1).min() < 0.015
    assert not len(result.mesh_of(99).faces)


def test_a_hand_s_mesh_holds_no_table_even_if_the_mask_does(truth):
    depth, hand = truth.frame.depth.copy(), truth.parts == Part.LEFT_HAND
    table = dilate(hand, 14) & ~hand
    depth[table] = truth.palms[Part.LEFT_HAND][2] + 0.07
    result = last_result([Frame(truth.frame.color, depth, truth.frame.camera, mask=truth.mask | table)])
    assert truth.distance(result.mesh_of(by_label(result)["left_hand"].id).vertices).max() < 0.02


def test_a_real_hand_s_mesh_leaves_out_its_bare_arm_and_its_bones_keep_their_lengths(data):
    results = list(map(Engine(Config(joints=True)).process, open_source(data / "rgbd/realsense_hand")))
    hands = [(result, track) for result in results for track in result.tracks if track.joints is not None]
    lengths = np.array([bones(track.joints) for _, track in hands])
    fingers = lengths[:, :, 1:].sum(axis=2)
    assert len(hands) > 70
    assert (fingers.std(axis=0) < 0.025 * fingers.mean(axis=0)).all()
    assert (np.abs(lengths[:, 2].sum(axis=1) - 0.19) < 0.04).all()
    reaches = [
        np.linalg.norm(result.mesh_of(track.id).vertices - track.position, axis=1).max() for result, track in hands
    ]
    assert np.median(reaches) < 0.13


def test_measured_fingertips_are_found(data):
    tips = np.array(json.loads((data / "rooms/nyu_hand/truth/joints.json").read_text())["xyz_m"])[[8, 6, 4, 2, 0]]
    (hand,) = (track for track in last_result(open_source(data / "rooms/nyu_hand")).tracks if track.joints is not None)
    assert np.linalg.norm(hand.joints[TIPS] - tips, axis=1).mean() < 0.01

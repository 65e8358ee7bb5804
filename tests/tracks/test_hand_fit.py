"""The fit on the synthetic hand's depth, with its true joints in the network's place."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from engine import SyntheticScene
from engine.core.rotations import quaternion_of
from engine.people.landmarks import HandPose
from engine.people.parts import Hand, palm_of
from engine.sources.synthetic.body import Part
from engine.tracks.hand_angles import angles_of
from engine.tracks.hand_fit import HandFit, Surface
from engine.tracks.hand_model import BALLS, CLEARANCES, PAIRS

SCENE, LEFT, HOME = SyntheticScene(), Part.LEFT_HAND, np.array([0.2, 0.03, 0.7])


def posed(at=0, palm=HOME, curl=0.2):
    """The true joints, and the surface."""
    truth = SCENE.truth(at, {LEFT: palm}, pose=0, curl=curl)
    middles = truth.capsules[truth.capsules[:, -1] == LEFT][9::3, 3:6]
    knuckles, tips = truth.knuckles[LEFT], truth.fingertips[LEFT]
    wrist = palm + 0.05 * (palm - knuckles[2]) / np.linalg.norm(palm - knuckles[2])
    fingers = np.stack([knuckles, middles, (middles + tips) / 2, tips], axis=1)
    fingers[0] = (wrist + knuckles[0]) / 2, knuckles[0], middles[0], tips[0]
    return np.vstack([wrist, *fingers]), Surface(truth.frame.depth, truth.mask, SCENE.camera)


def seen(joints, **fields):
    pixels = SCENE.camera.project(joints)
    return Hand(0, pixels, palm_of(pixels), 1, **{"looks_left": True, "shape": joints - joints.mean(axis=0)} | fields)


def fitted(fit, hand, surface, at=0, depth=HOME[2]):
    return fit.joints(hand, depth, surface, at / 30)


def played(poses, hands=None):
    fit, hands = HandFit(), hands or [seen(joints) for joints, _ in poses]
    return np.array(
        [fitted(fit, hands[at], surface, at, joints[9, 2])[0] for at, (joints, surface) in enumerate(poses)]
    )


@pytest.fixture(scope="module")
def rest():
    return posed()


@pytest.mark.parametrize("rate", [0.04, 0.2])
def test_fingers_that_close_fast_lag_by_less_than_a_frame(rate):
    poses = [posed(at, curl=0.1 + rate * max(at - 1, 0)) for at in range(6)]
    tips, unhurried = played(poses)[-1, 8::4], played([poses[-1]] * 6)[-1, 8::4]
    step = np.linalg.norm((poses[-1][0] - poses[-2][0])[8::4], axis=1)
    assert (np.linalg.norm(tips - unhurried, axis=1) < step).all()


def test_a_hand_that_moves_fast_does_not_lag():
    poses = [posed(at, HOME + at * np.array([-0.03, 0.02, -0.05])) for at in range(4)]
    assert np.linalg.norm(played(poses)[-1] - poses[-1][0], axis=1).mean() < 0.008


def test_the_network_s_jitter_is_damped_and_more_so_when_looking_ahead(rest):
    shaken = [seen(rest[0] + noise) for noise in np.random.default_rng(0).normal(0, 0.003, (20, 21, 3))]
    knowing = [
        replace(hand, ahead=((at + 1) / 30, HandPose(1, after.joints, 1, after.shape)))
        for at, (hand, after) in enumerate(zip(shaken, shaken[1:] + shaken[:1], strict=True))
    ]
    alone = np.array([fitted(HandFit(), hand, rest[1])[0] for hand in shaken])
    runs = alone, played([rest] * 20, shaken), played([rest] * 20, knowing)
    steps = [np.linalg.norm(np.diff(run, axis=0), axis=2).mean() for run in runs]
    assert steps[0] * 0.8 > steps[1] > steps[2] * 1.5


def test_readings_of_a_table_do_not_move_the_hand_and_are_not_called_measured(rest):
    (joints, surface), fit = rest, HandFit()
    before, measured = fitted(fit, seen(joints), surface)
    assert measured.all()
    depth = surface.depth.copy()
    depth[: round(SCENE.camera.project(joints[9])[1]) + 12] = HOME[2] + 0.15
    after, measured = fitted(fit, seen(joints), surface._replace(depth=depth), 1)
    assert np.abs(after - before).max() < 0.01
    assert measured[[0, 8, 12]].tolist() == [True, False, False]
    assert fitted(fit, seen(joints), surface._replace(depth=surface.depth + 0.17), 2) is None


def test_a_thumb_behind_the_palm_is_not_pulled_up_to_it(rest):
    joints = rest[0].copy()
    joints[2:5] = joints[[0, 9, 13]].mean(axis=0) + np.array([(-30, 20, 30), (-10, 0, 45), (10, -10, 45)]) / 1000
    fit, measured = fitted(HandFit(), seen(joints, looks_left=False), rest[1])
    assert fit[4, 2] > HOME[2] + 0.025
    assert not measured[4]


def test_fingers_neither_bend_backward_nor_share_their_space(rest):
    joints, surface = rest[0].copy(), rest[1]._replace(mask=rest[1].mask.copy())
    surface.mask[: round(SCENE.camera.project(joints[9])[1])] = False  # so that only the network speaks for them
    joints[7:9] = joints[6] + np.outer((1, 2), (0, -0.012, 0.018))
    joints[14:17] = joints[10:13] + np.array((0.003, 0, 0))
    fit = fitted(HandFit(), seen(joints), surface)[0]
    first, second = (bone / np.linalg.norm(bone) for bone in (fit[6] - fit[5], fit[7] - fit[6]))
    assert second[2] - first[2] < np.radians(20)
    gaps = np.linalg.norm(np.subtract(*(BALLS @ fit)[PAIRS.T]), axis=1)
    assert (gaps > 0.6 * CLEARANCES).all()


def test_angles_are_those_of_the_hand_whatever_its_side_and_turn():
    flat, bent = (posed(curl=curl)[0] for curl in (0.2, 0.7))
    angles, rotation = angles_of(bent, True)
    np.testing.assert_allclose((angles - angles_of(flat, True)[0])[2, :3], (0.5, 0.5, 0), atol=0.02)
    assert (np.diff(angles[1:, 3]) < 0).all()  # spread is toward the thumb
    turn = Rotation.from_rotvec((1, -2, 0.5))
    turned = angles_of(turn.apply(bent), True)
    np.testing.assert_allclose(turned[0], angles, atol=1e-9)
    np.testing.assert_allclose(turned[1], turn.as_matrix() @ rotation, atol=1e-9)
    np.testing.assert_allclose(angles_of(bent * (-1, 1, 1), False)[0], angles, atol=1e-9)
    assert (np.linalg.det(rotation), rotation[2, 2]) == pytest.approx((1, -1), abs=0.02)


def test_quaternions_are_scipy_s():
    for turn in (*Rotation.random(20, rng=0), Rotation.from_rotvec((0, 3.1415, 0))):
        np.testing.assert_allclose(quaternion_of(turn.as_matrix()), turn.as_quat(canonical=True), atol=1e-9)

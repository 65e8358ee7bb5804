"""The decoding of each network, against what MediaPipe 0.10.14 itself found in the synthetic scene."""

import json
from pathlib import Path

import numpy as np
import pytest

from engine.people import landmarks
from engine.people.crops import Crop
from engine.people.detectors import BODIES, FACES, PALMS
from engine.people.inference import Inference

REFERENCE = json.loads((Path(__file__).parent / "mediapipe_reference.json").read_text())


@pytest.fixture
def picture(truth):
    return truth.frame.color


def gaps(points, expected):
    return np.linalg.norm(points - np.array(expected), axis=1)


def test_the_body_s_joints_are_the_same_without_its_silhouette(networks, truth):
    inference, crop = Inference(networks, truth.frame.color), Crop(320, 400, 700)
    whole = inference.body(crop)
    bare = inference.body(crop, whole._replace(silhouette="kept"))
    assert (bare.presence, bare.silhouette) == (whole.presence, "kept")
    np.testing.assert_array_equal(np.c_[bare.joints, bare.world], np.c_[whole.joints, whole.world])


def test_a_face(networks, picture):
    (face,) = FACES.detect(networks, picture, Crop.whole(picture))
    assert gaps(face.points, REFERENCE["face"]).max() < 0.3
    assert face.score == pytest.approx(REFERENCE["face_score"], abs=0.05)


def test_a_body(networks, picture):
    (found,) = BODIES.detect(networks, picture, Crop.whole(picture))
    body = landmarks.body_pose(networks, picture, landmarks.body_crop(*found.points[:2]))
    is_shown = np.array(REFERENCE["visibility"]) > 0.9
    assert np.median(gaps(body.joints[:33], REFERENCE["body"])[is_shown]) < 3
    assert np.abs(body.visibility[:33] - REFERENCE["visibility"]).mean() < 0.03
    assert (body.silhouette_in(np.eye(2, 3), (640, 480)) > 0).sum() == pytest.approx(
        REFERENCE["silhouette_pixels"], rel=0.05
    )


def test_hands(networks, picture):
    palms = PALMS.detect(networks, picture, Crop.whole(picture))
    hands = [landmarks.hand_pose(networks, picture, landmarks.crop_of_palm(palm)) for palm in palms]
    for joints, side in zip(REFERENCE["hands"], REFERENCE["sides_if_mirrored"], strict=True):
        hand = min(hands, key=lambda hand: gaps(hand.joints, joints).mean())
        assert gaps(hand.joints, joints).mean() < 1.5  # MediaPipe's is in floats, and from another palm detector
        assert hand.leftness > 0.4 if side == "Right" else hand.leftness < 0.6  # one of the two is in doubt
        own = landmarks.crop_of_hand(hand.joints)
        for crop in (
            own,
            landmarks.recropped(networks, picture, own._replace(side=1.4 * own.side, angle=own.angle + 0.4)),
        ):
            assert gaps(landmarks.hand_pose(networks, picture, crop).joints, joints).mean() < 5


def test_figures(networks, picture):
    share = (landmarks.figures_in(networks, picture) > 0.5).mean()
    assert share * 640 * 480 == pytest.approx(REFERENCE["figure_pixels"], rel=0.05)

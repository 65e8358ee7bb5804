"""A face's landmarks in metres, and what is measured of them."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from engine import Config, Engine, Frame, SyntheticScene
from engine.people.layout import FACE_OPPOSITES
from engine.tracks.face_measures import axes_of, expression_of
from engine.tracks.tracker import Tracker
from puppets import HandPuppet, Prop, Puppet, box, measure

PERSON = Puppet()


def face_in(tracks):
    return next(track for track in tracks if track.label == "face")


def metres_of(*things, parts=()):
    known = PERSON.known(landmarks=PERSON.landmarks())
    return face_in(measure(Tracker(False, True), [PERSON, *things], [known, *parts]).tracks).landmarks


@pytest.fixture(scope="module")
def face(networks, truth):
    return face_in(Engine(Config(joints=True, mesh=False)).process(truth.frame).tracks)


def test_landmarks_lie_on_the_true_surface(face, truth):
    assert np.percentile(truth.distance(face.landmarks), 90) < 0.006
    np.testing.assert_allclose(truth.frame.project(face.landmarks), face.landmarks_px)


@pytest.mark.parametrize("ahead", [0.05, 0.3])
def test_what_hides_most_of_a_face_does_not_pull_its_landmarks_forward(ahead):
    pulled = (metres_of() - metres_of(Prop(box(130, 20, 164, 80), depth=1 - ahead)))[:, 2]
    assert np.percentile(pulled, 95) < 0.02  # the puppet's face is flat, and its landmarks are not
    assert abs(np.median(pulled)) < 0.002


def test_a_hand_that_lies_on_a_face_does_not_either():
    hand = HandPuppet((150, 60), 16, depth=0.985)
    assert np.percentile(metres_of(hand, parts=[hand])[:, 2], 40) > 0.995


def test_a_face_that_is_all_but_hidden_has_no_metres():
    hand = HandPuppet((160, 62), 50, depth=0.8)
    assert metres_of(hand, Prop(box(130, 20, 190, 80), depth=0.8), parts=[hand]) is None


@pytest.mark.usefixtures("networks")
@pytest.mark.parametrize("degrees", [(25, 0, 0), (0, -25, 0), (0, 0, 30)])
def test_the_head_s_turn_is_measured_with_and_without_depth(degrees):
    scene, engines = SyntheticScene(), [Engine(Config(joints=True, mask=False)) for _ in range(2)]
    frames = [scene.truth(at, {}, head=tuple(np.radians(degrees) * at / 3)).frame for at in range(4)]
    flat = [Frame(frame.color, None, frame.camera) for frame in frames]
    for engine, own, slack in zip(engines, (frames, flat), (5, 9), strict=True):
        first, *_, last = (face_in(engine.process(frame).tracks).head for frame in own)
        np.testing.assert_allclose(np.degrees(np.subtract(last, first)), degrees, atol=slack)


def measures(points):
    return expression_of(points, *axes_of(points))


def test_an_expression_does_not_depend_on_the_head_s_size_or_turn(face):
    points = np.column_stack([face.landmarks_px, face.landmarks_z_px])
    turned = 3 * Rotation.from_euler("yxz", (40, -20, 70), degrees=True).apply(points) + 100
    assert measures(turned) == pytest.approx(face.expression)


@pytest.mark.parametrize(
    ("name", "moved", "way"),
    [
        ("left_brow", [282, 283, 285, 293, 295, 296, 334, 336], (0, -3, 0)),
        ("right_eye", [158, 159, 160], (0, -3, 0)),
        ("mouth_open", [14, 87, 317], (0, 3, 0)),
        ("mouth_wide", [291], (3, 0, 0)),
    ],
)
def test_each_measure_answers_to_its_own_part(face, name, moved, way):
    points = np.column_stack([face.landmarks_px, face.landmarks_z_px])
    points[moved] += way
    changes = np.subtract(measures(points), face.expression)
    assert [field for field, change in zip(face.expression._fields, changes, strict=True) if change > 0.02] == [name]


def test_a_mirror_image_gives_the_person_s_own_sides(face, truth):
    twin = face_in(Engine(Config(joints=True, mesh=False, mirrored=True)).process(truth.frame).tracks)
    assert twin.head == (-face.head.yaw, face.head.pitch, -face.head.roll)
    assert twin.expression.left_brow == face.expression.right_brow
    np.testing.assert_array_equal(twin.landmarks_px[FACE_OPPOSITES], face.landmarks_px)
    np.testing.assert_array_equal(twin.body_px[[2, 7, 11, 32]], face.body_px[[5, 8, 12, 31]])
    np.testing.assert_array_equal(twin.arms_px[:2], twin.body_px[11:13])

"""Painted people, and stand-ins for the networks that see them as each test says.

A puppet's scores are what the networks answer for it, so a test can make any of them fail or err. Places are in pixels.
"""

from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np

from engine import Frame
from engine.core.lookahead import Clock
from engine.core.thumbnail import Thumbnail
from engine.core.workers import Workers
from engine.people import landmarks as joint
from engine.people.crops import Crop
from engine.people.detectors import BODIES, PALMS, Detection
from engine.people.landmarks import BodyPose, FacePose, HandPose
from engine.people.layout import RIGID, RIGID_CM
from engine.people.parts import Face, Hand, People, Person, palm_of, size_of
from engine.people.stage import PeopleStage
from support import CAMERA, SHAPE, SKIN

WALL, SHIRT, WALL_DEPTH = (60, 85, 105), (30, 50, 190), 2.5
UP = np.array([0.0, -1.0])
_FINGERS = [
    [(x * (1 + 0.3 * at), y - 0.29 * at) for at in range(4)]
    for x, y in ((-0.3, -0.95), (-0.09, -1), (0.12, -0.95), (0.32, -0.85))
]
OPEN_HAND = np.array([(0, 0), (-0.25, -0.2), (-0.45, -0.42), (-0.62, -0.62), (-0.75, -0.8), *np.concatenate(_FINGERS)])
OPEN_HAND -= palm_of(OPEN_HAND)
_FACE_POINTS = np.array([(-0.2, -0.18), (0.2, -0.18), (0, 0), (0, 0.14), (-0.5, 0), (0.5, 0)])
_IDS = count()
_GRAIN = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(SHAPE, np.float32), (0, 0), 2)
GRAIN = _GRAIN / _GRAIN.std()


@dataclass(frozen=True)
class HandPuppet:
    at: tuple  # the middle of its palm
    size: float = 24
    depth: float = 0.8
    color: tuple = SKIN
    grain: float = 6  # levels; without any, flow has only its outline to go by
    leftness: float = 0.5
    score: float = 0.9  # the palm detector's
    presence: float = 0.95  # the hand network's
    views: tuple = (0, np.inf)  # the sides of the crops in which the detector finds it
    turn: float = 0.0  # radians; the detector finds it in crops that are turned about as far
    holds_up: bool = True  # if not, the hand network puts it where no second look finds it
    is_plain: bool = False  # the networks attend to it, and not to a hand beside it
    is_painted: bool = True

    @property
    def joints(self):
        return self.at + self.size * OPEN_HAND

    def pose(self):
        return HandPose(self.presence, self.joints, self.leftness, np.insert(0.08 * OPEN_HAND, 2, 0, axis=1))

    def detection(self, _):
        return Detection(self.score, np.array(self.at, float), self.size, self.joints[[0, 5, 9]])

    def known(self, **fields):
        """As the people stage would give it."""
        fields = {"id": next(_IDS), "looks_left": self.leftness > 0.5, "shape": self.pose().shape} | fields
        return Hand(joints=self.joints, palm=palm_of(self.joints), confidence=self.presence, **fields)

    def layers(self):
        outline = np.zeros(SHAPE, np.uint8)
        stroke(outline, self.joints[[0, 1, 5, 9, 13, 17, 0]], 0.2 * self.size)
        cv2.fillConvexPoly(outline, np.int32(np.rint(self.joints[[0, 1, 5, 9, 13, 17]])), 1)
        for finger in self.joints[1:].reshape(5, 4, 2):
            stroke(outline, finger, 0.16 * self.size)
        return [(outline > 0, self.color, self.depth)]


@dataclass(frozen=True)
class Puppet:
    at: tuple = (160, 50)  # the middle of the face
    width: float = 40
    depth: float = 1.0
    color: tuple = SKIN
    clothes: tuple = SHIRT
    grain: float = 6
    palms: tuple = (None, None)  # where the body network sees the left and the right hand
    face_score: float = 0.9
    score: float = 0.9  # the body detector's
    presence: float = 0.95  # the body network's
    head_error: tuple = (0, 0)  # by which the body network misplaces the head
    views: tuple = (0, np.inf)
    is_painted: bool = True

    @property
    def joints(self):
        joints = np.zeros((35, 2))
        for pair, place in (
            (joint.EYES, (0.2, -0.18)),
            (joint.MOUTH, (0.15, 0.14)),
            (joint.EARS, (0.5, 0)),
            (joint.SHOULDERS, (1.1, 1.3)),
            (joint.ELBOWS, (1.9, 2.8)),
            (joint.WRISTS, (1.9, 4.2)),
            (joint.INDEX_KNUCKLES, (1.9, 4.6)),
            (joint.LITTLE_KNUCKLES, (1.9, 4.6)),
            (joint.HIPS, (0.7, 4)),
            (joint.KNEES, (0.8, 6)),
            (joint.ANKLES, (0.8, 8)),
            (joint.TOES, (1, 8.4)),
        ):
            joints[pair] = np.multiply(place, [(1, 1), (-1, 1)])
        joints[joint.MIDDLE], joints[joint.RIM] = (0, 4), (0, -1)
        joints = self.at + self.width * joints
        joints[:11] += self.head_error
        for side, palm in enumerate(self.palms):
            if palm is not None:
                hand = HandPuppet(palm, 0.6 * self.width).joints
                joints[joint.WRISTS[side]] = hand[joint.WRIST]
                joints[[joint.INDEX_KNUCKLES[side], joint.LITTLE_KNUCKLES[side]]] = hand[9]
        return joints

    @property
    def visibility(self):
        visibility = np.full(35, 0.99)
        visibility[joint.WRISTS] = [0.01 if palm is None else 0.99 for palm in self.palms]
        return visibility

    @property
    def world(self):
        return np.insert((self.joints - self.joints[joint.MIDDLE]) * 0.145 / self.width, 2, 0, axis=1)

    def landmarks(self):
        """A dome with a mean face's rigid points on it."""
        turns, radii = 2.4 * np.arange(468), np.sqrt(np.arange(468) / 468)
        points = np.column_stack([0.5 * radii * np.cos(turns), 0.56 * radii * np.sin(turns), 0.3 * (radii**2 - 1)])
        points[RIGID] = RIGID_CM / 15
        return FacePose(self.face_score, self.at + self.width * points[:, :2], self.width * points[:, 2])

    def silhouette(self):
        joints, figure = self.joints, np.zeros(SHAPE, np.uint8)
        for limb in ([11, 13, 15], [12, 14, 16], [23, 25, 27], [24, 26, 28], [11, 12, 24, 23, 11]):
            stroke(figure, joints[limb], 0.7 * self.width)
        stroke(figure, [self.at, joints[joint.MIDDLE]], 1.3 * self.width)
        cv2.fillConvexPoly(figure, np.int32(joints[[11, 12, 24, 23]]), 1)
        return figure > 0

    def detection(self, detector):
        at = np.array(self.at, float)
        if detector is BODIES:
            return Detection(self.score, at, self.width, self.joints[joint.MIDDLE :])
        return Detection(self.face_score, at, self.width / 0.9, at + self.width * _FACE_POINTS)

    def body(self):
        crop = Crop.whole(np.empty(SHAPE))
        silhouette = crop.cut(np.where(self.silhouette(), np.float32(9), np.float32(-9)), joint.BODY_SIZE)
        return BodyPose(self.presence, self.joints, self.visibility, silhouette, crop, np.zeros(35), self.world)

    def known(self, number=0, has_body=True, **fields):
        """As the people stage would give them."""
        face = Face(np.array(self.at, float), self.width, UP)
        body = self.body() if has_body else None
        return Person(face, self.presence, body, number, **{"posture": body} | fields)

    def face(self):
        rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
        return np.hypot((columns - self.at[0]) / 0.5, (rows - self.at[1]) / 0.62) < self.width

    def layers(self):
        return [(self.silhouette(), self.clothes, self.depth + 0.02), (self.face(), self.color, self.depth)]


@dataclass(frozen=True, eq=False)
class Prop:
    """Something that no network knows."""

    where: np.ndarray
    color: tuple = SKIN
    depth: float = 1.0
    grain: float = 0
    at: tuple = (0, 0)  # its grain moves with this
    is_painted: bool = True

    def layers(self):
        return [(self.where, self.color, self.depth)]


def stroke(canvas, points, width):
    cv2.polylines(canvas, [np.int32(np.rint(points))], False, 1, max(round(width), 1))
    return canvas > 0


def band(*points, width):
    return stroke(np.zeros(SHAPE, np.uint8), points, width)


def box(left, top, right, bottom):
    inside = np.zeros(SHAPE, bool)
    inside[top:bottom, max(left, 0) : max(right, 0)] = True
    return inside


def area_of(*things):
    """Their bare parts."""
    return np.any([thing.layers()[-1][0] for thing in things], axis=0)


def paint(*things, has_depth=False, wall=WALL, time=None):
    """A frame, with each thing before those listed earlier."""
    color, depth = np.full((*SHAPE, 3), wall, np.float32), np.full(SHAPE, WALL_DEPTH, np.float32)
    for thing in things:
        grain = thing.grain * np.roll(GRAIN, np.int32(np.rint(thing.at))[::-1], (0, 1))
        for where, own, distance in thing.layers() if thing.is_painted else ():
            color[where], depth[where] = own + grain[where, None], distance
    return Frame(color.clip(0, 255).astype(np.uint8), depth if has_depth else None, CAMERA, time=time)


def people_of(*parts, figures=None, is_new_scene=False):
    """Of puppets, or of what is known of them."""
    parts = [part if isinstance(part, Person | Hand) else part.known() for part in parts]
    persons, hands = ([part for part in parts if isinstance(part, kind)] for kind in (Person, Hand))
    return People(
        persons, hands, None if figures is None else cv2.resize(np.float32(figures), (256, 256)), is_new_scene
    )


def moved(thing, right, down=0, **changes):
    return replace(thing, at=(thing.at[0] + right, thing.at[1] + down), **changes)


def gap(one, other):
    return float(np.linalg.norm(np.subtract(one, other)))


class Sight:
    """Stands in for `Inference`: what the networks would see of these puppets."""

    def __init__(self, things, picture, asked=None):
        self.picture, self.things, self.asked = picture, things, [] if asked is None else asked

    def puppets(self, kind, without=()):
        """Less those that are painted out."""
        own = [each for each in self.things if isinstance(each, kind)]
        return [each for each in own if not any(gap(each.joints[0], known.joints[0]) < 3 for known in without)]

    def detect(self, detector, view, without=()):
        self.asked.append(detector)
        to_view = cv2.invertAffineTransform(view.matrix(1))
        shown = [
            each
            for each in self.puppets(HandPuppet if detector is PALMS else Puppet, without)
            if each.views[0] <= view.side <= each.views[1]
            and np.abs(to_view @ (*each.at, 1) - 0.5).max() < 0.5
            and np.cos(view.angle - getattr(each, "turn", 0)) > 0.5
        ]
        found = [found for found in (each.detection(detector) for each in shown) if found.score > detector.least_score]
        return found[:1] if detector is BODIES else found  # like the real one, it attends to one person

    def body(self, crop, outlined=None):
        self.asked.append("body")
        one = nearest(self.puppets(Puppet), lambda one: one.joints[joint.MIDDLE], crop, 0.12)
        return (one or Puppet(presence=0)).body()

    def face(self, crop):
        self.asked.append("face")
        return (nearest(self.puppets(Puppet), lambda one: one.at, crop, 0.3) or Puppet(face_score=0)).landmarks()

    def hand(self, crop, without=()):
        self.asked.append("hand")
        large = [one for one in self.puppets(HandPuppet, without) if crop.side < 6 * size_of(one.joints)]
        one = nearest(large, lambda one: one.at, crop, 0.35) or HandPuppet(crop[:2], presence=0)
        return one.pose()._replace(joints=one.joints + (0 if one.holds_up else 3 * one.size))

    def recropped(self, rough, without=()):
        one = nearest(self.puppets(HandPuppet, without), lambda one: one.at, rough, 0.6)
        return joint.crop_of_hand(one.joints) if one else rough

    def figures(self):
        shown = [each.layers()[0][0] for each in self.things if not isinstance(each, Prop) and each.is_painted]
        return cv2.resize(np.float32(np.any([np.zeros(SHAPE), *shown], axis=0)), (256, 256))


def nearest(puppets, place, crop, reach):
    """To the crop's middle, and within this share of its side. A plain hand wins over any other."""
    near = [one for one in puppets if one.presence and gap(place(one), crop[:2]) < reach * crop.side]
    return min(near, key=lambda one: (not getattr(one, "is_plain", False), gap(place(one), crop[:2])), default=None)


class Stage:
    """The people stage, watching puppets at 30 frames a second."""

    def __init__(self, has_joints=False, **options):
        self.asked, self.clock, self.options = [], Clock(), options
        self.stage = PeopleStage(lambda picture: Sight(self.things, picture, self.asked), Workers(1), has_joints)

    def push(self, *things, **options):
        self.things, frame = things, paint(*things, **self.options | options)
        self.stage.push(Thumbnail(frame), self.clock.tick(frame.time))

    def show(self, *things, frames=1, **options):
        """Who is there after so many frames."""
        for _ in range(frames):
            self.push(*things, **options)
            people = self.stage.pop()
        return people

    def in_hindsight(self, casts):
        """Who is there in each frame, with all of them known."""
        for things in casts:
            self.push(*things)
        return [self.stage.pop() for _ in casts]

    def frames_until(self, condition, *things, most=400, **options):
        return next((at for at in range(most) if condition(self.show(*things, **options))), np.inf)


def confirmed(people):
    """The hands that are no guesses, from left to right in the picture."""
    return sorted((hand for hand in people.hands if not hand.is_guess), key=lambda hand: hand.palm[0])


def measure(tracker, things, parts, has_depth=True, skin=None):
    """Unless `skin` is given, it is the things' bare parts."""
    skin = area_of(Prop(np.zeros(SHAPE, bool)), *things) if skin is None else skin
    return tracker.measure(Thumbnail(paint(*things, has_depth=has_depth)), people_of(*parts), skin)


def placed(result):
    """The tracks of the faces and hands that are in sight."""
    return [track for track in result.tracks if track.pixel and track.label != "other"]

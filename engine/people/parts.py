"""What is known of each person and hand. Places are in pixels, and sides take the picture not to be mirrored."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import Crop, length
from engine.people.detectors import Detection
from engine.people.landmarks import BodyPose, FacePose, HandPose

LEFT, RIGHT = 0, 1
VISIBLE = 0.5
GUESS = -1
WRIST_SHARE = 0.2  # of the way from the knuckles to the wrist, to the middle of the palm
# A loosely closed hand, with the wrist at the origin and the knuckles 1 along the first axis.
_FINGERS = [[(along, across) for along in (1.0, 1.3, 1.45, 1.55)] for across in (-0.3, -0.1, 0.1, 0.3)]
_NINE_POINTS = np.indices((3, 3)).reshape(2, -1).T - 1
_TYPICAL_HAND = np.array([(0, 0), (0.3, -0.2), (0.5, -0.3), (0.7, -0.35), (0.9, -0.35), *np.concatenate(_FINGERS)])


class Face(NamedTuple):
    centre: np.ndarray  # (2,)
    width: float
    upward: np.ndarray  # (2,) unit vector

    @classmethod
    def of_body(cls, joints: np.ndarray) -> Face:
        """The face from a body's head joints, with a width that does not shrink in profile."""
        eyes, mouth, ears = (joints[pair].sum(axis=0) / 2 for pair in (joint.EYES, joint.MOUTH, joint.EARS))
        across, forward = np.subtract(*joints[joint.EARS]), joints[joint.NOSE] - ears
        width = max(np.hypot(length(across), 1.4 * length(forward)), 2 * length(eyes - mouth), 1.0)
        return cls(0.35 * eyes + 0.45 * mouth + 0.2 * ears, float(width), _unit(eyes - mouth))

    @classmethod
    def of_detection(cls, found: Detection) -> Face:
        """The face from a detection. In profile the box centres on the nose, so the ears pull the centre back."""
        return cls(
            0.75 * found.centre + 0.25 * found.points[4:].mean(axis=0),
            0.9 * found.size,
            _unit(found.points[:2].mean(axis=0) - found.points[3]),
        )

    @property
    def leftward(self) -> np.ndarray:
        """Toward the person's own left, if they face the camera."""
        return np.array([-self.upward[1], self.upward[0]])

    def probes(self) -> np.ndarray:
        """(9, 2) points on a grid over the face, for optical flow."""
        return self.centre + 0.3 * self.width * _NINE_POINTS

    def body_crop(self) -> Crop:
        hips = self.centre - 4 * self.width * self.upward
        return joint.body_crop(hips, self.centre + self.width * self.upward)


@dataclass(frozen=True, eq=False)
class Person:
    face: Face
    confidence: float
    body: BodyPose | None
    number: int = -1  # their identity for the whole take
    is_faceless: bool = False  # only the body network saw them
    is_missed: bool = False  # their last keyframe did not find them
    # Set only in the stage's output, with `has_joints`.
    landmarks: FacePose | None = None
    posture: BodyPose | None = None  # more exact joints than `body`, which flow moves; a keyframe's silhouette

    def shows(self, *joints: int) -> bool:
        return self.body is not None and all(self.body.visibility[at] > VISIBLE for at in joints)

    def arm_end(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The wrist and the knuckles, by the body's joints."""
        assert self.body is not None
        wrist, index, little = (
            self.body.joints[pair[side]] for pair in (joint.WRISTS, joint.INDEX_KNUCKLES, joint.LITTLE_KNUCKLES)
        )
        return wrist, (2 * index + little) / 3


@dataclass(frozen=True, eq=False)
class Hand:
    id: int  # its tracklet's, or GUESS
    joints: np.ndarray  # (21, 2)
    palm: np.ndarray  # (2,) its middle, which is steadier than the joints
    confidence: float
    person: int | None = None
    side: int | None = None
    looks_left: bool = False  # the likelier side, also where `side` is not known
    shape: np.ndarray | None = None  # see HandPose; only if the network saw the hand in this frame
    relief: np.ndarray | None = None  # see HandPose; set along with `shape`
    last_shape: np.ndarray | None = None  # `shape` at the last sighting
    ahead: tuple[float, HandPose] | None = None  # the time and pose of its next sighting, when looking ahead
    depth: float = 0.0  # metres, when it was last seen; 0 if unknown
    doubt: float = 0.0  # standard deviation of its position, in hand sizes
    is_missed: bool = False  # the last inference did not find it

    @classmethod
    def guessed(cls, person: Person, side: int) -> Hand:
        """A typical hand at the end of an arm, for when only the body network has placed it."""
        assert person.body is not None
        wrist, knuckles = person.arm_end(side)
        along = knuckles - wrist
        joints = wrist + _TYPICAL_HAND @ np.array([along, (-along[1], along[0])])
        confidence = VISIBLE * float(person.body.visibility[joint.WRISTS[side]])
        return cls(GUESS, joints, palm_of(joints), confidence, person.number, side, side == LEFT)

    @property
    def is_guess(self) -> bool:
        return self.id == GUESS

    @property
    def is_confirmed(self) -> bool:
        """Whether the hand network found it when it last tried."""
        return not (self.is_guess or self.is_missed)

    @cached_property
    def size(self) -> float:
        return size_of(self.joints)


class People(NamedTuple):
    """Who is where in one frame. Nothing changes it later."""

    persons: list[Person]
    hands: list[Hand]
    figures: np.ndarray | None  # see `figures_in`; only while some face or hand has no body silhouette
    is_new_scene: bool
    is_cut: bool = False  # the scene is new because the picture changed all at once
    is_repeat: bool = False  # the frame duplicates the last one, so no inference ran
    time: float = 0.0  # seconds, on a clock that always runs forward


def circle_of(part: Person | Hand) -> tuple[np.ndarray, float]:
    """The centre and radius that hold all of a face, or of a hand however its fingers lie."""
    return (
        (part.face.centre, 0.85 * part.face.width) if isinstance(part, Person) else (part.joints[9], 1.25 * part.size)
    )


def palm_of(joints: np.ndarray) -> np.ndarray:
    return WRIST_SHARE * joints[joint.WRIST] + (1 - WRIST_SHARE) / 4 * joints[joint.KNUCKLES].sum(axis=0)


def size_of(joints: np.ndarray) -> float:
    """About the length of the palm, also when that points at the camera."""
    lengths = length(joints[9] - joints[0]), 1.5 * length(joints[5] - joints[17]), length(joints[12] - joints[9])
    return max(*lengths, 1.15 * length(joints[2] - joints[17]), 1.0)


def gap_to_arm(joints: np.ndarray, person: Person, side: int) -> float:
    """The mean distance of a hand's wrist and palm from those of the body's arm, in face widths."""
    wrist, knuckles = person.arm_end(side)
    gap = length(joints[joint.WRIST] - wrist) + length(palm_of(joints) - (0.3 * wrist + 0.7 * knuckles))
    return gap / 2 / person.face.width


def is_same_hand(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two (21, 2) sets of joints have their palms in about the same place."""
    gaps = np.hypot(*(one - other).T)
    return bool(gaps[joint.PALM].mean() < 0.45 * max(size_of(one), size_of(other)))


def is_inside(point: np.ndarray, picture: np.ndarray, margin: float = 0.0) -> bool:
    height, width = picture.shape[:2]
    return bool(-margin <= point[0] <= width - 1 + margin and -margin <= point[1] <= height - 1 + margin)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / size if (size := length(vector)) else np.array([0.0, -1.0])

"""The people stage's state for each frame, kept while later frames can still revise it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.people.flow import FlowFrame
from engine.people.inference import Inference
from engine.people.kalman import Estimate, Reading, as_place
from engine.people.landmarks import FacePose, HandPose
from engine.people.markov import IS_LEFT, Odds
from engine.people.outlines import surface_depth
from engine.people.parts import Person, palm_of, size_of

SURE_SIDE = 1.4  # log-odds from which a side is known
JITTER, UNSURE = 0.04, 0.2  # a network's error in part sizes: as a rule, and added as presence falls to 0


@dataclass(frozen=True, eq=False)
class Sighting:
    """A hand, as the network saw it in one picture."""

    pose: HandPose
    time: float
    depth: float  # metres; 0 if unknown
    in_view: float  # the share of its joints that are inside the picture

    @cached_property
    def palm(self) -> np.ndarray:
        return palm_of(self.pose.joints)

    @cached_property
    def size(self) -> float:
        return size_of(self.pose.joints)

    @property
    def reading(self) -> Reading:
        return Reading(as_place(self.palm), (JITTER + UNSURE * (1 - self.pose.presence)) * self.size)

    def joints_at(self, palm: np.ndarray) -> np.ndarray:
        return self.pose.joints + (palm - self.palm)


@dataclass(eq=False)
class Step:
    """One tracklet in one picture. A tracklet is taken to follow one hand, but may slip onto another."""

    last: Sighting  # the latest sighting up to this frame
    motion: Estimate
    shift: Reading | None = None  # since the last frame, by optical flow
    is_seen: bool = False
    is_missed: bool = False  # the network has failed on it since it was last seen
    evidence: Odds = field(default_factory=dict)
    weighed: float = -math.inf  # when it was last compared with an arm
    switching: float = 0.0  # the probability that it has slipped since the last picture
    beliefs: Odds = field(default_factory=dict)  # from the evidence up to here

    @property
    def joints(self) -> np.ndarray:
        return self.last.pose.joints if self.is_seen else self.last.joints_at(self.motion.point)


def is_other_hand(step: Step, other: Step) -> bool:
    """Whether `other` is a second hand: its side is known, and it is opposite to `step`'s or not missed."""
    own, theirs = step.beliefs.get(IS_LEFT, 0.0), other.beliefs.get(IS_LEFT, 0.0)
    return other is not step and abs(theirs) > SURE_SIDE and (own * theirs < 0 or not other.is_missed)


@dataclass(eq=False)
class Moment:
    picture: FlowFrame
    inference: Inference
    time: float  # seconds, on a clock that always runs forward
    persons: list[Person] = field(default_factory=list)
    keyframes: list[Person] = field(default_factory=list)  # the people whom the networks inferred in this frame
    faces: dict[int, FacePose | None] = field(default_factory=dict)  # by person number; only with `has_joints`
    steps: dict[int, Step] = field(default_factory=dict)  # by tracklet
    is_new_scene: bool = False
    is_cut: bool = False

    @property
    def present(self) -> list[Step]:
        """The tracklets that are not missed."""
        return [step for step in self.steps.values() if not step.is_missed]

    def sighting(self, pose: HandPose) -> Sighting:
        depth = surface_depth(self.picture.thumbnail, palm_of(pose.joints), 0.3 * size_of(pose.joints))
        inside = (pose.joints >= 0) & (pose.joints < self.picture.color.shape[1::-1])
        return Sighting(pose, self.time, depth, float(inside.all(axis=1).mean()))

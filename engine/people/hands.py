"""Following hands: by flow, and by the hand network whenever flow may have strayed."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from engine.core.workers import Workers
from engine.people import landmarks as joint
from engine.people.crops import length
from engine.people.flow import FlowFrame, consensus
from engine.people.landmarks import HandPose, hand_pose
from engine.people.networks import Networks
from engine.people.outlines import surface_depth
from engine.people.parts import Hand, is_inside, is_same_hand, palm_of, size_of, steadied
from engine.people.search import PRESENT

FOLLOWED = [0, 1, 2, 5, 6, 9, 10, 13, 14, 17, 18]  # the joints that flow carries
LOOK_EVERY = 8  # frames between looks at most
MISSES = 2  # failed looks that a hand outlasts
REMEMBERED = 15  # frames for which a lost one is kept
DOUBTFUL, ASTRAY = 0.45, 1.0  # hand sizes of doubt that call for a look, and for a wider one
TRAVEL_DOUBT, SCATTER_DOUBT = 0.4, 2.0  # for each pixel that a hand moves, and that its joints disagree
COAST = 0.9  # share of its velocity that a hand keeps in a frame without flow
OVERLAP, FAST = 1.2, 0.4  # hand sizes within which two hands overlap, and a frame at which they pass each other
LEAP = 0.1  # metres toward or from the camera that no hand makes between two looks
UNLIKE, MISMATCH = 3.5, 3.0  # hand sizes from which two sightings are not one hand; what another size or side adds
SHAPE_MEMORY, INHERITED_VOTES = 0.8, 4


class HandFollower:
    def __init__(self) -> None:
        self.hands: list[Hand] = []
        self._lost: list[Hand] = []

    @property
    def has_lost_one(self) -> bool:
        return bool(self._lost)

    def probes(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each hand, the points to follow and how far they are expected to move."""
        points = [hand.joints[FOLLOWED] for hand in self.hands]
        return points, [np.tile(hand.velocity, (len(FOLLOWED), 1)) for hand in self.hands]

    def carry(self, shifts: Sequence[np.ndarray]) -> bool:
        """A hand that passes another would be swept along with it, so it keeps its own course."""
        passing = list(map(self._is_passing, self.hands))
        found = [
            _move(hand, own[:0] if passes else own) or passes
            for hand, own, passes in zip(self.hands, shifts, passing, strict=True)
        ]
        for hand in self._lost:
            _move(hand, np.empty((0, 2)))
        self._lost = [hand for hand in self._lost if hand.unseen < REMEMBERED]
        return any(found)

    def _is_passing(self, hand: Hand) -> bool:
        """Behind another hand, or without depth, by one at speed."""
        for other in self.hands:
            if other is not hand and length(other.palm - hand.palm) < OVERLAP * (other.size + hand.size):
                is_fast = length(other.velocity - hand.velocity) > FAST * hand.size
                if other.depth < hand.depth - LEAP / 2 if other.depth and hand.depth else is_fast:
                    return True
        return False

    def look(self, networks: Networks, workers: Workers, picture: FlowFrame, changes: np.ndarray) -> None:
        """At the hands that flow may have lost."""
        for hand in self.hands:  # flow is blind to plain skin, and to fingers
            hand.doubt += picture.share_near(changes, hand.palm, hand.size)
        due = [hand for hand in self.hands if hand.doubt > DOUBTFUL or hand.misses or hand.unseen >= LOOK_EVERY]
        self._take_up(due, workers.each([partial(_pose_near, networks, picture, hand) for hand in due]), picture)

    def start_other_looks(self, networks: Networks, workers: Workers, picture: FlowFrame) -> Callable[[], None]:
        """At the hands that only flow has placed. What this returns waits for the looks, and corrects the hands."""
        due = [hand for hand in self.hands if hand.unseen and not hand.misses]
        waits = [workers.start(partial(_pose_near, networks, picture, hand)) for hand in due]
        # From the end, so that the caller does those that no thread has begun.
        return lambda: self._take_up(due[::-1], [wait() for wait in waits[::-1]], picture)

    def _take_up(self, due: list[Hand], poses: list[HandPose], picture: FlowFrame) -> None:
        """Where hands meet, a look may find the other one, so what was seen goes to the hand that it is most like."""
        seen = [_hand_of(pose, picture) for pose in poses if pose.presence > PRESENT]
        for unlikeness, at, which in sorted(
            (_unlikeness(hand, new), at, which) for at, hand in enumerate(due) for which, new in enumerate(seen)
        ):
            hand, new = due[at], seen[which]
            is_taken = any(not other.unseen and is_same_hand(other.joints, new.joints) for other in due)
            if hand.unseen and not is_taken and unlikeness < UNLIKE:
                _correct(hand, new)
        for hand in due:
            if hand.unseen:
                hand.misses, hand.confidence = hand.misses + 1, hand.confidence / 2
        kept: list[Hand] = []
        for hand in sorted(self.hands, key=lambda hand: (hand.misses, -hand.confidence)):
            is_there = hand.misses <= MISSES and is_inside(hand.palm, picture.color, hand.size)
            is_new = not any(is_same_hand(hand.joints, other.joints) for other in kept)
            (kept if is_there and is_new else self._lost).append(hand)
        self.hands = [hand for hand in self.hands if hand in kept]

    def add(self, networks: Networks, pose: HandPose, then: FlowFrame, now: FlowFrame, frames: int = 0) -> None:
        """A hand that was found so many frames ago."""
        hand = _hand_of(pose, then)
        if frames:
            _move(hand, now.shifts_since(then, hand.joints[FOLLOWED], np.zeros(2)))
            hand.velocity, hand.unseen = hand.velocity / frames, frames
            if hand.doubt > DOUBTFUL:
                if (pose := _pose_near(networks, now, hand)).presence <= PRESENT:
                    return
                _correct(hand, _hand_of(pose, now))
        if not any(is_same_hand(hand.joints, other.joints) and not other.misses for other in self.hands):
            self._succeed(hand)
            self.hands = [*self.hands, hand]

    def _succeed(self, hand: Hand) -> None:
        """If it is a hand that has just been missed, it keeps that one's side."""
        missed = [*self._lost, *(other for other in self.hands if other.misses)]
        old = min(missed, key=lambda old: _unlikeness(old, hand), default=None)
        if old and _unlikeness(old, hand) < UNLIKE:
            hand.side, hand.side_by_arm, hand.votes = (
                old.side,
                old.side_by_arm,
                old.votes if hand.depth else min(old.votes, INHERITED_VOTES),
            )
            self.hands, self._lost = (
                [other for other in group if other is not old] for group in (self.hands, self._lost)
            )


def _move(hand: Hand, shifts: np.ndarray) -> bool:
    shift, scatter = consensus(shifts)
    hand.velocity = COAST * hand.velocity if shift is None else shift
    hand.joints, hand.palm, hand.unseen = hand.joints + hand.velocity, hand.palm + hand.velocity, hand.unseen + 1
    hand.doubt += min((TRAVEL_DOUBT * length(hand.velocity) + SCATTER_DOUBT * scatter) / hand.size, 0.9 * ASTRAY)
    return shift is not None


def _pose_near(networks: Networks, picture: FlowFrame, hand: Hand) -> HandPose:
    crop = joint.crop_of_hand(hand.joints)
    if hand.misses or hand.doubt > ASTRAY:
        crop = joint.recropped(networks, picture.color, crop._replace(side=1.4 * crop.side))
    return hand_pose(networks, picture.color, crop)


def _hand_of(pose: HandPose, picture: FlowFrame) -> Hand:
    palm = palm_of(pose.joints)
    depth = surface_depth(picture.thumbnail, palm, 0.3 * size_of(pose.joints))
    return Hand(pose.joints, palm, pose.presence, 2 * pose.leftness - 1, depth, shape=pose.shape)


def _unlikeness(old: Hand, new: Hand) -> float:
    """By place, size, handedness and depth."""
    if old.depth and new.depth and abs(old.depth - new.depth) > LEAP * max(old.depth, 1):
        return np.inf
    mismatch = abs(np.log(old.size / new.size)) + max(-old.side_by_shape * new.side_by_shape - 0.1, 0)
    return length(old.palm - new.palm) / old.size + MISMATCH * mismatch


def _correct(hand: Hand, seen: Hand) -> None:
    if hand.doubt > DOUBTFUL:
        hand.velocity = hand.velocity + 0.7 * (seen.palm - hand.palm) / max(hand.unseen, 1)
    hand.joints, hand.size, hand.confidence, hand.depth = seen.joints, seen.size, seen.confidence, seen.depth
    hand.palm, hand.shape = steadied(hand.palm, seen.palm, hand.size), seen.shape
    hand.side_by_shape += (1 - SHAPE_MEMORY) * (seen.side_by_shape - hand.side_by_shape)
    hand.unseen, hand.doubt, hand.misses, hand.sightings = 0, 0.0, 0, hand.sightings + 1

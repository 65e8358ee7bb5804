"""Where on a person skin is to be expected, before any colour is looked at."""

import cv2
import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people import landmarks as joint
from engine.people.outlines import draw_face, draw_hand, surface_depth
from engine.people.parts import Hand, People, Person

ROOM, TRUNK, FIGURE, LIMB, BESIDE, BONE, CORE = range(7)  # of two zones on one cell, the later counts
ODDS = np.array([-5.0, -3.0, -1.0, -1.0, 0.5, 0.5, 3.0], np.float32)  # log-odds of skin in each
BEHIND_HAND, BEHIND_FACE, BEHIND_BODY = 0.12, 0.15, 0.6  # metres behind its middle at which a part has ended
ARMS = np.transpose([joint.SHOULDERS, joint.ELBOWS, joint.WRISTS])


def draw_zones(thumbnail: Thumbnail, people: People) -> tuple[np.ndarray, np.ndarray]:
    """(h, w) uint8 zones; and the bool cells from which skin is traced, since it would be somebody's there."""
    zones = np.zeros(thumbnail.shape, np.uint8)
    if people.figures is not None:  # beside a lone hand that is mostly its arm, and beside a face its clothes
        is_figure = cv2.resize(people.figures, thumbnail.shape[::-1]) > 0.5
        zones[is_figure] = TRUNK if people.persons else FIGURE
    for person in people.persons:
        own = _body_zones(thumbnail, person, [hand for hand in people.hands if hand.person == person.number])
        _add(thumbnail, zones, own, surface_depth(thumbnail, person.face.centre, 0.4 * person.face.width), BEHIND_FACE)
    for hand in people.hands:
        _add(
            thumbnail,
            zones,
            _hand_zones(thumbnail, hand),
            surface_depth(thumbnail, hand.palm, 0.3 * hand.size),
            BEHIND_HAND,
        )
    return zones, (zones >= BONE) | (zones == FIGURE)


def _add(thumbnail: Thumbnail, zones: np.ndarray, own: np.ndarray, depth: float, thickness: float) -> None:
    if depth:
        own[(own == CORE) & (thumbnail.depth > depth + thickness)] = TRUNK
        own[thumbnail.depth > depth + BEHIND_BODY] = ROOM
    np.maximum(zones, own, out=zones)


def _body_zones(thumbnail: Thumbnail, person: Person, hands: list[Hand]) -> np.ndarray:
    zones, face, width = np.zeros(thumbnail.shape, np.uint8), person.face, person.face.width
    middle = BONE if person.is_missed else CORE
    if body := person.body:
        joints, limbs = body.joints, np.full(thumbnail.shape, TRUNK, np.uint8)
        thumbnail.draw_line(limbs, joints[joint.LEGS], 1.1 * width, LIMB)
        thumbnail.draw_line(limbs, joints[ARMS], 0.9 * width, LIMB)
        neck = np.array([face.centre, joints[joint.SHOULDERS].mean(axis=0)])
        thumbnail.draw_line(limbs, neck, width, LIMB)
        thumbnail.draw_line(limbs, neck, 0, BONE)
        draw_face(thumbnail, limbs, face, 1.05, BESIDE, 0.05)
        thumbnail.draw_line(limbs, joints[np.vstack([ARMS, joint.LEGS[:, 1:]])], 0, BONE)
        draw_face(thumbnail, limbs, face, 0.7, middle)
        for hand in hands:  # an arm outruns the silhouette
            forearm = np.array([joints[joint.ELBOWS[hand.side or 0]], hand.joints[joint.WRIST]])
            thumbnail.draw_line(zones, forearm, 0.6 * width, LIMB)
        limbs *= body.silhouette_in(thumbnail.from_pixels, thumbnail.shape[::-1]) > 0
        np.maximum(zones, limbs, out=zones)
    else:
        draw_face(thumbnail, zones, face, 1.4, TRUNK, 0.1)
        thumbnail.draw_line(zones, np.array([face.centre, face.centre - width * face.upward]), width, LIMB)
        draw_face(thumbnail, zones, face, 1.05, BESIDE, 0.05)
        draw_face(thumbnail, zones, face, 0.7, middle)
    return zones


def _hand_zones(thumbnail: Thumbnail, hand: Hand) -> np.ndarray:
    zones, wrist, size = np.zeros(thumbnail.shape, np.uint8), hand.joints[joint.WRIST], hand.size
    is_sure = hand.is_confirmed
    draw_hand(thumbnail, zones, hand, 1.0, TRUNK)
    thumbnail.draw_line(
        zones, np.array([wrist, wrist + 0.4 * (wrist - hand.palm)]), 0.6 * size, BESIDE if is_sure else LIMB
    )
    draw_hand(thumbnail, zones, hand, 0.3 + min(2 * hand.doubt, 0.25), BESIDE if is_sure else LIMB)
    draw_hand(thumbnail, zones, hand, 0.08, CORE if is_sure else BONE)
    return zones

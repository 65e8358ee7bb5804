"""Which skin in a picture is the hand that signs."""

import math
from dataclasses import replace

import cv2
import numpy as np

from engine.config import Config
from engine.core.arrays import on_host
from engine.core.files import StrPath
from engine.core.frame import Frame
from engine.people.networks import Networks
from engine.people.outlines import FINGERS, PALM_OUTLINE
from engine.people.parts import size_of
from engine.pipeline import Engine
from engine.result import Result
from engine.signs.hand import SIDE, HandPatch, cut_hand
from engine.signs.joints import read_joints, rough_joints
from engine.skin.model import SkinModel
from engine.tracks.track import FACE, HANDS, TOUCHING

RIVAL = 0.3  # of the largest piece's area; a smaller one is not the hand
BLANK_SHARE, BLANK_NOISE, OFF_BLANK = 0.6, 2, 20  # of a cut-out's border, which has one colour to within these levels
BARE_SHARE = 0.95  # of a cut-out that is nothing but skin
NECK = 2.2  # palm lengths from a face's middle within which a hand may lie on its skin
FINGER_WIDTH, PALM_RIM = 0.22, 0.36  # of the lines that draw a hand, in the length of its palm


def hand_in_mask(color: np.ndarray, mask: np.ndarray) -> HandPatch | None:
    """Of the large pieces, the one that is most like a hand."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return None
    box = np.s_[top : top + height, left : left + width]
    contours = cv2.findContours(mask[box].view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(contours) == 1:
        return cut_hand(color, mask)
    areas, hands = [cv2.contourArea(contour) for contour in contours], []
    for at in np.argsort(areas)[-3:]:
        if areas[at] >= RIVAL * max(areas):
            piece = cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, at, 1, cv2.FILLED, offset=(left, top))
            if hand := cut_hand(color, piece.view(bool) & mask):
                hands.append((areas[at] ** 0.25 * hand.detail(), at, hand))
    return max(hands)[-1] if hands else None


def hand_engine(weights: StrPath | None = None, threads: int | None = None) -> Engine:
    return Engine(Config(mesh=False, joints=True, backend="cpu", threads=threads, weights=weights))


def hand_in_picture(color: np.ndarray, weights: StrPath | None = None) -> HandPatch | None:
    return signing_hand(hand_engine(weights, 1).process(Frame(color)), Networks(weights))


def signing_hand(result: Result, networks: Networks) -> HandPatch | None:
    """The highest hand that the hand network has confirmed: the other one rests."""
    color, placed = on_host(result.frame.color), {track.id: track for track in result.tracks if track.pixel}
    hands = [
        (own.confidence <= 0.5, own.pixel[1], own.id) for own in placed.values() if own.label in HANDS and own.pixel
    ]
    track = placed[min(hands)[-1]] if hands else None
    mask, rough = (result.mask_of(track.id), track.joints_px) if track else (np.zeros_like(result.mask), None)
    faces = [own.pixel for own in placed.values() if own.label == FACE and own.pixel]
    if track and rough is not None:
        is_at_a_face = any(math.dist(face, rough[9]) < NECK * size_of(rough) for face in faces)
        if track.state == TOUCHING or (is_at_a_face and not track.position):
            mask = (mask if track.position else result.mask) & _around(rough, mask.shape)
    if len(hands) + bool(faces) < 2 and (is_ground := _blank_ground(color)) is not None:
        whole = _whole_cut_out(color, mask, is_ground)
        # A fist can pass for a face, but a portrait has hair or clothes.
        if not faces or whole.sum() >= BARE_SHARE * (~is_ground).sum():
            mask = whole
    if (hand := hand_in_mask(color, mask)) is None:
        return None
    rough = rough_joints(networks, color, hand.centre, 1.15 * SIDE * hand.scale) if rough is None else rough
    return hand if rough is None else replace(hand, joints=read_joints(networks, color, rough))


def _around(joints: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Colour does not tell a hand from the face behind it, so there its joints give its outline."""
    near, points, size = np.zeros(shape, np.uint8), np.rint(joints).astype(np.int32), size_of(joints)
    palm = cv2.convexHull(points[PALM_OUTLINE])
    cv2.fillConvexPoly(near, palm, 1)
    cv2.polylines(near, [palm], True, 1, max(round(PALM_RIM * size), 1))
    return cv2.polylines(near, list(points[FINGERS]), False, 1, max(round(FINGER_WIDTH * size), 1)).view(bool)


def _blank_ground(color: np.ndarray) -> np.ndarray | None:
    border = np.concatenate([color[0], color[-1], color[:, 0], color[:, -1]]).astype(np.int16)
    blank = np.median(border, axis=0)
    if (np.abs(border - blank).max(axis=1) <= BLANK_NOISE).mean() < BLANK_SHARE:
        return None
    return np.asarray(cv2.inRange(color, blank - OFF_BLANK, blank + OFF_BLANK) > 0)


def _whole_cut_out(color: np.ndarray, skin: np.ndarray, is_ground: np.ndarray) -> np.ndarray:
    """Data sets show hands on a blank ground, often under coloured lamps. There, whatever is reddish is skin too."""
    skin = (skin if skin.any() else SkinModel.default().classify(color)) & ~is_ground
    red, green, blue = cv2.split(color)
    figure = ~is_ground & (red >= green - green // 8) & (red > blue)
    pieces = cv2.connectedComponents((figure | skin).view(np.uint8))[1]
    return np.asarray(np.bincount(pieces[skin], minlength=pieces.max() + 1).astype(bool)[pieces])

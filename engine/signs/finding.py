"""Which skin in a picture is the hand that signs."""

import cv2
import numpy as np

from engine.arrays import on_host
from engine.config import Config
from engine.frame import Frame
from engine.pipeline import Engine
from engine.result import Result
from engine.signs.hand import Hand, cut_hand
from engine.skin.model import SkinModel
from engine.tracks.track import FACE, HANDS

RIVAL = 0.3  # of the largest piece's area; a smaller one is not the hand
BLANK_SHARE, BLANK_NOISE, OFF_BLANK = 0.6, 2, 20  # of a cut-out's border, which has one colour to within these levels
BARE_SHARE = 0.95  # of a cut-out that is nothing but skin


def hand_in_mask(color: np.ndarray, mask: np.ndarray) -> Hand | None:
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


def hand_in_picture(color: np.ndarray) -> Hand | None:
    return signing_hand(Engine(Config(mesh=False, backend="cpu", threads=1)).process(Frame(color)))


def signing_hand(result: Result) -> Hand | None:
    """The highest hand that the hand network has confirmed: the other one rests."""
    color, placed = on_host(result.frame.color), [track for track in result.tracks if track.pixel]
    hands = [
        (track.confidence <= 0.5, track.pixel[1], track.id) for track in placed if track.label in HANDS and track.pixel
    ]
    mask = result.mask_of(min(hands)[-1]) if hands else np.zeros_like(result.mask)
    has_face = any(track.label == FACE for track in placed)
    if len(hands) + has_face < 2 and (is_ground := _blank_ground(color)) is not None:
        whole = _whole_cut_out(color, mask, is_ground)
        # A fist can pass for a face, but a portrait has hair or clothes.
        if not has_face or whole.sum() >= BARE_SHARE * (~is_ground).sum():
            mask = whole
    return hand_in_mask(color, mask)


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

"""Which skin in a picture is the hand that signs."""

import cv2
import numpy as np

from engine.arrays import on_host, thinned
from engine.config import Config
from engine.frame import Frame
from engine.pipeline import Engine
from engine.result import Result
from engine.signs.hand import Hand, cut_hand
from engine.skin.scene.faces import find_faces
from engine.skin.scene.glimpse import Glimpse
from engine.tracks.track import FACE, HANDS

RIVAL = 0.3  # of the largest piece's area; a smaller one is not the hand
FACE_VOTES = 12  # a fist gets a few
BLANK_SHARE, BLANK_NOISE, OFF_BLANK = 0.6, 2, 20  # of a cut-out's border, which has one colour to within these levels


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
    result = Engine(Config(nodes=3, backend="cpu", threads=1)).process(Frame(color))
    mask = _whole_cut_out(color, result.mask)
    if any(track.label == FACE for track in result.tracks):
        glimpse, pieces = Glimpse(result.frame), cv2.connectedComponents(mask.view(np.uint8))[1]
        for cells in find_faces(glimpse, FACE_VOTES):
            mask = mask & (pieces != np.bincount(thinned(pieces, glimpse.step)[cells]).argmax())
    return hand_in_mask(color, mask)


def hand_in_stream(result: Result) -> Hand | None:
    """The highest hand: the other one rests."""
    shown = [(track.pixel[1], track.id) for track in result.tracks if track.label in HANDS and track.pixel]
    if not shown:
        return None
    color = on_host(result.frame.color)
    mask = result.mask_of(min(shown)[1])
    return hand_in_mask(color, _whole_cut_out(color, mask) if len(result.tracks) == 1 else mask)


def _whole_cut_out(color: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """Data sets show hands on a blank ground, often under coloured lamps. There, whatever is reddish is skin too."""
    border = np.concatenate([color[0], color[-1], color[:, 0], color[:, -1]]).astype(np.int16)
    blank = np.median(border, axis=0)
    if (np.abs(border - blank).max(axis=1) <= BLANK_NOISE).mean() < BLANK_SHARE:
        return skin
    red, green, blue = cv2.split(color)
    figure = (
        (cv2.inRange(color, blank - OFF_BLANK, blank + OFF_BLANK) == 0) & (red >= green - green // 8) & (red > blue)
    )
    pieces = cv2.connectedComponents((figure | skin).view(np.uint8))[1]
    return np.asarray(np.bincount(pieces[skin], minlength=pieces.max() + 1).astype(bool)[pieces])

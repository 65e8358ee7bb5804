"""Noticing a hand as it enters: skin-coloured motion away from every known face and hand."""

from collections.abc import Sequence

import cv2
import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import Crop, length
from engine.people.flow import FlowFrame
from engine.people.parts import Person, palm_of, size_of

STEP = 2  # pixels of the small picture to a cell
CHROMA, LIGHT = 9, 1.8  # levels of Cr and Cb, and times the luma, within which a colour is the same skin
SMALLEST = 0.04  # least moving area, in square face widths
VIEW = 3.6  # the crop's side, in face widths


def crop_of_moving_skin(
    picture: FlowFrame, changes: np.ndarray, persons: Sequence[Person], hands: Sequence[np.ndarray]
) -> Crop | None:
    """A crop around the densest patch of moving skin, with its top away from the nearest elbow."""
    colors, scale = cv2.cvtColor(picture.small[::STEP, ::STEP], cv2.COLOR_RGB2YCrCb), picture.scale[0] / STEP
    samples = [(person.face.centre, person.face.width) for person in persons] or [
        (palm_of(hand), 1.6 * size_of(hand)) for hand in hands
    ]
    skin = np.full(colors.shape[:2], not samples, np.uint8)  # with nobody known, whatever moves
    for centre, width in samples:
        patch = cv2.getRectSubPix(colors, (max(int(0.4 * width * scale), 1),) * 2, (centre * scale).tolist())
        luma, red, blue = cv2.mean(patch)[:3]
        skin |= cv2.inRange(
            colors, (luma / LIGHT, red - CHROMA, blue - CHROMA), (luma * LIGHT, red + CHROMA, blue + CHROMA)
        )
    moving = skin & changes[::STEP, ::STEP]

    def clear(start: np.ndarray, end: np.ndarray, width: float) -> None:
        first, last = (np.array([start, end]) * scale).astype(int).tolist()
        cv2.line(moving, first, last, 0, min(int(width * scale) + 1, 1000))

    for person in persons:
        clear(
            person.face.centre + 0.3 * person.face.width * person.face.upward,
            person.face.centre - 0.4 * person.face.width * person.face.upward,
            1.4 * person.face.width,
        )
    arms = [(one.body.joints[joint.ARMS[side::2]], one.face.width) for one in persons if one.body for side in (0, 1)]
    for hand in hands:
        clear(palm := palm_of(hand), hand[12], 2.2 * size_of(hand))
        if arms:
            (shoulder, elbow, _), width = min(arms, key=lambda arm: length(arm[0][2] - hand[joint.WRIST]))
            clear(palm, elbow, width)
            clear(elbow, shoulder, width)
    width = max((width for _, width in samples), default=max(picture.color.shape) / 5)
    side = max(int(0.6 * width * scale), 1)
    counts = cv2.boxFilter(moving, cv2.CV_32F, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
    _, most, _, place = cv2.minMaxLoc(counts)
    if most < max(SMALLEST * (width * scale) ** 2, 4):
        return None
    centre = np.array(place) / scale
    elbows = [elbow for person in persons if person.body for elbow in person.body.joints[joint.ELBOWS]]
    base = min(elbows, key=lambda elbow: length(elbow - centre), default=centre + np.array([0, 1]))
    return Crop.upright(centre, VIEW * width, centre - base)

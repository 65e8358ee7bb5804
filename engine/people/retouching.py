"""Making a crop more like what the networks were trained on: well lit, with one bare hand or one person in it."""

from collections.abc import Sequence

import cv2
import numpy as np

from engine.people.crops import Crop
from engine.people.landmarks import BodyPose, HandPose
from engine.people.parts import size_of

BRIGHTEST, MOST_GAIN = 128, 8  # the level that a dim crop is raised to
PAINT, RIM = (128, 128, 128), 0.15  # the grey that hides known parts, and its outline's width in hand sizes
SKIN = np.array([205, 150, 125])
DYED = 1.3  # times as much green or blue as red


def retouch(known: Sequence[HandPose | BodyPose], pixels: np.ndarray, crop: Crop, as_skin: bool = False) -> None:
    """Brighten a dim crop and paint out the `known` parts, in place. `as_skin` recolours a glove as skin."""
    if as_skin:
        middle = _middle(pixels)
        cv2.transform(pixels, np.outer(SKIN, middle) / (middle @ middle + 1), pixels)
    elif (brightest := int(pixels[::8, ::8].max())) < BRIGHTEST:
        cv2.convertScaleAbs(pixels, pixels, min(BRIGHTEST / max(brightest, 1), MOST_GAIN))
    for each in known:
        to_crop = cv2.invertAffineTransform(crop.matrix(len(pixels)))
        if isinstance(each, BodyPose):
            pixels[each.silhouette_in(to_crop, pixels.shape[1::-1]) > -2] = PAINT
        else:
            joints = each.joints @ to_crop[:, :2].T + to_crop[:, 2]
            outline = cv2.convexHull(np.rint(joints).astype(np.int32))
            cv2.fillConvexPoly(pixels, outline, PAINT)
            cv2.polylines(pixels, [outline], True, PAINT, min(round(RIM * size_of(joints)) + 1, len(pixels)))


def is_dyed(picture: np.ndarray, crop: Crop) -> bool:
    """Whether the crop's centre has a strong colour that no skin has, as a glove may."""
    red, *others = _middle(crop.cut(picture, 24))
    return bool(max(others) > DYED * (red + 10))


def _middle(pixels: np.ndarray) -> np.ndarray:
    side = len(pixels)
    return np.array(cv2.mean(pixels[3 * side // 8 : 5 * side // 8, 3 * side // 8 : 5 * side // 8])[:3])

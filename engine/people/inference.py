"""What the networks see in one picture. It has no state, and is all that the stage knows of them."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import Crop
from engine.people.detectors import Detection, Detector
from engine.people.landmarks import BodyPose, HandPose
from engine.people.networks import Networks
from engine.people.parts import size_of

PAINT, RIM = (128, 128, 128), 0.15


class Inference:
    def __init__(self, networks: Networks, picture: np.ndarray) -> None:
        self._networks, self.picture = networks, picture

    def hand(self, crop: Crop, without: Sequence[HandPose] = ()) -> HandPose:
        """A network attends to the plainest thing in its crop, so those that are known can be painted out."""
        return joint.hand_pose(self._networks, self.picture, crop, retouch=partial(_paint_out_hands, without))

    def recropped(self, rough: Crop, without: Sequence[HandPose] = ()) -> Crop:
        return joint.recropped(self._networks, self.picture, rough, partial(_paint_out_hands, without))

    def body(self, crop: Crop) -> BodyPose:
        return joint.body_pose(self._networks, self.picture, crop)

    def figures(self) -> np.ndarray:
        return joint.figures_in(self._networks, self.picture)

    def detect(self, detector: Detector, view: Crop, without: Sequence[BodyPose] = ()) -> list[Detection]:
        return detector.detect(self._networks, self.picture, view, partial(_paint_out_bodies, without))


def _paint_out_hands(hands: Sequence[HandPose], pixels: np.ndarray, crop: Crop) -> None:
    for hand in hands:
        to_crop = cv2.invertAffineTransform(crop.matrix(len(pixels)))
        joints = hand.joints @ to_crop[:, :2].T + to_crop[:, 2]
        outline = cv2.convexHull(np.rint(joints).astype(np.int32))
        cv2.fillConvexPoly(pixels, outline, PAINT)
        cv2.polylines(pixels, [outline], True, PAINT, min(round(RIM * size_of(joints)) + 1, len(pixels)))


def _paint_out_bodies(bodies: Sequence[BodyPose], pixels: np.ndarray, view: Crop) -> None:
    to_view = cv2.invertAffineTransform(view.matrix(len(pixels)))
    for body in bodies:
        pixels[body.silhouette_in(to_view, pixels.shape[1::-1]) > -2] = 128

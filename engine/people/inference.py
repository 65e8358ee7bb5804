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


class Inference:
    def __init__(self, networks: Networks, picture: np.ndarray) -> None:
        self._networks, self.picture = networks, picture

    def hand(self, crop: Crop) -> HandPose:
        return joint.hand_pose(self._networks, self.picture, crop)

    def recropped(self, rough: Crop) -> Crop:
        return joint.recropped(self._networks, self.picture, rough)

    def body(self, crop: Crop) -> BodyPose:
        return joint.body_pose(self._networks, self.picture, crop)

    def figures(self) -> np.ndarray:
        return joint.figures_in(self._networks, self.picture)

    def detect(self, detector: Detector, view: Crop, without: Sequence[BodyPose] = ()) -> list[Detection]:
        return detector.detect(self._networks, self.picture, view, partial(_paint_out, without))


def _paint_out(bodies: Sequence[BodyPose], pixels: np.ndarray, view: Crop) -> None:
    to_view = cv2.invertAffineTransform(view.matrix(len(pixels)))
    for body in bodies:
        pixels[body.silhouette_in(to_view, pixels.shape[1::-1]) > -2] = 128

"""Inference on one frame: the people stage's only access to the networks."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.people import landmarks as joint
from engine.people.crops import Crop
from engine.people.detectors import Detection, Detector
from engine.people.landmarks import PRESENT, BodyPose, FacePose, HandPose
from engine.people.networks import Networks
from engine.people.retouching import is_dyed, retouch


class Inference:
    """A network finds the most salient thing in its crop, so known hands or bodies (`without`) can be painted out."""

    def __init__(self, networks: Networks, picture: np.ndarray) -> None:
        self._networks, self.picture = networks, picture
        self._figures: np.ndarray | None = None

    def hand(self, crop: Crop, without: Sequence[HandPose] = ()) -> HandPose:
        pose = joint.hand_pose(self._networks, self.picture, crop, retouch=partial(retouch, without))
        if pose.presence <= PRESENT and is_dyed(self.picture, crop):
            return joint.hand_pose(self._networks, self.picture, crop, retouch=partial(retouch, without, as_skin=True))
        return pose

    def recropped(self, rough: Crop, without: Sequence[HandPose] = ()) -> Crop:
        return joint.recropped(self._networks, self.picture, rough, partial(retouch, without))

    def body(self, crop: Crop, outlined: BodyPose | None = None) -> BodyPose:
        return joint.body_pose(self._networks, self.picture, crop, partial(retouch, ()), outlined)

    def face(self, crop: Crop) -> FacePose:
        return joint.face_pose(self._networks, self.picture, crop, partial(retouch, ()))

    def figures(self) -> np.ndarray:
        if self._figures is None:
            self._figures = joint.figures_in(self._networks, self.picture)
        return self._figures

    def detect(self, detector: Detector, view: Crop, without: Sequence[BodyPose] = ()) -> list[Detection]:
        return detector.detect(self._networks, self.picture, view, partial(retouch, without))

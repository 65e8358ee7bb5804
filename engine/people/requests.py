"""Requests for hand inference. Each may run several networks, on any thread."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.people.crops import Crop
from engine.people.inference import Inference
from engine.people.landmarks import PRESENT, HandPose
from engine.people.parts import Person
from engine.people.search import Search

WIDER = 1.4


class HandAt(NamedTuple):
    """A hand that is expected in this crop."""

    crop: Crop
    tracklet: int | None = None
    is_rough: bool = False  # the hand may be off centre, or rotated
    without: Sequence[HandPose] = ()

    def infer(self, inference: Inference) -> list[HandPose]:
        if self.is_rough or (pose := inference.hand(self.crop, self.without)).presence <= PRESENT:
            wider = self.crop._replace(side=WIDER * self.crop.side)
            pose = inference.hand(inference.recropped(wider, self.without), self.without)
        return [pose] if pose.presence > PRESENT else []


class HandOnArm(NamedTuple):
    person: Person
    side: int
    known: list[HandPose]

    def infer(self, inference: Inference) -> list[HandPose]:
        search = Search(inference, [], self.known)
        search.hand_on_arm(self.person, self.side)
        return search.new_hands


class PalmsIn(NamedTuple):
    view: Crop
    known: list[HandPose]

    def infer(self, inference: Inference) -> list[HandPose]:
        search = Search(inference, [], self.known)
        search.palms(self.view)
        return search.new_hands


type Request = HandAt | HandOnArm | PalmsIn

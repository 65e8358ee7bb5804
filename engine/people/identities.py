"""Numbering people, and re-identifying by appearance those who come back."""

from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from engine.core.lab import rgb_to_lab
from engine.people.crops import Crop, length
from engine.people.matching import matched
from engine.people.parts import Face, Person

REMEMBERED = 8  # people who have gone, beside those of the last scene
SIDE = 48  # pixels of a crop that is four faces wide
ZONES = np.s_[:5, 16:32], np.s_[8:15, 20:28], np.s_[16:20, 21:27], np.s_[26:, 8:40]  # hair, face, chin and clothes
OTHER_LOOKS = 9.0  # mean Lab distance from which two appearances are different people
OTHER_LIGHT = 1.5  # widens that limit within a scene, where a stranger is less likely
MOMENT = 2.0  # seconds within which nobody in one scene changes places


class Absent(NamedTuple):
    number: int
    looks: np.ndarray
    face: Face | None  # where they were, unless that was another scene
    time: float


class Register:
    def __init__(self) -> None:
        self._numbers = count()
        self._absent: list[Absent] = []

    def numbers_of(self, faces: list[Face], looks: list[np.ndarray], time: float) -> list[int]:
        """A number for each newly detected person: that of a matching absent person, or else a new one."""
        costs = [[_unlikeness(*new, time, old) for old in self._absent] for new in zip(faces, looks, strict=True)]
        known = matched(costs, 1)
        numbers = [self._absent[known[at]].number if at in known else next(self._numbers) for at in range(len(faces))]
        self._absent = [old for old in self._absent if old.number not in numbers][-REMEMBERED:]
        return numbers

    def leave(self, absent: Absent) -> None:
        self._absent.append(absent)

    def cut(self) -> None:
        self._absent = [old._replace(face=None) for old in self._absent]


def looks_of(person: Person, picture: np.ndarray) -> np.ndarray:
    """The appearance descriptor: quartiles of L*, a* and b* in each of `ZONES`, within the silhouette."""
    face = person.face
    bust = Crop.upright(face.centre, 4 * face.width, face.upward, -face.width)
    lab, is_own = rgb_to_lab(bust.cut(picture, SIDE)), np.ones((SIDE, SIDE), bool)
    if person.body:
        is_own = person.body.silhouette_in(cv2.invertAffineTransform(bust.matrix(SIDE)), (SIDE, SIDE)) > 0
    colors = (np.sort(lab[zone][is_own[zone] | ~is_own[zone].any()], axis=0) for zone in ZONES)
    return np.array([own[len(own) * np.arange(1, 4) // 4] for own in colors])


def _unlikeness(face: Face, looks: np.ndarray, time: float, old: Absent) -> float:
    """The cost of matching a detection to an absent person; under 1 if they may be the same."""
    by_looks = np.linalg.norm(looks - old.looks, axis=2).mean() / OTHER_LOOKS
    if old.face is None:
        return float(by_looks)
    by_place = length(face.centre - old.face.centre) / old.face.width
    return float(
        min(by_looks / OTHER_LIGHT + min(0.02 * by_place, 0.2), by_place if time - old.time < MOMENT else np.inf)
    )

"""Numbering people, and knowing one who comes back by how they look."""

from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from engine.people.crops import Crop, length
from engine.people.matching import matched
from engine.people.parts import Face

REMEMBERED = 8  # people who have gone, beside those of the last scene
OTHER_LOOKS = 0.3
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
        """Of those who have just been found."""
        costs = [[_unlikeness(*new, time, old) for old in self._absent] for new in zip(faces, looks, strict=True)]
        known = matched(costs, 1)
        numbers = [self._absent[known[at]].number if at in known else next(self._numbers) for at in range(len(faces))]
        self._absent = [old for old in self._absent if old.number not in numbers][-REMEMBERED:]
        return numbers

    def leave(self, absent: Absent) -> None:
        self._absent.append(absent)

    def cut(self) -> None:
        self._absent = [old._replace(face=None) for old in self._absent]


def looks_of(face: Face, picture: np.ndarray) -> np.ndarray:
    chest = Crop.upright(face.centre, 1.6 * face.width, face.upward, -2 * face.width)
    return np.median(chest.cut(picture, 12, cv2.BORDER_REPLICATE), axis=(0, 1))


def _unlikeness(face: Face, looks: np.ndarray, time: float, old: Absent) -> float:
    """Under 1 if they may be one person."""
    by_looks = np.abs(looks - old.looks).max() / (max(*looks, *old.looks) + 60) / OTHER_LOOKS
    by_place = length(face.centre - old.face.centre) / old.face.width if old.face else np.inf
    return float(min(by_looks + min(0.02 * by_place, 0.2), by_place if time - old.time < MOMENT else np.inf))

"""The networks that find bodies, faces and palms anywhere in a crop. The constants are from MediaPipe's graphs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from engine.core.arrays import logistic
from engine.people import weights
from engine.people.crops import Crop, Retouch
from engine.people.networks import Networks

SAME_THING = 0.3  # intersection over union above which two boxes merge


class Detection(NamedTuple):
    score: float
    centre: np.ndarray  # (2,) of its box
    size: float
    points: np.ndarray  # (K, 2)


@dataclass(frozen=True)
class Detector:
    name: str
    size: int
    layers: tuple[tuple[int, int], ...]  # each layer's stride, and its anchors per cell
    least_score: float

    @cached_property
    def anchors(self) -> np.ndarray:
        grids = ((np.indices((self.size // stride,) * 2)[::-1] + 0.5) * stride for stride, _ in self.layers)
        cells = (
            grid.reshape(2, -1).T.repeat(count, axis=0) for grid, (_, count) in zip(grids, self.layers, strict=True)
        )
        return np.concatenate(list(cells))

    def detect(self, networks: Networks, picture: np.ndarray, crop: Crop, retouch: Retouch = None) -> list[Detection]:
        """The detections in a crop, best first. Overlapping boxes are averaged, weighted by score."""
        pixels = crop.cut(picture, self.size, cv2.BORDER_CONSTANT, retouch)
        offsets, logits = networks.run(self.name, pixels)
        likely = np.flatnonzero(logits[:, 0] > np.log(self.least_score / (1 - self.least_score)))
        likely = likely[np.argsort(-logits[likely, 0], kind="stable")]
        scores, rows = logistic(logits[likely, 0]), offsets[likely].reshape(len(likely), offsets.shape[1] // 2, 2)
        sizes, points = np.abs(rows[:, 1]), np.delete(rows, 1, axis=1) + self.anchors[likely, None]
        low, high, found = points[:, 0] - sizes / 2, points[:, 0] + sizes / 2, []
        free = np.ones(len(likely), bool)
        while free.any():
            best = int(free.argmax())
            shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(axis=1)
            group = free & (shared > SAME_THING * (sizes.prod(axis=1) + sizes[best].prod() - shared))
            group[best] = True
            shares = scores[group] / scores[group].sum()
            places = crop.place(np.tensordot(shares, points[group], 1), self.size)
            size = float((shares @ sizes[group]).max()) * crop.side / self.size
            found.append(Detection(float(scores[best]), places[0], size, places[1:]))
            free &= ~group
        return found


BODIES = Detector(weights.BODY_DETECTOR, 224, ((8, 2), (16, 2), (32, 6)), 0.5)
FACES = Detector(weights.FACE_DETECTOR, 192, ((4, 1),), 0.6)
PALMS = Detector(weights.PALM_DETECTOR, 192, ((8, 2), (16, 6)), 0.5)

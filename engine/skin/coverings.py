"""Noticing cloth over a mouth and nose, so that its colour is not learnt as skin."""

from collections.abc import Sequence

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people.outlines import draw_face
from engine.people.parts import Face
from engine.skin.zones import BESIDE, TRUNK

UNLIKE = 0.14  # distance between two tints
COVERED = 0.4  # share of the lower face


def without_coverings(
    thumbnail: Thumbnail, zones: np.ndarray, faces: Sequence[Face], lab: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """The zones, in which such cloth counts as clothes. It has no usual skin colour, and another tint than the brow.

    `lab` is (3, cells), and `usual` each cell's probability under the default model.
    """
    zones, tints = zones.copy(), (lab[1:] / (lab[0] + 16)).T.reshape(*zones.shape, 2)  # the same in light and shade
    for face in faces:
        brow, jaw, head = np.zeros((3, *zones.shape), np.uint8)
        for cells, scale, lift in ((brow, 0.4, 0.35), (jaw, 0.45, -0.25), (head, 1.2, 0)):
            draw_face(thumbnail, cells, face, scale, 1, lift)
        if not (brow.any() and jaw.any()):
            continue
        own, weights = tints[brow > 0], usual[brow > 0] + 0.05  # hair and glasses count for little
        tint = np.quantile(own, 0.5, axis=0, weights=weights, method="inverted_cdf")
        is_cloth = (np.linalg.norm(tints - tint, axis=2) > UNLIKE) & (
            usual < np.average(usual[brow > 0], weights=weights) / 2
        )
        if is_cloth[jaw > 0].mean() > COVERED:
            zones[is_cloth & (head > 0) & (zones >= BESIDE)] = TRUNK
    return zones

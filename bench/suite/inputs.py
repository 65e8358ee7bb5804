"""Frames, clouds and hands to time."""

import cv2
import numpy as np

from engine import Frame, SyntheticScene
from engine.sources.synthetic.body import Part
from engine.sources.synthetic.paths import signing_paths
from suite.timing import SEED


def waving(size=(640, 480), count=16):
    return list(SyntheticScene(count, size=size, seed=SEED))


def signing(count=450):
    """Hands that cross, touch, leave and return."""
    scene, paths = SyntheticScene(seed=SEED), signing_paths(count, SEED)
    return [scene.truth(at, {part: path[at] for part, path in paths.items()}).frame for at in range(count)]


def far_away(size=(640, 480)):
    """The person, a third of the size."""
    frames = []
    for small in waving((size[0] // 3, size[1] // 3)):
        margins = [
            ((whole - part) // 2, (whole - part + 1) // 2)
            for whole, part in zip(size[::-1], small.depth.shape, strict=True)
        ]
        color, depth = np.pad(small.color, [*margins, (0, 0)], "edge"), np.pad(small.depth + 1.5, margins, "edge")
        frames.append(Frame(color, depth, SyntheticScene(size=size).camera))
    return frames


def all_skin(size=(640, 480)):
    """A rippled surface of skin, close up."""
    rng, camera = np.random.default_rng(SEED), SyntheticScene(size=size).camera
    rows, columns = np.indices(size[::-1], np.float32) / size[1]
    frames = []
    for at in range(8):
        ripple = np.sin(7 * columns + at / 20) * np.cos(6 * rows)
        color = ((0.85 + 0.1 * ripple)[..., None] * (205, 150, 120) + rng.integers(0, 4, (*rows.shape, 3))).astype(
            np.uint8
        )
        frames.append(Frame(color, 0.3 + 0.03 * ripple, camera))
    return frames


def manifold(count, dims):
    """A torus, turned into this many dimensions."""
    rng = np.random.default_rng(SEED)
    around, across = rng.uniform(0, 2 * np.pi, (2, count))
    ring = 1 + 0.4 * np.cos(across)
    torus = np.column_stack([ring * np.cos(around), ring * np.sin(around), 0.4 * np.sin(across)])
    return np.ascontiguousarray(torus @ np.linalg.qr(rng.normal(size=(dims, 3)))[0].T, np.float32)


def masked_pictures(count):
    """Ten people of different tones, in turn."""
    truths = [SyntheticScene(tone=at / 9, seed=SEED + at).truth(0) for at in range(10)]
    return [(truths[at % 10].frame.color, truths[at % 10].mask) for at in range(count)]


def turned_hands(signs, examples):
    """Pictures, labels and masks, of signs that differ in direction."""
    rows = []
    for example in range(examples):
        truth = SyntheticScene(seed=SEED + example).truth(0, {Part.LEFT_HAND: np.array([0.0, 0.0, 0.5])})
        mask = (truth.parts == Part.LEFT_HAND).view(np.uint8)
        for sign in range(signs):
            turn = cv2.getRotationMatrix2D((320, 240), 360 * sign / signs, 1)
            color, skin = (cv2.warpAffine(picture, turn, (640, 480)) for picture in (truth.frame.color, mask))
            rows.append((color * skin[..., None], sign, skin > 0))
    return list(zip(*rows, strict=True))

"""Masks of painted people whose places are given, before any clean-up."""

import numpy as np

from engine import Frame
from engine.backends import select_backend
from engine.core.thumbnail import Thumbnail
from engine.core.workers import Workers
from engine.skin.adaptation import SkinAdapter
from puppets import paint
from support import SHAPE

NOISE = np.random.default_rng(0).normal(0, 1.5, (*SHAPE, 3)).astype(np.float32)


def photograph(*things, **options):
    frame = paint(*things, **options)
    return Frame((frame.color + NOISE).clip(0, 255).astype(np.uint8), frame.depth, frame.camera)


class Masks:
    """Of one stream."""

    def __init__(self, threshold=0.55):
        self.adapter, self.backend = SkinAdapter(threshold, Workers(1)), select_backend("cpu", 1)

    def __call__(self, frame, people, frames=1):
        """The last, if the frame stays for a while."""
        thumbnail, pixels = Thumbnail(frame), self.backend.upload(frame)
        for _ in range(frames):
            guide = self.adapter.guide(thumbnail, people)
        pixels.classify_guided(guide, (0.1, 3.0))
        return pixels.mask()

"""Colour models of every kind, fitted to the same random colours."""

from functools import cache

import numpy as np

from engine import SkinModel
from support import SKIN

RNG = np.random.default_rng(0)
COLORS = RNG.integers(1, 256, (20_000, 3), np.uint8)
SKINS = np.clip(np.array(SKIN) * RNG.uniform(0.7, 1.1, (4000, 1)) + RNG.normal(0, 5, (4000, 3)), 0, 255).astype(
    np.uint8
)


@cache
def fitted(recipe):
    return SkinModel.fit(SKINS, COLORS, **vars(recipe))

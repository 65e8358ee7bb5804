"""Nodes outlast what is only noise."""

import numpy as np

from engine import Frame
from engine.gng import tracking
from support import CAMERA, SHAPE, by_color, disc, painted


def kept_ids(seed=0):
    """Of a disc whose outline frays anew in each frame, as a depth camera's does."""
    rng, engine, ids, kept = np.random.default_rng(seed), by_color(nodes=600), None, []
    for _ in range(25):
        fraying = np.kron(rng.normal(0, 2.5, (SHAPE[0] // 8, SHAPE[1] // 8)), np.ones((8, 8)))
        mask = disc(160, 120, 60 + fraying)
        mesh = engine.process(Frame(painted(mask), np.ones(SHAPE), CAMERA, mask=mask)).mesh
        kept += [] if ids is None else [np.isin(mesh.ids, ids).mean()]
        ids = mesh.ids
    return np.mean(kept)


def test_credit_for_earlier_utility_lets_more_ids_survive_a_fraying_outline(monkeypatch):
    with_credit = kept_ids()
    monkeypatch.setattr(tracking, "FADING", 0.0)
    assert with_credit > 0.9
    assert with_credit > kept_ids() + 0.005

"""The hand network in 8 bits: how near it stays to Google's floats, and how it is kept."""

import numpy as np
import pytest

from engine.people import eight_bits, landmarks, weights
from engine.people.crops import Crop
from engine.people.detectors import PALMS


@pytest.fixture
def floats(networks):
    return weights.load_weights().contents[weights.HAND]


@pytest.fixture
def derive(floats, tmp_path, monkeypatch):
    """As a new process would, with this cache."""
    monkeypatch.setattr(eight_bits, "cache_folders", lambda kind: iter([tmp_path / "cache" / kind]))
    return lambda: eight_bits.in_eight_bits.__wrapped__(floats)


def test_its_joints_are_within_a_pixel_of_the_floats(networks, floats, truth):
    from ai_edge_litert.interpreter import Interpreter

    exact, picture, gaps = Interpreter(model_content=floats), truth.frame.color, []
    exact.allocate_tensors()
    for palm in PALMS.detect(networks, picture, Crop.whole(picture)):
        pixels = landmarks.crop_of_palm(palm).cut(picture, landmarks.HAND_SIZE)
        exact.set_tensor(exact.get_input_details()[0]["index"], pixels[None] / np.float32(255))
        exact.invoke()
        off = networks.run(weights.HAND, pixels)[0] - exact.get_tensor(exact.get_output_details()[0]["index"])
        gaps.append(np.linalg.norm(off.reshape(21, 3)[:, :2], axis=1))
    assert len(gaps) == 2
    assert 0 < np.mean(gaps) < 1


def test_it_is_derived_once_and_again_if_the_copy_is_damaged(derive, tmp_path):
    first = derive()
    (kept,) = (tmp_path / "cache/derived").iterdir()
    written, whole = kept.stat().st_ino, kept.read_bytes()
    assert (derive(), kept.stat().st_ino) == (first, written)
    kept.write_bytes(whole[:1000] + bytes([whole[1000] ^ 1]) + whole[1001:])
    assert (derive(), kept.read_bytes()) == (first, whole)


def test_it_needs_no_cache(derive, floats, tmp_path):
    (tmp_path / "cache").write_text("in the way")
    assert derive() == eight_bits.in_eight_bits(floats)

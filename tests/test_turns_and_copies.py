"""What a caller can get wrong with Engine.start, and what a result shares with it."""

from copy import deepcopy

import numpy as np
import pytest

from engine import Config, Engine, Frame, InputError, PointCloud, SyntheticScene
from support import CAMERA, SHAPE, by_color, disc, painted

MASKS = [disc(80 + 60 * at, 120, 30) for at in range(3)]
FRAMES = [Frame(painted(mask), mask=mask) for mask in MASKS]


def assert_finishes(finish, at):
    np.testing.assert_array_equal(finish().mask, MASKS[at])


def test_a_call_out_of_turn_is_refused_and_changes_nothing(tmp_path):
    engine = by_color()
    first, second = engine.start(FRAMES[0]), engine.start(FRAMES[1])
    for call, cause in (
        (lambda: engine.start(FRAMES[2]), "before you start a third"),
        (second, "in the order"),
        (lambda: engine.process(FRAMES[2]), "Finish it first"),
        (lambda: engine.run(FRAMES, tmp_path / "out"), "Finish it first"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
    assert_finishes(first, 0)
    with pytest.raises(InputError, match="finished already"):
        first()
    third = engine.start(FRAMES[2])
    assert_finishes(second, 1)
    assert_finishes(third, 2)
    assert not (tmp_path / "out").exists()


def test_reset_drops_the_unfinished_frames():
    engine = by_color()
    dropped = engine.start(FRAMES[0]), engine.start(FRAMES[1])
    engine.reset()
    third = engine.start(FRAMES[2])
    for finish in dropped:
        with pytest.raises(InputError, match=r"before reset\(\)"):
            finish()
    assert_finishes(third, 2)


def test_a_frame_that_is_refused_takes_no_turn():
    engine = by_color()
    for _ in range(3):
        with pytest.raises(InputError, match="takes a Frame"):
            engine.start(FRAMES[0].color)
    assert_finishes(engine.start(FRAMES[1]), 1)


def arrays_of(result):
    parts = result, result.frame, result.mesh, getattr(result, "cloud", result), result.graph or result
    values = [value for part in parts for value in getattr(part, "__dict__", {}).values()]
    values += [result.points, *(value for track in result.tracks for value in track)]
    return [value for value in values if isinstance(value, np.ndarray)]


def assert_apart(arrays, others):
    assert arrays
    assert not any(np.shares_memory(one, other) for one in arrays for other in others)


@pytest.mark.parametrize("by_segmenter", [False, True])
def test_a_result_shares_no_array_with_its_frame(by_segmenter):
    color, depth, mask = painted(MASKS[0]), np.ones(SHAPE, np.float32), MASKS[0].copy()
    engine = by_color(segmenter=(lambda _: mask) if by_segmenter else None)
    result = engine.process(Frame(color, depth, CAMERA, mask=None if by_segmenter else mask))
    assert_apart(arrays_of(result), (color, depth, mask))


def test_a_result_shares_no_array_with_its_cloud():
    rng = np.random.default_rng(0)
    cloud = PointCloud(rng.random((300, 3), np.float32), rng.integers(0, 255, (300, 3), np.uint8))
    assert_apart(arrays_of(by_color(nodes=30).process(cloud)), (cloud.points, cloud.colors))


@pytest.mark.usefixtures("networks")
def test_tracks_with_joints_can_be_compared_and_a_repeat_has_its_own():
    frame, engine = SyntheticScene(size=(320, 240)).truth(0).frame, Engine(Config(joints=True))
    first = engine.process(frame)
    tracks, mask = deepcopy(first.tracks), first.mask.copy()
    assert first.tracks == tracks
    assert len({*first.tracks, *tracks}) == 3
    first.tracks[1].joints[0] += 1
    first.mask[:] = False
    assert first.tracks[1] != tracks[1]
    assert tracks[1] != tracks[1]._replace(joints=None)
    second, third = (engine.process(Frame(frame.color, frame.depth, frame.camera, time=at / 60)) for at in (1, 2))
    assert (second.is_repeat, second.time, second.tracks) == (True, 1 / 60, tracks)
    np.testing.assert_array_equal(second.mask, mask)
    assert_apart(arrays_of(second), arrays_of(first) + arrays_of(third))

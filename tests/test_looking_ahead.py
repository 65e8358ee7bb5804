"""Engine.results: how long frames are held, that none is lost, and that every output has the one answer."""

import json
import signal
from concurrent.futures import Future
from dataclasses import replace
from itertools import count, islice
from threading import Event, current_thread, main_thread

import numpy as np
import pytest

from engine import Config, Engine, Frame, InputError, PointCloud, SyntheticScene
from engine.core import lookahead as holding
from engine.people.stage import PeopleStage
from engine.skin.segmenter import Segmenter
from engine.sources.source import OwnFrames
from engine.tracks.tracker import Tracker
from support import (
    assert_refused,
    assert_same_mesh,
    by_color,
    disc,
    painted,
    posix,
    run_engine,
    run_json,
    table_in,
    write_image,
)

pytestmark = pytest.mark.usefixtures("remembering_networks")
TRACKS = Config(mesh=False, backend="cpu")


@pytest.fixture(scope="module")
def scene():
    return list(islice(SyntheticScene(), 12))


def blanks(times):
    """Nobody is in them, and none repeats the last."""
    return [Frame(np.full((24, 32, 3), 100 + 12 * (at % 2), np.uint8), time=time) for at, time in enumerate(times)]


def read_at_each_result(engine, frames, wrap=iter, **options):
    read = []
    return [len(read) for _ in engine.results(wrap(read.append(each) or each for each in frames), **options)]


@pytest.mark.parametrize(
    ("times", "lookahead", "expected"),
    [
        ([0, 0.1, 0.2, 0.3, 0.4], 0.2, [3, 4, 5, 5, 5]),
        ([0, 0.1, 0.2], 0, [1, 2, 3]),
        ([None] * 6, 0.1, [4, 5, 6, 6, 6, 6]),
        ([3, 3, 2, 1, 0], 0.1, [4, 5, 5, 5, 5]),
        ([0, 0.1, 9, 9.1], 1, [3, 3, 4, 4]),
    ],
    ids=["timed", "at once", "untimed", "out of order", "paused"],
)
def test_a_result_waits_for_so_many_seconds_of_frames(times, lookahead, expected):
    assert read_at_each_result(Engine(TRACKS), blanks(times), lookahead=lookahead) == expected


def test_held_frames_have_a_cap_in_bytes(monkeypatch):
    monkeypatch.setattr(holding, "MOST_BYTES", 2.5 * holding.BESIDE_A_FRAME)
    assert read_at_each_result(Engine(TRACKS), blanks([None] * 5)) == [3, 4, 5, 5, 5]


def test_a_live_source_never_waits_and_a_run_by_colour_for_one_frame():
    def live(frames):
        (source := OwnFrames(frames)).is_live = True
        return source

    assert read_at_each_result(Engine(TRACKS), blanks([None] * 3), live) == [1, 2, 3]
    assert read_at_each_result(by_color(backend="cpu"), blanks([None] * 3)) == [2, 3, 3]


def assert_same(one, other):
    for result, twin in zip(one, other, strict=True):
        assert result.tracks == twin.tracks
        np.testing.assert_array_equal(result.mask, twin.mask)
        assert_same_mesh(result.mesh, twin.mesh)


def test_without_lookahead_it_equals_process(scene):
    config = Config(200, joints=True)
    assert_same(Engine(config).results(scene, 0), map(Engine(config).process, scene))


@pytest.mark.afresh
@pytest.mark.parametrize("lookahead", [0.2, 0.3], ids=["in turn", "side by side"])
def test_it_repeats_bit_for_bit_whatever_the_threads_and_though_the_caller_reuses_its_buffers(scene, lookahead):
    def in_one_buffer():
        color, depth = scene[0].color.copy(), scene[0].depth.copy()
        for frame in scene:
            color[...], depth[...] = frame.color, frame.depth
            yield Frame(color, depth, frame.camera, time=frame.time)

    one, three = (Engine(Config(200, joints=True, threads=threads)) for threads in (1, 3))
    assert_same(one.results(scene, lookahead), three.results(in_one_buffer(), lookahead))


@pytest.mark.parametrize("lookahead", [0, 0.07])
def test_each_backend_gives_each_frame_its_own_mask(backend, lookahead):
    masks = [disc(60 + 40 * at, 120, 30) for at in range(5)]
    frames = [Frame(painted(mask), mask=mask) for mask in masks]
    for tracks in (False, True):
        results = Engine(Config(50, backend, tracks=tracks)).results(frames, lookahead)
        np.testing.assert_array_equal([result.mask for result in results], masks)


@pytest.mark.parametrize("failure", [InputError("torn"), KeyboardInterrupt()])
def test_held_frames_are_finished_when_the_source_fails(failure, tmp_path):
    def failing():
        yield from blanks([None] * 4)
        raise failure

    with pytest.raises(type(failure)):
        Engine(TRACKS).run(failing(), tmp_path)
    assert (run_json(tmp_path)["frames"], len(list(tmp_path.glob("masks/*")))) == (4, 4)


@pytest.mark.parametrize(("stage", "name"), [(PeopleStage, "push"), (Segmenter, "finish"), (Tracker, "measure")])
@pytest.mark.parametrize("at", [0, 13, 19])
def test_a_stage_that_fails_on_another_thread_does_so_in_its_frame_s_turn(monkeypatch, stage, name, at):
    def failing(*arguments):
        if next(calls) == at:
            raise InputError("torn")
        return real(*arguments)

    real, calls, times = getattr(stage, name), count(), []
    monkeypatch.setattr(stage, name, failing)
    engine = Engine(replace(TRACKS, threads=3))
    with pytest.raises(InputError, match="torn"):
        times.extend(result.time for result in engine.results(blanks(np.arange(20) / 30), 0.3))
    assert times == pytest.approx(np.arange(at) / 30)
    assert engine.process(blanks([1])[0]).time == 1


@posix
def test_ctrl_c_in_the_middle_of_a_frame_loses_none_that_was_read(tmp_path):
    seen = []

    def segmenter(frame):
        seen.append(frame)
        if len(seen) == 4:
            signal.raise_signal(signal.SIGINT)
        return np.zeros(frame.color.shape[:2], bool)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Engine(replace(TRACKS, segmenter=segmenter)).run(blanks([None] * 9), tmp_path)
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert (run_json(tmp_path)["ended"], run_json(tmp_path)["frames"]) == ("interrupted", 4)


def test_ctrl_c_while_another_thread_seeks_people_leaves_the_engine_in_step(monkeypatch, scene):
    def frames():
        yield from blanks([None] * 12)
        monkeypatch.setattr(Future, "result", interrupted_once)

    def interrupted_once(future):
        if current_thread() is main_thread() and next(waits) == 0:
            raise KeyboardInterrupt
        return real(future)

    engine, real, waits = Engine(replace(TRACKS, threads=2)), Future.result, count()
    with pytest.raises(KeyboardInterrupt):
        list(engine.results(frames()))
    assert any(track.label == "face" for track in engine.process(scene[0]).tracks)


def test_a_slow_search_for_people_does_not_hold_up_the_frames_before_it(monkeypatch):
    def push(*arguments):
        if next(calls) == 28:
            assert given.wait(60)
        real(*arguments)

    real, calls, given = PeopleStage.push, count(), Event()
    monkeypatch.setattr(PeopleStage, "push", push)
    results = Engine(replace(TRACKS, threads=2)).results(blanks([None] * 40))
    early = list(islice(results, 5))
    given.set()
    assert len(early + list(results)) == 40


def test_what_is_no_frame_comes_in_its_turn():
    cloud = PointCloud(np.random.default_rng(0).random((200, 3)))
    results = Engine(Config(20)).results([*blanks([0, 0.1]), cloud, *blanks([0.2]), "text"])
    assert [result.time for result in islice(results, 4)] == [0, 0.1, None, 0.2]
    with pytest.raises(InputError, match="takes a Frame"):
        next(results)


def test_an_engine_that_holds_frames_takes_no_others_until_it_lets_them_go(scene):
    results = (engine := Engine(TRACKS)).results(blanks([None] * 9), 0.1)
    next(results)
    for call in (lambda: engine.process(scene[0]), lambda: engine.results(scene)):
        with pytest.raises(InputError, match="still holds frames"):
            call()
    results.close()
    assert any(track.label == "face" for track in engine.process(scene[0]).tracks)


def test_reset_does_not_drop_held_frames_silently():
    results = (engine := Engine(TRACKS)).results(blanks([None] * 9), 0.1)
    next(results)
    engine.reset()
    others = engine.results(blanks([None] * 9), 0.1)
    next(others)
    with pytest.raises(InputError, match=r"reset\(\) dropped"):
        list(results)
    assert len(list(others)) == 8


@pytest.mark.parametrize("lookahead", [-1, np.nan, np.inf, "1", None])
def test_a_lookahead_that_is_no_time_is_refused_at_once(lookahead):
    with pytest.raises(InputError, match="lookahead must be"):
        Engine(TRACKS).results([], lookahead)


def test_the_command_looks_ahead_unless_it_streams_and_lists_the_cuts(scene, tmp_path):
    for at, picture in enumerate([frame.color for frame in scene[:3]] + [255 - scene[3].color]):
        write_image(tmp_path / f"take/{at}.png", picture)
    for out, options, lookahead in (("plain", ["--joints"], 1), ("streamed", ["--stream"], 0)):
        done = run_engine("run", tmp_path / "take", "--no-mesh", "--out", tmp_path / out, *options)
        assert (run_json(tmp_path / out)["lookahead"], run_json(tmp_path / out)["cuts"]) == (lookahead, [3])
    assert [json.loads(line)["frame"] for line in done.stdout.splitlines()] == [0, 1, 2, 3]
    assert_refused(run_engine("run", tmp_path / "take", "--lookahead", "-1"), "lookahead must be")


def test_every_file_has_a_hand_s_final_side_from_where_it_entered(data, tmp_path):
    from engine import open_source  # a GPU's machine, which collects this file, lacks the readers

    with open_source(data / "hands/rig_b", fps=30) as source:
        Engine(replace(TRACKS, joints=True)).run(islice(source, 20), tmp_path)
    tracks, joints = (
        {(row["frame"], row["label"]) for row in table_in(tmp_path / name)} for name in ("tracks.csv", "joints.csv")
    )
    assert {(str(frame), "right_hand") for frame in range(20)} == joints <= tracks

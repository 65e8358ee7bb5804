"""Engine.process over time, and what it takes and gives."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

from engine import Camera, Config, EngineError, Frame, SkinModel, SyntheticScene
from engine.meshing.mesher import _shift_parts
from engine.sources.synthetic.body import Part
from support import CAMERA, SHAPE, assert_same_mesh, assert_sound, by_color, disc, frame_of, gaps_to, mesh_of, painted

COLOR, DEPTH = painted(disc(160, 120, 50)), np.ones(SHAPE)


def test_nodes_keep_their_ids_and_travel_with_the_skin():
    engine = by_color(nodes=300)
    before = engine.process(frame_of(disc(60, 120, 40))).mesh
    for step in range(1, 11):
        after = engine.process(frame_of(disc(60 + 12 * step, 120, 40))).mesh
    _, then, now = np.intersect1d(before.ids, after.ids, return_indices=True)
    assert len(now) > 0.8 * len(before.ids)
    assert np.linalg.norm(after.vertices[now] - before.vertices[then] - (0.4, 0, 0), axis=1).mean() < 0.012


def test_nodes_move_to_a_hand_that_enters_and_leave_one_that_goes():
    scene, engine = SyntheticScene(), by_color()
    alone, waving = scene.truth(0, palms={}), scene.truth(0, {Part.LEFT_HAND: np.array([0.25, 0, 0.7])})
    first, entered, left = (engine.process(truth.frame).mesh for truth in (alone, waving, alone))
    fresh = mesh_of(waving.frame)
    assert gaps_to(entered, waving.points).mean() < 1.15 * gaps_to(fresh, waving.points).mean()
    on_hand = entered.vertices[:, 0] > 0.12
    assert on_hand.sum() > 0.7 * (fresh.vertices[:, 0] > 0.12).sum()
    assert np.isin(entered.ids[~on_hand], first.ids).mean() > 0.9
    assert np.isin(entered.ids[on_hand], first.ids).mean() < 0.03
    assert len(left.vertices) > 950
    assert left.vertices[:, 0].max() < 0.12


@pytest.mark.parametrize(
    "blank",
    [Frame(COLOR * 0, DEPTH, CAMERA), Frame(COLOR, DEPTH * 0, CAMERA), Frame(COLOR, DEPTH * np.nan, CAMERA)],
    ids=["no skin", "zero depth", "NaN depth"],
)
def test_an_empty_frame_gives_an_empty_mesh_and_tracking_resumes(backend, blank):
    engine, frame = by_color(nodes=200, backend=backend), Frame(COLOR, DEPTH, CAMERA)
    _, before, empty, after = (engine.process(each) for each in (blank, frame, blank, frame))
    assert_sound(empty.mesh)
    assert empty.mesh.vertices.shape == empty.points.shape == (0, 3)
    assert empty.regions == []
    assert np.isin(after.mesh.ids, before.mesh.ids).mean() > 0.9


def test_a_part_that_the_last_sample_missed_is_left_where_it_is():
    nodes = np.float32([[0, 0, 1]])
    _shift_parts(nodes, np.zeros(1, np.int64), 1, np.zeros(1), np.ones(1), np.float32([[0.01, 0, 0]]), 0.1)
    assert nodes.tolist() == [[0, 0, 1]]


def test_size_and_kind_of_frame_may_change(truth):
    engine = by_color()
    for frame in (truth.frame, Frame(COLOR), Frame(COLOR, DEPTH, CAMERA), truth.frame):
        mesh = engine.process(frame).mesh
        assert_sound(mesh, flat=frame.depth is None)
        assert len(mesh.vertices) > 900


def test_runs_repeat_whatever_the_threads_or_warm_up():
    frames = list(SyntheticScene(3))
    one, other = by_color(threads=1), by_color(threads=3)
    other.warm_up()
    for frame in frames:
        assert_same_mesh(one.process(frame).mesh, other.process(frame).mesh)
    assert not np.array_equal(mesh_of(frames[0], seed=1).vertices, mesh_of(frames[0], seed=2).vertices)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "view",
    [
        lambda array: array[..., ::-1].copy()[..., ::-1],
        lambda array: np.pad(array, [(3, 3)] * 2 + [(0, 0)] * (array.ndim - 2))[3:-3, 3:-3],
        lambda array: array.swapaxes(0, 1).copy().swapaxes(0, 1),
        lambda array: array.astype(array.dtype.newbyteorder()),
        read_only,
    ],
    ids=["reversed", "cropped", "transposed", "byte-swapped", "read-only"],
)
def test_array_layout_does_not_matter(backend, view):
    plain = mesh_of(Frame(COLOR, DEPTH, CAMERA), nodes=100, backend=backend)
    assert_same_mesh(plain, mesh_of(Frame(view(COLOR), view(DEPTH), CAMERA), nodes=100, backend=backend))


def test_a_result_outlives_later_frames_and_reused_buffers(backend):
    color, depth, engine = (
        COLOR.copy(),
        DEPTH.astype(np.float32),
        by_color(nodes=100, backend=backend),
    )
    result = engine.process(Frame(color, depth, CAMERA, time=2))
    mask, vertices = result.mask.copy(), result.mesh.vertices.copy()
    color[:], depth[:] = painted(disc(60, 60, 30)), 2
    engine.process(Frame(color, depth, CAMERA))
    np.testing.assert_array_equal(result.mask, mask)
    np.testing.assert_array_equal(result.mesh.vertices, vertices)
    np.testing.assert_allclose(result.probability, SkinModel.default().probability(COLOR), atol=1e-4)
    np.testing.assert_allclose(CAMERA.project(result.points), np.argwhere(mask)[:, ::-1], atol=1e-3)
    assert (result.points[:, 2] == 1).all()
    assert result.time == 2


def test_warm_up_leaves_nothing_to_compile():
    program = """
import numpy as np, sys
from engine import Engine, Frame, SyntheticScene
frames = [*SyntheticScene(12, outliers=0.05), *SyntheticScene(1, size=(1280, 960))]
def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("engine.")]
    return {(name, len(k.signatures)) for m in modules for name, k in vars(m).items() if getattr(k, "signatures", 0)}
engine = Engine()
engine.warm_up()
before = compiled()
for frame in [*frames, Frame(frames[0].color), Frame.from_disparity(frames[0].color, np.full((480, 640), 700))]:
    engine.process(frame)
print(compiled() - before)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Frame(COLOR[..., 0]), "RGB"),
        (lambda: Frame(COLOR / 255), "uint8"),
        (lambda: Frame(COLOR[:0]), "no pixels"),
        (lambda: Frame(np.broadcast_to(np.uint8(0), (10_001, 10_000, 3))), "100 megapixels"),
        (lambda: Frame(COLOR, DEPTH.astype(np.uint16), CAMERA), "unit is unknown"),
        (lambda: Frame(COLOR, DEPTH * 800, CAMERA), "millimetres"),
        (lambda: Frame(COLOR, DEPTH.T, CAMERA), "one pixel grid"),
        (lambda: Frame(COLOR, DEPTH), "intrinsics"),
        (lambda: Frame(COLOR, mask=np.linspace(0, 1, 320) * DEPTH), "Threshold"),
        (lambda: Frame(COLOR, time=np.nan), "time"),
        (lambda: Camera(0, 1, 0, 0), "fx"),
        (lambda: Config(nodes=1_000_001), "1,000,000"),
        (lambda: Config(nodes=2.5), "whole number"),
        (lambda: Config(depth_range=(2, 1)), "near < far"),
        (lambda: by_color(backend="tpu"), "auto, cpu or cuda"),
        (lambda: by_color().process(COLOR), "Frame"),
        (lambda: mesh_of(frame_of(DEPTH > 0, camera=Camera(1e-17, 1e-17, 0, 0))), "intrinsics"),
        (lambda: by_color().segment(COLOR), "B, H, W, 3"),
        (lambda: by_color().segment([COLOR, COLOR[1:]]), "one size"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(EngineError, match=cause):
        make()


def test_a_stack_gets_the_masks_of_its_single_frames(backend):
    rng = np.random.default_rng(0)
    pictures = np.stack([painted(ndimage.gaussian_filter(rng.normal(size=(70, 90)), 1.5) > -0.1) for _ in range(4)])
    engine = by_color(nodes=3, backend=backend)
    np.testing.assert_array_equal(engine.segment(pictures), [engine.process(Frame(each)).mask for each in pictures])
    np.testing.assert_allclose(engine.probability(list(pictures))[3], engine.model.probability(pictures[3]), atol=5e-4)


def test_a_study_that_spans_frames_is_not_upset_by_reused_buffers():
    frames, one, other = list(SyntheticScene(16)), by_color(), by_color()
    for frame in frames:
        reused = Frame(frame.color.copy(), frame.depth.copy(), frame.camera)
        result = one.process(reused)
        reused.color[:], reused.depth[:] = 0, 0
        np.testing.assert_array_equal(result.probability, other.process(frame).probability)


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_frame_full_of_skin_is_all_skin(has_depth):
    ripple = np.sin(np.arange(320) / 30) * np.cos(np.arange(240) / 40)[:, None]
    color = ((0.85 + 0.1 * ripple)[..., None] * (205, 150, 120)).astype(np.uint8)
    assert by_color().process(Frame(color, 0.3 + 0.03 * ripple if has_depth else None, CAMERA)).mask.all()


@pytest.mark.parametrize(
    ("factor", "cause"), [(1e-6, "too near"), (1e-3, "too near"), (1e3, "too far"), (-1, "negative")]
)
def test_depth_in_another_unit_is_refused(truth, factor, cause):
    with pytest.raises(EngineError, match=cause):
        Frame(truth.frame.color, truth.frame.depth * factor, truth.frame.camera)


def test_a_patch_of_absurd_depth_counts_as_unknown(backend):
    mask = disc(100, 120, 30)
    results = [by_color(backend=backend).process(frame_of(mask, np.where(disc(90, 120, 25), z, 1))) for z in (0, 1e-6)]
    assert_same_mesh(results[0].mesh, results[1].mesh)
    assert len(results[0].points) == len(results[1].points)
    assert results[1].regions[0].position[2] == pytest.approx(1)

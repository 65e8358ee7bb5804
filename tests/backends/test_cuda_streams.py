"""The order of work between the caller's streams and the engine's, between GPUs, and between frames."""

from contextlib import closing

import numpy as np
import pytest

from cuda_harness.arrays import ForeignTensor
from engine import BackgroundModel, Frame, InputError
from engine.backends import select_backend
from engine.core.thumbnail import Thumbnail
from engine.meshing import mesher
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from engine.sources.source import OwnFrames
from support import CAMERA, assert_same_mesh, by_color, disc, painted

SHAPE = (40, 50)
MASKS = [disc(18 + 2 * step, 20, 12, SHAPE) for step in range(5)]
PICTURES, DEPTH = np.stack([painted(mask) for mask in MASKS]), np.ones(SHAPE, np.float32)


def overwrite_from_another_stream(cupy, *arrays):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for array in arrays:
            array.fill(0)
        stream.synchronize()


def fetched_in_another_stream(cupy, array):
    with cupy.cuda.Stream(non_blocking=True):
        return array.get()


def on_device(cupy, array):
    array = cupy.asarray(array)
    cupy.cuda.get_current_stream().synchronize()
    return array


@pytest.mark.parametrize("method", ["segment", "probability", "lab"])
def test_a_stack_may_be_overwritten_and_its_result_read_in_any_stream(cupy, method):
    pictures = on_device(cupy, PICTURES)
    result = getattr(by_color(backend="cuda"), method)(pictures)
    overwrite_from_another_stream(cupy, pictures)
    expected = getattr(by_color(backend="cpu"), method)(PICTURES)
    np.testing.assert_allclose(fetched_in_another_stream(cupy, result), expected, atol=0.01)


def test_a_stack_that_the_caller_s_stream_is_still_making_is_waited_for(cupy):
    engine, pictures = by_color(backend="cuda"), on_device(cupy, PICTURES)
    expected = engine.segment(PICTURES)
    for some in (slice(3), slice(3, None)):
        with cupy.cuda.Stream(non_blocking=True):
            masks = engine.segment(pictures[some].copy())
        np.testing.assert_array_equal(masks.get(), expected[some])


def test_a_frame_that_the_caller_s_stream_is_still_making_is_waited_for(cupy):
    backend, mask = select_backend("cuda"), on_device(cupy, MASKS[0])
    with cupy.cuda.Stream(non_blocking=True):
        np.testing.assert_array_equal(backend.upload(Frame(PICTURES[0], mask=mask.copy())).mask(), MASKS[0])


def test_a_started_frame_s_arrays_may_be_overwritten_in_any_stream(cupy):
    color, depth, mask = (on_device(cupy, array) for array in (PICTURES[0], DEPTH, MASKS[1]))
    engine, expected = by_color(nodes=30), by_color(nodes=30).process(Frame(PICTURES[0], DEPTH, CAMERA, mask=MASKS[1]))
    finish = engine.start(Frame(color, depth, CAMERA, mask=mask))
    overwrite_from_another_stream(cupy, color, depth, mask)
    result = finish()
    assert_same_mesh(result.mesh, expected.mesh)
    np.testing.assert_array_equal(fetched_in_another_stream(cupy, result.frame.color), PICTURES[0])


def test_a_stream_that_the_caller_chose_with_use_stays_current_and_is_waited_for(cupy):
    engine, pictures, before = by_color(backend="cuda"), on_device(cupy, PICTURES), cupy.cuda.get_current_stream()
    expected, chosen = engine.segment(PICTURES[:, ::-1]), cupy.cuda.Stream(non_blocking=True)
    engine.segment(PICTURES)
    chosen.use()
    try:
        masks = engine.segment(pictures[:, ::-1].copy())
        engine.process(Frame(pictures[0]))
        assert cupy.cuda.get_current_stream() is chosen
    finally:
        before.use()
    np.testing.assert_array_equal(masks.get(), expected)


@pytest.mark.parametrize("segmenter", [None, lambda frame: frame.color.get()[..., 0] > 200])
def test_a_frame_that_is_made_once_is_read_after_its_tensor_is_refilled(harness, segmenter):
    tensor, engine = ForeignTensor(harness, np.zeros_like(PICTURES[0])), by_color(nodes=30, segmenter=segmenter)
    frame = Frame(tensor)
    for picture in PICTURES[:2]:
        tensor.refill(picture)
        result = engine.process(frame)
        np.testing.assert_array_equal(result.frame.color.get(), picture)
        assert result.mask.sum() > 400


def test_a_frame_s_own_conversions_are_finished_when_it_is_made(cupy):
    depth = on_device(cupy, DEPTH.astype(float))
    frame = Frame(PICTURES[0], depth, CAMERA)
    overwrite_from_another_stream(cupy, depth)
    np.testing.assert_array_equal(frame.depth.get(), DEPTH)


def test_a_caller_s_device_mask_is_left_as_it_is(cupy):
    specks = np.random.default_rng(0).random(SHAPE) < 0.5
    mask = cupy.asarray(specks)
    pixels = select_backend("cuda").upload(Frame(PICTURES[0], mask=mask))
    pixels.rank_filter(5, 9)
    assert not np.array_equal(pixels.mask(), specks)
    np.testing.assert_array_equal(mask.get(), specks)


@pytest.mark.parametrize("name", ["auto", "cpu"])
def test_arrays_are_worked_on_where_they_are_and_not_on_the_current_gpu(harness, name):
    harness.devices = 2
    with harness.device(1):
        color, depth, mask = map(harness.asarray, (PICTURES[0], DEPTH.astype(float), MASKS[0] * np.uint8(255)))
    result = by_color(nodes=30, backend=name).process(Frame(color, depth, CAMERA, mask=mask))
    assert (result.frame.color.device.id, result.frame.depth.device.id) == (1, 1)
    assert_same_mesh(result.mesh, by_color(nodes=30).process(Frame(PICTURES[0], DEPTH, CAMERA, mask=MASKS[0])).mesh)
    assert result.probability.shape == Thumbnail(result.frame).full_depth.shape == SHAPE
    assert not BackgroundModel(backend=name).apply(color).any()


def results_of_a_run(backend_name, frames, is_live=False):
    engine, source, results = by_color(nodes=30, backend=backend_name), OwnFrames(frames), []
    source.is_live = is_live
    with closing(RunLog(engine, source)) as log:
        try:
            run_source(engine, source, log, after_frame=results.append)
        except InputError:
            assert log.ended == "failed"
    return results


@pytest.mark.parametrize(("is_live", "sent"), [(False, [2, 3, 4, 5, 5]), (True, [1, 2, 3, 4, 5])])
def test_in_a_run_of_a_recording_the_gpu_has_the_next_frame_while_the_host_meshes(harness, monkeypatch, is_live, sent):
    build_mesh, seen = mesher.build_mesh, []

    def watched(*arguments):
        mesh = build_mesh(*arguments)
        queued = [name for name, _ in harness.events("launch")]
        seen.append((queued.count("fill_holes"), len(queued) > len(harness.notes)))
        return mesh

    monkeypatch.setattr(mesher, "build_mesh", watched)
    results_of_a_run("cuda", [Frame(color) for color in PICTURES], is_live)
    # No wait for this frame has waited for the next.
    assert seen == [(count, count > number) for number, count in enumerate(sent, 1)]


@pytest.mark.usefixtures("cupy")
def test_looking_ahead_changes_no_result_and_loses_no_frame_before_a_fault():
    def frames():
        color, depth = np.empty_like(PICTURES[0]), np.empty_like(DEPTH)
        for step, picture in enumerate(PICTURES):
            color[...], depth[...] = picture, (700 + step) / 1000
            yield Frame(color, depth, CAMERA)
        raise InputError("The file is cut short.")

    expected, actual = (results_of_a_run(name, frames()) for name in ("cpu", "cuda"))
    assert len(actual) == len(PICTURES)
    for one, other in zip(expected, actual, strict=True):
        np.testing.assert_array_equal(one.mask, other.mask)
        assert_same_mesh(one.mesh, other.mesh)


@pytest.mark.gpu
@pytest.mark.usefixtures("real_gpu")
@pytest.mark.parametrize("method", ["segment", "process", "refill"])
def test_pytorch_may_make_and_overwrite_the_input_in_a_side_stream(method):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a PyTorch that sees the GPU")
    large = PICTURES.repeat(24, axis=1).repeat(24, axis=2)
    engine, expected = by_color(nodes=30), by_color(backend="cpu").segment(large)
    source, busy = torch.as_tensor(large, device="cuda"), torch.rand(4096, 4096, device="cuda")
    reused = torch.zeros_like(source)
    frame = Frame(reused[0])
    torch.cuda.synchronize()
    for stream in [torch.cuda.Stream(), torch.cuda.Stream()] * 5:
        with torch.cuda.stream(stream):
            busy @ busy @ busy  # keeps the stream from making the input at once
            pictures = reused.copy_(source) if method == "refill" else source.clone()
            frame = frame if method == "refill" else Frame(pictures[0])
            result = engine.segment(pictures) if method == "segment" else engine.process(frame)
            pictures.zero_()
        stream.synchronize()
        if method == "segment":
            np.testing.assert_array_equal(result.get(), expected)
        else:
            np.testing.assert_array_equal(result.mask, expected[0])
            np.testing.assert_array_equal(result.frame.color.get(), large[0])

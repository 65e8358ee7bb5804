"""The harness catches the faults that it is there for."""

import numpy as np
import pytest

from cuda_harness.compiler import HarnessError
from engine.backends import select_backend
from engine.backends.protocol import CleanUp
from engine_cuda.buffers import Buffers
from support import disc, frame_of, mesh_of


@pytest.mark.parametrize("barrier", ["the pieces are joined", "the pieces are measured"])
def test_a_removed_barrier_changes_the_regions(harness, barrier):
    frame = frame_of(np.random.default_rng(0).random((40, 70)) < 0.4)

    def cleaned(name):
        pixels = select_backend(name).upload(frame)
        pixels.clean(CleanUp(20, 0, 0.0, 0.0))
        return pixels.mask()

    np.testing.assert_array_equal(cleaned("cuda"), cleaned("cpu"))
    harness.replace(f"__syncthreads();  // {barrier}", "")
    assert not np.array_equal(cleaned("cuda"), cleaned("cpu"))


def test_a_write_past_the_end_is_caught(harness):
    harness.replace(
        "if (pixel >= width * height) return;",
        "if (pixel == width * height) filtered[pixel] = 0; if (pixel >= width * height) return;",
    )
    with pytest.raises(HarnessError, match="filter_depth wrote outside filtered"):
        mesh_of(frame_of(disc(10, 10, 8, (21, 21))), backend="cuda")


def test_a_thread_that_leaves_before_a_barrier_is_caught(harness):
    harness.replace(
        "    if (!weight) return;\n    int point",
        "    if (!weight) return;\n    __syncthreads();\n    int point",
    )
    with pytest.raises(HarnessError, match=r"list_points: .* different places"):
        mesh_of(frame_of(disc(10, 10, 8, (21, 21))), backend="cuda")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a[:-1], "takes 6 arguments, not 5"),
        (lambda a: [a[0], np.int64(64), *a[2:]], "pixels is int"),
        (lambda a: [a[0].view(np.int8), *a[1:]], "mask is unsigned char"),
        (lambda a: [a[0][:, ::2], *a[1:]], "not contiguous"),
        (lambda a: [a[0][1:], *a[1:]], "not aligned"),
        (lambda a: [a[0].get(), *a[1:]], "host array"),
    ],
)
def test_a_launch_must_fit_the_signature(harness, change, cause):
    arguments = [harness.empty((8, 8), np.uint8), 64, 8, 8, 5, harness.empty((8, 8), np.uint8)]
    with pytest.raises(HarnessError, match=cause):
        select_backend("cuda").device.launch("morphology.rank_filter", 64, *change(arguments))


def test_device_arrays_do_not_mix_with_host_arrays(harness):
    for use in (np.asarray, lambda array: array + np.ones(3)):
        with pytest.raises(TypeError):
            use(harness.empty(3, np.float32))


def test_a_missing_wait_shows(harness):
    buffers = Buffers(select_backend("cuda").device)
    buffers.device.wait = lambda: None
    assert buffers.download(harness.asarray(np.arange(4)))[0].tolist() != [0, 1, 2, 3]


def test_pinned_memory_is_not_refilled_while_a_copy_reads_it(harness):
    buffers, seen = Buffers(select_backend("cuda").device), []
    for value in (1, 2):
        (sent,) = buffers.upload("nodes", np.full(3, value))
        harness.enqueue(lambda sent=sent: seen.append(sent.values[0]))
    harness.synchronize()
    assert seen == [1, 2]

"""What decides a GPU's speed and can be counted without one: waits, copies, blocks, atomics and nodes looked at."""

from collections import Counter

import numpy as np
import pytest

from cuda_harness.gpu import MULTIPROCESSORS
from engine import Config, Engine, Frame, SyntheticScene
from engine.backends import select_backend
from engine.backends.cpu.signals import CpuSignals
from engine.backends.protocol import CleanUp, Competition, Forecast, Sampling
from engine_cuda.buffers import Buffers
from engine_cuda.point_grid import scan
from support import CAMERA, assert_same_mesh, by_color, disc, frame_of, painted

NODES, PIXELS = 100, 320 * 240
NODE_SIZED = 400 * NODES


def steady(harness, frames, nodes=NODES):
    """Leaves the last frame in the log."""
    engine, reference = by_color(nodes=nodes, backend="cuda"), by_color(nodes=nodes, backend="cpu")
    for frame in frames:
        expected = reference.process(frame)
        harness.log.clear()
        assert_same_mesh(engine.process(frame).mesh, expected.mesh)
    return Counter(event for event, *_ in harness.log)


def sizes(harness, kind):
    return [size for size, _ in harness.events(kind)]


def test_a_steady_frame_has_three_waits_and_three_copies_each_way(harness):
    counts = steady(harness, SyntheticScene(4, size=(320, 240)))
    launches = [name for name, _ in harness.events("launch")]
    assert launches.count("compete") == 2
    assert (counts["wait"], counts["upload"], counts["download"], counts["allocate"]) == (3, 3, 3, 0)
    assert all(pinned for _, pinned in harness.events("upload") + harness.events("download"))
    assert [size for size in sizes(harness, "upload") if size > NODE_SIZED] == [7 * PIXELS]
    assert PIXELS / 8 < sizes(harness, "download")[0] < PIXELS / 8 + 100 * NODES
    assert max(sizes(harness, "download")) < PIXELS  # no picture comes back


SAMPLING = Sampling(CAMERA, 1, (0.02, 0.0, 0.0), 0.004)
ASKED = Competition(100, 7, np.float32([[-0.45, -0.33, 1], [-0.48, -0.3, 1]]), (np.float32(2**30), np.float32(2**30)))


@pytest.mark.parametrize(
    ("forecast", "waits"),
    [
        (Forecast(SAMPLING, ASKED), 1),
        (Forecast(SAMPLING, ASKED._replace(draws=101)), 2),
        (Forecast(SAMPLING, ASKED._replace(phase=200)), 2),
        (Forecast(SAMPLING, ASKED._replace(nodes=ASKED.nodes[::-1].copy())), 2),
        (Forecast(SAMPLING, ASKED._replace(scales=(np.float32(2**30), np.float32(2**29)))), 2),
        (Forecast(SAMPLING._replace(stride=2), ASKED), 3),
    ],
    ids=["right", "draws", "phase", "nodes", "scales", "sampling"],
)
def test_a_wrong_forecast_costs_waits_and_changes_no_result(harness, forecast, waits):
    def sums(backend):
        pixels = backend.upload(frame_of(disc(20, 20, 15, (40, 50))))
        pixels.expect(lambda: forecast)
        pixels.mask()
        sample = pixels.point_grid(SAMPLING).signals.resampled(ASKED.draws, ASKED.phase)
        return vars(sample.compete(ASKED.nodes, *ASKED.scales))

    sums(cuda := select_backend("cuda"))
    harness.log.clear()
    np.testing.assert_equal(sums(cuda), sums(select_backend("cpu")))
    assert len(harness.events("wait")) == waits


@pytest.mark.parametrize(
    ("scale", "odd_one", "width"),
    [(1000, 0, 2), (5000, 0, 2), (1000, 0.70001, 4), (1000, np.nan, 4), (1000, 70.0, 4), (1000, -1.0, 4)],
)
def test_depth_goes_up_in_16_bits_where_they_hold_it_exactly(harness, scale, odd_one, width):
    units = np.random.default_rng(0).integers(0.7 * scale, 0.71 * scale, (40, 64)).astype(np.uint16)
    units[0, 0] = 65535
    depth, mask = units / np.float32(scale), disc(32, 20, 18, (40, 64))
    depth[30, 30] = odd_one
    steady(harness, [Frame(painted(mask), depth, CAMERA, mask=mask)] * 2, nodes=30)
    assert sizes(harness, "upload")[0] == depth.size * (3 + width + 1 / 8)


def test_device_arrays_make_no_trip_through_the_host(harness):
    engine, frame = by_color(nodes=NODES), SyntheticScene(size=(320, 240)).truth(0).frame
    for _ in range(3):
        harness.log.clear()
        engine.process(Frame(harness.asarray(frame.color), harness.asarray(frame.depth), frame.camera))
    assert max(sizes(harness, "upload") + sizes(harness, "download")) < PIXELS
    assert (len(harness.events("wait")), len(harness.events("upload"))) == (4, 2)  # one wait is for the result's copy


@pytest.mark.usefixtures("networks")
def test_people_add_the_colour_picture_and_thumbnails_to_a_steady_frame_s_traffic(harness):
    engines, frame = [Engine(Config(NODES, name)) for name in ("cuda", "cpu")], SyntheticScene().truth(0).frame
    for _ in range(2):
        harness.log.clear()
        result = engines[0].process(Frame(harness.asarray(frame.color), harness.asarray(frame.depth), frame.camera))
        expected = engines[1].process(frame)
    traffic = sizes(harness, "upload") + sizes(harness, "download")
    assert [size for size in traffic if size > 160 * 120 * 6 + 512] == [640 * 480 * 3]
    np.testing.assert_array_equal(result.mask, expected.mask)
    assert result.tracks == expected.tracks


def test_many_pictures_take_as_many_launches_as_one(harness):
    engine, launches = by_color(backend="cuda"), []
    for count in (1, 7):
        harness.log.clear()
        engine.segment(np.stack([painted(disc(15, 15, 9, (30, 30)))] * count))
        launches.append([name for name, _ in harness.events("launch")])
    assert launches[0] == launches[1]


def test_no_block_of_the_winner_search_looks_at_500_of_10_000_nodes(harness, monkeypatch):
    searches, search = [], CpuSignals.search
    monkeypatch.setattr(
        CpuSignals,
        "search",
        lambda self, nodes, both: searches.append((self.points, nodes.copy(), both)) or search(self, nodes, both),
    )
    engine = by_color(nodes=10_000, backend="cpu")
    for frame in SyntheticScene(3, size=(1920, 1080), seed=7):
        searches.clear()
        engine.process(frame)
    harness.replace("int node = bits.w;", "int node = bits.w; note(blockIdx.x, node);")
    backend, worst = select_backend("cuda"), []
    for points, nodes, both in searches:
        signals = backend.signals(points)
        harness.log.clear()
        harness.notes.clear()
        if both:
            signals.compete(nodes, np.float32(1), np.float32(1))
        else:
            signals.assign(nodes)
        signals.nearest()
        worst.append(np.bincount(np.unique(np.concatenate(harness.notes) @ (2**32, 1)) >> 32).max())
        assert min(blocks for name, blocks in harness.events("launch") if name != "gather") >= MULTIPROCESSORS
    assert len(worst) == 3
    assert max(worst) < 500


def test_a_region_s_root_gets_one_atomic_for_each_tile_and_tallies_are_small(harness):
    harness.replace("atomicAdd(areas + root,", "note(root, 0); atomicAdd(areas + root,")
    pixels = select_backend("cuda").upload(frame_of(disc(160, 120, 50)))
    harness.log.clear()
    pixels.clean(CleanUp(10, 10, 10.0, 0.01))
    assert sum(sizes(harness, "allocate")) < 24 * PIXELS  # with the labels, and room to grow
    pixels.mask()
    assert 100 < np.bincount(np.concatenate(harness.notes)[:, 0]).max() <= PIXELS / 512


def test_a_small_frame_s_pixels_fill_the_multiprocessors(harness):
    by_color(backend="cuda", mesh=False).process(Frame(np.zeros((480, 640, 3), np.uint8)))
    assert min(blocks for name, blocks in harness.events("launch") if name != "gather") >= MULTIPROCESSORS


@pytest.mark.parametrize("groups", [1, 31, 32, 33, 1025, 32_400])
def test_the_scan_is_a_cumulative_sum(cupy, groups):
    counts = np.random.default_rng(groups).integers(2**40, size=groups)
    starts = cupy.asarray(counts)
    assert scan(Buffers(select_backend("cuda").device), starts).get().tolist() == [counts.sum()]
    np.testing.assert_array_equal(starts.get(), counts.cumsum() - counts)


def test_the_scan_of_a_1080p_frame_s_tiles_fills_the_multiprocessors(harness):
    buffers = Buffers(select_backend("cuda").device)
    harness.log.clear()
    scan(buffers, harness.empty(32_400, np.int64))
    assert min(blocks for _, blocks in harness.events("launch")) >= MULTIPROCESSORS

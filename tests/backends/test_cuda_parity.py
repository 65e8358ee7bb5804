"""The CUDA backend against float64 references and the CPU backend, on the host and on a GPU."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage.color import rgb2lab
from sklearn.mixture import GaussianMixture

from engine import Frame, GrowingNeuralGas, SkinModel, SyntheticScene
from engine.backends import select_backend
from engine.backends.protocol import CleanUp, Sampling
from support import CAMERA, assert_same_mesh, by_color, disc, painted

BACKENDS = ("cpu", "cuda")


def scores(mixture, chroma):
    reference = GaussianMixture(len(mixture.weights))
    reference.weights_, reference.means_ = mixture.weights, mixture.means
    reference.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(mixture.covariances)).transpose(0, 2, 1)
    return reference.score_samples(chroma)


@pytest.mark.parametrize("pixels", [0, 1, 7, 8, 9, 255, 256, 257, 4095, 4096, 4097])
def test_colour_kernels_match_scikit_image_and_scikit_learn(cupy, pixels):
    rgb = np.random.default_rng(pixels).integers(0, 256, (pixels + 1, 3), np.uint8)
    rgb[:2] = np.uint8([[0] * 3, [255] * 3])[: len(rgb)]
    default, lab = SkinModel.default().classifier, rgb2lab(rgb)
    model = SkinModel("mixture", replace(default, prior=0.3))
    skin, background = (scores(mixture, lab[:, 1:])[:pixels] for mixture in (default.skin, default.background))
    posterior = 1 / (1 + np.exp(background - skin) * 0.7 / 0.3)
    backend = select_backend("cuda")
    on_device, colors = backend.models.lab_mixtures(model), cupy.asarray(rgb[:pixels])
    np.testing.assert_allclose(on_device.lab(colors).get(), lab[:pixels], atol=2e-3)
    for ours, reference in zip(on_device.likelihoods(on_device.lab(colors)), (skin, background), strict=True):
        np.testing.assert_allclose(ours.get(), reference, rtol=1e-4, atol=2e-3)
    np.testing.assert_allclose(on_device.posterior(colors).get(), posterior, atol=5e-4)
    depth, mask = np.resize(np.float32([1, 0, 5, np.nan, 0.05, np.inf, -1]), pixels), cupy.empty(pixels, np.uint8)
    on_device.classify(backend.device, colors, 0.01, cupy.asarray(depth), (0.1, 3), mask)
    np.testing.assert_array_equal(mask.get(), (posterior > 0.01) & (depth != 5) & (depth != np.float32(0.05)))


@pytest.mark.usefixtures("cupy")
def test_colours_far_from_both_mixtures_go_to_the_nearer():
    narrow = SkinModel.fit(np.uint8([(140, 128, 128)]), np.uint8([(116, 128, 128)]))
    pictures = np.uint8([[[(255, 0, 0), (0, 255, 0)]]])
    np.testing.assert_allclose(by_color(backend="cuda", model=narrow).probability(pictures), [[[1, 0]]], atol=1e-6)


@pytest.mark.usefixtures("cupy")
@pytest.mark.parametrize("shape", [(1, 1), (1, 255), (16, 16), (257, 1), (7, 9), (9, 63), (65, 33), (185, 185)])
@pytest.mark.parametrize(("stride", "flat"), [(1, False), (1, True), (3, False)])
def test_every_stage_of_a_frame_equals_the_cpu_s(shape, stride, flat):
    rng = np.random.default_rng(shape)
    mask = ndimage.gaussian_filter(rng.normal(size=shape), 0.8) > -0.3
    depth = 0.7 + ndimage.gaussian_filter(rng.normal(0, 0.04, shape), 1.2)
    for wild in (0, np.nan, np.inf, 1.5):
        depth[rng.random(shape) < 0.02] = wild
    frame = Frame(rng.integers(0, 256, (*shape, 3), np.uint8), None if flat else depth, CAMERA, mask=mask)
    rows, columns = np.indices(mask[::stride, ::stride].shape)
    nodes = CAMERA.unproject(columns, rows, np.full(rows.shape, 1 if flat else 0.7)).reshape(-1, 3)
    nodes = rng.choice(nodes, nodes.size // 20 + 1).astype(np.float32)

    def stages(name):
        pixels = select_backend(name).upload(frame)
        pixels.clean(CleanUp(4, 3, 4.0, 0.01))
        yield from (pixels.mask(), pixels.measured())
        cloud = pixels.point_grid(Sampling(CAMERA, stride, (0.008, 0.007, 0.004), 0.02))
        signals = cloud.signals
        yield from (cloud.depth_at(rows, columns), signals.count, signals.extent)
        for each in (signals, signals.resampled(257, 200)) if signals.count else (signals,):
            yield from vars(each.compete(nodes, np.float32(2**30), np.float32(2**30))).values()
        signals.assign(nodes)
        yield from cloud.cell_statistics(len(nodes))

    for step, (expected, actual) in enumerate(zip(*map(stages, BACKENDS), strict=True)):
        np.testing.assert_array_equal(actual, expected, err_msg=f"step {step}")


@pytest.mark.usefixtures("cupy")
def test_a_survey_with_more_meetings_than_it_had_room_for():
    depth = 1 + 0.008 * np.random.default_rng(0).normal(size=(60, 60))
    frame = Frame(painted(depth > 0), depth, CAMERA, mask=depth > 0)
    surveys = []
    for name in BACKENDS:
        cloud = select_backend(name).upload(frame).point_grid(Sampling(CAMERA, 1, (0.1, 0.0, 0.0), 1.0))
        cloud.signals.assign(np.float32([(-0.4, -0.3, z) for z in np.linspace(0.996, 1.004, 5)]))
        surveys.append(cloud.cell_statistics(5))
    assert len(surveys[0].triples) > 500
    np.testing.assert_equal(*surveys)


@pytest.mark.usefixtures("cupy")
@pytest.mark.parametrize("nodes", [40, 600])
def test_the_whole_pipeline_gives_the_cpu_s_meshes_to_the_bit(nodes):
    scene = SyntheticScene(size=(320, 240), outliers=0.02)
    frames = [scene.truth(0).frame, scene.truth(1, palms={}).frame, scene.truth(2).frame]
    frames += [Frame(frames[0].color * 0), Frame(frames[0].color)]
    cpu, cuda = (by_color(nodes=nodes, backend=name) for name in BACKENDS)
    for frame in frames:
        expected, actual = cpu.process(frame), cuda.process(frame)
        np.testing.assert_array_equal(actual.mask, expected.mask)
        assert_same_mesh(actual.mesh, expected.mesh)
    assert len(actual.mesh.vertices) > 0.8 * nodes
    np.testing.assert_allclose(actual.probability, expected.probability, atol=5e-4)


@pytest.mark.usefixtures("cupy")
@pytest.mark.parametrize("dims", [2, 6])
def test_the_stand_alone_gas_equals_the_cpu_s(dims):
    points = np.random.default_rng(0).random((2500, dims))
    cpu, cuda = (GrowingNeuralGas(60, 0, backend=name).fit(points).partial_fit(points + 0.1) for name in BACKENDS)
    np.testing.assert_equal(
        (cuda.nodes_, cuda.edges_, cuda.predict(points)), (cpu.nodes_, cpu.edges_, cpu.predict(points))
    )


class Tensor:
    """Another library's device array, known only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [lambda array: array, Tensor], ids=["CuPy", "DLPack"])
@pytest.mark.parametrize("name", BACKENDS)
def test_device_arrays_give_the_host_arrays_result(cupy, wrap, name):
    color, depth = painted(disc(30, 25, 20, (50, 70))), np.linspace(0.7, 0.8, 70) * np.ones((50, 1))
    reversed_color, plain_mask = cupy.asarray(color[..., ::-1].copy())[..., ::-1], disc(30, 25, 9, (50, 70))
    for mask in (None, plain_mask):
        expected = by_color(nodes=50, backend="cpu").process(Frame(color, depth, CAMERA, mask=mask))
        mask = None if mask is None else wrap(cupy.asarray(mask * np.uint8(255)))
        frame = Frame(wrap(reversed_color), wrap(cupy.asarray(depth)), CAMERA, mask=mask)
        result = by_color(nodes=50, backend=name).process(frame)
        for actual in (pickle.loads(pickle.dumps(result)), result):
            assert_same_mesh(actual.mesh, expected.mesh)
            np.testing.assert_array_equal(actual.points, expected.points)
            np.testing.assert_allclose(actual.probability, expected.probability, atol=5e-4)


def test_a_stack_on_the_device_stays_there(cupy):
    pictures = np.stack([painted(disc(u, 10, 9, (21, 35))) for u in (0, 10, 20)])
    cpu, cuda = (by_color(backend=name) for name in BACKENDS)
    unaligned = cupy.asarray(pictures)[1:]
    masks, probability = cuda.segment(unaligned), cuda.probability(unaligned)
    cuda.segment(pictures)
    np.testing.assert_array_equal(masks.get(), cpu.segment(pictures[1:]))
    np.testing.assert_allclose(probability.get(), cpu.probability(pictures[1:]), atol=5e-4)

"""The CUDA backend's parity and goals: python bench/gpu.py. Needs CuPy; PyTorch adds a peer."""

import sys
from collections import Counter
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
import typer
from scipy.spatial import cKDTree

from engine import Config, Engine, EngineError, Frame, SkinModel, SyntheticScene
from engine.backends import select_backend
from engine.core.lab import LINEAR, STANDARD
from engine.gng.features import near_order
from engine_cuda.buffers import Buffers
from engine_cuda.device import Device
from report import show, timed, verdict

SCALE = np.float32(2**30)
DISTANCES_AT_ONCE = 500_000_000  # 2 GB, since the whole matrix need not fit
BY_COLOR = {"adapt": False, "tracks": False}  # the networks run on the host, whatever the backend


def on_device(device, function, repeats=7):
    """The result, and the median ms until the device has finished, after one run to warm up."""

    def finished():
        value = function()
        device.wait()
        return value

    return finished(), np.median([timed(finished)[1] for _ in range(repeats)])


def in_array_expressions(cupy, model, linear, rgb):
    """The fused kernel's formula, in float32."""
    red, green, blue = (linear[rgb[..., channel]] for channel in range(3))
    ratios = (r * red + g * green + b * blue for r, g, b in STANDARD.matrix.tolist())
    x, y, z = (cupy.where(ratio > 0.008856, cupy.cbrt(ratio), 7.787 * ratio + 16 / 116) for ratio in ratios)
    a, b, scores = 500 * (x - y), 200 * (y - z), []
    for mixture in (model.classifier.skin, model.classifier.background):
        score = None
        for c, w, mean in zip(*(values.tolist() for values in (*mixture.whitened, mixture.means)), strict=True):
            da, db = a - mean[0], b - mean[1]
            term = c - (w[0][0] * da) ** 2 - (w[1][0] * da + w[1][1] * db) ** 2
            score = term if score is None else cupy.logaddexp(score, term)
        scores.append(score)
    return 1 / (1 + cupy.exp(-cupy.logaddexp(scores[0] - scores[1], -60)) * float(1 / model.classifier.prior - 1))


def color(backend, frames):
    device, cupy, model = backend.device, backend.device.cupy, SkinModel.default()
    rgb, linear = cupy.asarray(np.stack([frame.color for frame in frames])), cupy.asarray(LINEAR.astype(np.float32))
    posterior, ours = on_device(device, lambda: backend.probability(model, rgb))
    expected, theirs = on_device(device, lambda: in_array_expressions(cupy, model, linear, rgb), 3)
    _, copying = on_device(device, posterior.copy)
    share = (rgb.nbytes + posterior.nbytes) / ours / (2 * posterior.nbytes / copying)
    first = posterior[0].get()
    same = max(np.abs(first - other).max() for other in (expected[0].get(), model.probability(frames[0].color))) < 1e-3
    name = f"Lab + likelihood, {len(frames)} frames; {share:.0%} of copy bandwidth"
    yield name, same, ours, "CuPy expressions", theirs, 20


def with_torch(points, nodes):
    """ms, or None. Its inputs and results stay on the device, while the engine's time includes its transfers."""
    if not find_spec("torch"):
        return None
    import torch

    if not torch.cuda.is_available():
        return None
    points, nodes = torch.as_tensor(points, device="cuda"), torch.as_tensor(nodes, device="cuda")

    def search():
        found = [
            torch.cdist(some, nodes).topk(2, largest=False) for some in points.split(DISTANCES_AT_ONCE // len(nodes))
        ]
        torch.cuda.synchronize()
        return found

    best = min(timed(search)[1] for _ in range(4))
    torch.cuda.empty_cache()
    return best


def winners(backend, count, node_counts):
    rng = np.random.default_rng(0)
    u, v = rng.uniform(0, 2 * np.pi, (2, count))
    torus = np.float32([(1 + 0.4 * np.cos(v)) * np.cos(u), (1 + 0.4 * np.cos(v)) * np.sin(u), 0.4 * np.sin(v)])
    # The engine lists points so that near ones stay near; the shuffled rows show what that order is worth.
    for label, points, goal in (("in Z order", torus.take(near_order(torus), axis=1), 10), ("shuffled", torus, None)):
        signals, rows = backend.signals(points), points.T.copy()
        for node_count in node_counts:
            nodes = rows[rng.choice(count, node_count, replace=False)]
            sums, ours = on_device(backend.device, lambda s=signals, n=nodes: s.compete(n, SCALE, SCALE))
            gaps = np.linalg.norm(rows - nodes[signals.nearest()], axis=1) - cKDTree(nodes).query(rows)[0]
            on_cpu = select_backend("cpu").signals(points).compete(nodes, SCALE, SCALE)
            same = np.abs(gaps).max() < 1e-5 and np.array_equal(sums.totals, on_cpu.totals)
            name = f"two winners and sums, {count:,} points {label}, {node_count:,} nodes"
            yield name, same, ours, "cdist + topk", with_torch(rows, nodes), goal


def process(frames, nodes):
    results, times = {}, {}
    for name in ("cpu", "cuda"):
        engine = Engine(Config(nodes=nodes, backend=name, threads=2, **BY_COLOR))
        results[name], times[name] = zip(*(timed(engine.process, frame) for frame in frames), strict=True)
    # Masks may differ where a posterior is within rounding of the threshold. From one mask, meshes may not.
    same = all((a.mask != b.mask).mean() < 1e-4 for a, b in zip(*results.values(), strict=True))
    engines = [Engine(Config(nodes=nodes, backend=name, **BY_COLOR)) for name in results]
    for frame, result in zip(frames[:4], results["cpu"], strict=False):
        a, b = (
            engine.process(Frame(frame.color, frame.depth, frame.camera, mask=result.mask)).mesh for engine in engines
        )
        same &= np.array_equal(a.vertices, b.vertices) and np.array_equal(a.faces, b.faces)
    ours, theirs = (np.median(times[name][2:]) for name in ("cuda", "cpu"))
    yield f"Engine.process, {nodes:,} nodes, with transfers", same, ours, "CPU, 2 threads", theirs, 10


def stages(frames, nodes):
    """Mean ms a frame. Waiting after every step makes the sum exceed a frame's real time."""
    spent, engine = Counter(), Engine(Config(nodes=nodes, backend="cuda", **BY_COLOR))

    def clocked(method, label):
        def wrapper(owner, *arguments, **options):
            device = getattr(owner, "device", owner)
            device.wait()
            (value, _), ms = timed(lambda: (method(owner, *arguments, **options), device.wait()))
            spent[label or f"device: {arguments[0].split('.')[0]}.cu"] += ms
            return value

        return wrapper

    for frame in frames[: len(frames) // 2 + 1]:
        engine.process(frame)
    with (
        patch.object(Device, "launch", clocked(Device.launch, None)),
        patch.object(Buffers, "upload", clocked(Buffers.upload, "uploads, with staging")),
        patch.object(Buffers, "download", clocked(Buffers.download, "downloads")),
    ):
        total = sum(timed(engine.process, frame)[1] for frame in frames[len(frames) // 2 + 1 :])
    spent["host: copy of the frame, growth policy, mesher"] = total - spent.total()
    return [(name, ms / len(frames[len(frames) // 2 + 1 :]), f"{ms / total:.0%}") for name, ms in spent.items()]


def main(small: bool = typer.Option(False, help="Tiny inputs, to check that the benchmark runs.")):
    backend = select_backend("cuda")
    cupy = backend.device.cupy
    card = cupy.cuda.runtime.getDeviceProperties(backend.device.id)["name"].decode()
    frames = list(SyntheticScene(3 if small else 24, size=(96, 72) if small else (1920, 1080), seed=7))
    points, node_counts = (500, (30,)) if small else (1_000_000, (1000, 10_000))
    rows = []
    for name, same, ours, peer, theirs, goal in (
        *color(backend, frames[:16]),
        *winners(backend, points, node_counts),
        *process(frames, node_counts[-1]),
    ):
        against = (peer, theirs, theirs / ours) if theirs else ("no PyTorch", "", "")
        met = f"{goal}x {verdict(theirs / ours >= goal)}" if theirs and goal else ""
        rows.append((name, "yes" if same else "NO", ours, *against, met))
    show(f"{card}, CuPy {cupy.__version__}", ("measure", "parity", "ms", "peer", "peer ms", "ratio", "goal"), rows)
    show("Where a frame's time goes", ("stage", "ms", "share"), stages(frames, node_counts[-1]))
    if any(row[1] == "NO" for row in rows):
        sys.exit("Parity failed.")


if __name__ == "__main__":
    try:
        typer.run(main)
    except EngineError as error:
        sys.exit(f"Error: {error}")

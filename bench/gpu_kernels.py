"""The GPU's kernels against what a user would otherwise write. bench/gpu.py runs these."""

from importlib.util import find_spec
from itertools import cycle

import numpy as np
from scipy.spatial import cKDTree

from engine import SkinModel
from engine.backends import select_backend
from engine.core.lab import LINEAR, STANDARD
from engine.gng.features import near_order
from gpu_frames import comparison, scene
from report import timed

SCALE = np.float32(2**30)
DISTANCES_AT_ONCE = 500_000_000  # 2 GB, since the whole matrix need not fit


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


def color(small):
    backend, frames = select_backend("cuda"), scene((96, 72) if small else (1920, 1080), 2 if small else 16)
    device, cupy, model = backend.device, backend.device.cupy, SkinModel.default()
    rgb, linear = cupy.asarray(np.stack([frame.color for frame in frames])), cupy.asarray(LINEAR.astype(np.float32))
    posterior, ours = on_device(device, lambda: backend.probability(model, rgb))
    expected, theirs = on_device(device, lambda: in_array_expressions(cupy, model, linear, rgb), 3)
    _, copying = on_device(device, posterior.copy)
    first = posterior[0].get()
    same = max(np.abs(first - other).max() for other in (expected[0].get(), model.probability(frames[0].color))) < 1e-3
    name = f"Lab and likelihood, {len(frames)} frames"
    yield comparison(name, same, ours, "CuPy expressions", theirs, 20)
    moved = (rgb.nbytes + posterior.nbytes) / (2 * posterior.nbytes)
    yield comparison(name, same, ours, "a copy that moves as many bytes", copying * moved, 0.5)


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


def winners(small):
    backend, (count, node_counts) = select_backend("cuda"), (500, [30]) if small else (1_000_000, [1000, 10_000])
    rng = np.random.default_rng(0)
    u, v = rng.uniform(0, 2 * np.pi, (2, count))
    torus = np.float32([(1 + 0.4 * np.cos(v)) * np.cos(u), (1 + 0.4 * np.cos(v)) * np.sin(u), 0.4 * np.sin(v)])
    # The engine lists points so that near ones stay near; the shuffled rows show what that order is worth.
    for label, points, goal in (("in Z order", torus.take(near_order(torus), axis=1), 10), ("shuffled", torus, None)):
        signals, rows = backend.signals(points), points.T.copy()
        for node_count in node_counts:
            nodes = rows[rng.choice(count, node_count, replace=False)]
            unsent = cycle([nodes[::-1].copy(), nodes])  # the backend would not send the same nodes twice
            _, ours = on_device(backend.device, lambda s=signals, n=unsent: s.compete(next(n), SCALE, SCALE))
            sums = signals.compete(nodes, SCALE, SCALE)
            gaps = np.linalg.norm(rows - nodes[signals.nearest()], axis=1) - cKDTree(nodes).query(rows)[0]
            on_cpu = select_backend("cpu").signals(points).compete(nodes, SCALE, SCALE)
            same = np.abs(gaps).max() < 1e-5 and np.array_equal(sums.totals, on_cpu.totals)
            name = f"two winners and sums, {count:,} points {label}, {node_count:,} nodes"
            yield comparison(name, same, ours, "torch.cdist and topk", with_torch(rows, nodes), goal)

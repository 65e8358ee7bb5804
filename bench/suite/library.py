"""The other features, from Python."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

from engine import BackgroundModel, Config, Engine, Examples, GrowingNeuralGas, PointCloud, Recipe, SignBook, SkinModel
from engine.diagnostics.throughput import to_and_fro
from report import timed
from suite import inputs
from suite.timing import figures, peer_median, repeated


def gas(dims, nodes):
    points = inputs.manifold(100_000, dims)

    def error(centres):
        return float(100 * np.sqrt(np.mean(cKDTree(centres).query(points[:5000])[0] ** 2)))

    fitted, times = repeated(GrowingNeuralGas(nodes, 0, backend="cpu").fit, points)
    note = "fit on 100,000 points. Peer: 10 rounds of faiss k-means. Error: RMS, in % of the torus's radius."
    row = figures(f"{dims} dimensions, {nodes:,} nodes", times, error=error(fitted.nodes_), note=note)
    import peers

    centres, theirs = repeated(peers.faiss_centres, points, nodes)
    return row | {
        "peer_ms": float(np.median(theirs)),
        "peer_error": error(centres),
        "amount": nodes,
        "line": f"{dims} dimensions",
    }


def cloud(count):
    points = inputs.manifold(count, 3) / 10
    result, times = repeated(lambda: Engine(Config(backend="cpu")).process(PointCloud(points)))
    row = figures(
        f"{count:,} points", times, amount=count, note="1,000 nodes. Peer: voxel grid, ball pivoting. Error: mm."
    )
    import peers
    from measures import surface_error

    voxel = peers.voxel_size_for(peers.plain_cloud(points), 1000)
    mesh, theirs = repeated(lambda: peers.ball_pivoting(peers.plain_cloud(points), voxel, is_closed=True))
    errors = {
        "error": surface_error(result.mesh, points[:200_000]),
        "peer_error": surface_error(mesh, points[:200_000]),
    }
    return row | errors | {"peer_ms": float(np.median(theirs))}


def training(count):
    pictures = inputs.masked_pictures(count)

    def train():
        examples = Examples()
        for color, mask in pictures:
            examples.add(color, mask)
        return SkinModel.from_examples(examples, Recipe())

    def train_peer():
        from sklearn.mixture import GaussianMixture

        step, sides = count // 2 + 1, ([], [])
        for color, mask in pictures:
            chroma, skin = cv2.cvtColor(color, cv2.COLOR_RGB2Lab).reshape(-1, 3)[::step, 1:], mask.ravel()[::step]
            sides[0].append(chroma[skin]), sides[1].append(chroma[~skin])
        return [GaussianMixture(5, random_state=0).fit(np.concatenate(side).astype(float)) for side in sides]

    color, mask = pictures[4]
    model, times = repeated(train)
    note = "5 + 5 Gaussians. Peer: scikit-learn on an even 500,000 to 600,000 of the pixels. Error: % of pixels."
    row = figures(
        f"{count:,} pictures", times, amount=count, error=100 * float(np.mean(model.classify(color) != mask)), note=note
    )
    (skin, other), ms = timed(train_peer)
    chroma = cv2.cvtColor(color, cv2.COLOR_RGB2Lab).reshape(-1, 3)[:, 1:].astype(float)
    wrong = (skin.score_samples(chroma) > other.score_samples(chroma)) != mask.ravel()
    return row | {"peer_ms": ms, "peer_error": 100 * float(wrong.mean())}


def classifying(size):
    color = inputs.waving(size, 1)[0].color
    row = figures(f"classify, {size[0]}x{size[1]}", repeated(SkinModel.default().classify, color)[1])
    histogram = np.zeros((64, 64), np.float32)

    def project():
        return cv2.calcBackProject([cv2.cvtColor(color, cv2.COLOR_RGB2Lab)], [1, 2], histogram, [0, 256] * 2, 1) > 8

    return row | {"peer_ms": peer_median(project), "note": "Peers: Lab and calcBackProject; MOG2 and a median."}


def background(size):
    colors = [frame.color for frame in to_and_fro(inputs.waving(size), 100)]
    model, mog = BackgroundModel(backend="cpu"), cv2.createBackgroundSubtractorMOG2()
    row = figures(f"background, {size[0]}x{size[1]}", [timed(model.apply, color)[1] for color in colors][5:])
    theirs = [timed(lambda color: cv2.medianBlur(mog.apply(color), 5), color)[1] for color in colors]
    return row | {"peer_ms": float(np.median(theirs[5:]))}


def signs(step, examples):
    colors, labels, masks = inputs.turned_hands(8, examples + 2)
    book, times = repeated(SignBook().fit, colors[16:], labels[16:], masks[16:], most=3)
    wrong = 100 * float(np.mean(np.not_equal(book.predict(colors[:16], masks[:16]), labels[:16])))
    if step != "fit":
        times = repeated(book.predict, colors[:1], masks[:1] if step == "predict" else None)[1]
    return figures(f"{step}, {8 * examples} examples", times, error=wrong, note="No peer is installed. Error: % wrong.")


def export(kind, nodes):
    mesh = Engine(Config(nodes=nodes, adapt=False, tracks=False)).process(inputs.all_skin((1280, 720))[0]).mesh
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, f"mesh.{kind}"))
        row = figures(f"{kind}, {nodes:,} vertices", repeated(mesh.save, path)[1], note="Mesh.save. Peer: Open3D.")
        import peers

        return row | {"peer_ms": peer_median(peers.o3d.io.write_triangle_mesh, path, mesh.to_open3d())}


GROUPS = {
    "gas": [(gas, dims, nodes) for dims in (3, 64) for nodes in (100, 1000, 10_000)],
    "clouds": [(cloud, count) for count in (10_000, 100_000, 1_000_000)],
    "training": [(training, count) for count in (10, 100, 1000)],
    "masks": [(case, size) for case in (classifying, background) for size in ((320, 240), (3840, 2160))],
    "signs": [(signs, step, examples) for step in ("fit", "predict", "predict, no mask") for examples in (1, 60)],
    "export": [(export, kind, nodes) for kind in ("ply", "obj", "glb") for nodes in (1000, 100_000)],
}

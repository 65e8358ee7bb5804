"""The main job's goals, each beside its peer: python bench/main_job.py RECORDING... [--only NAME]"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import open3d as o3d
import typer
from scipy.spatial import cKDTree

import peers
from engine import Config, Engine, Frame, GrowingNeuralGas, SyntheticScene, open_source
from measures import surface_error
from report import show, timed, verdict

ENOUGH_POINTS = 5000  # frames with fewer show nobody, and would flatter both sides


def fresh_mesh(frame, mask, nodes):
    return Engine(Config(nodes=nodes, backend="cpu")).process(Frame(frame.color, frame.depth, frame.camera, mask=mask))


def peer_frame(frame, voxel):
    mask = peers.opencv_mask(frame.color)
    return peers.ball_pivoting(peers.open3d_cloud(frame, mask, Config().depth_range[1]), voxel)


def speed(recordings):
    rows = []
    for name, frames in recordings.items():
        engine = Engine(Config(backend="cpu"))
        counts = [(len(result.points), len(result.mesh.vertices)) for result in map(engine.process, frames)]
        busy = [index for index, (points, _) in enumerate(counts) if index and points >= ENOUGH_POINTS]
        if not busy:
            continue
        clouds = (peers.open3d_cloud(frames[at], peers.opencv_mask(frames[at].color), 3.0) for at in busy)
        voxels = [peers.voxel_size_for(cloud, counts[at][1]) for cloud, at in zip(clouds, busy, strict=True)]
        ours, theirs = [], []
        for _ in range(5):
            engine = Engine(Config(backend="cpu"))
            times = [timed(engine.process, frame)[1] for frame in frames]
            ours += [times[at] for at in busy]
            theirs += [timed(peer_frame, frames[at], voxel)[1] for at, voxel in zip(busy, voxels, strict=True)]
        ratio = np.median(theirs) / np.median(ours)
        rows.append((name, len(busy), *np.percentile(ours, [50, 99]), np.median(theirs), ratio, verdict(ratio >= 4)))
    header = "recording", "frames", "median ms", "99th percentile", "OpenCV + Open3D ms", "ratio", "4x"
    show("Engine.process, 1,000 nodes", header, rows)


def sizes(_recordings):
    rows = []
    for size, nodes in (((320, 240), 100), ((640, 480), 5000), ((1920, 1080), 1000), ((3840, 2160), 10_000)):
        first, *frames = SyntheticScene(24, size=size, seed=11)
        engine = Engine(Config(nodes=nodes, backend="cpu"))
        growing = timed(engine.process, first)[1]
        ours = np.median([timed(engine.process, frame)[1] for frame in frames])
        voxel = peers.voxel_size_for(peers.open3d_cloud(first, peers.opencv_mask(first.color)), nodes)
        theirs = np.median([timed(peer_frame, frame, voxel)[1] for frame in frames[::3]])
        rows.append((f"{size[0]}x{size[1]}", nodes, growing, ours, theirs, theirs / ours))
    show("Other sizes, synthetic scene", ("frame", "nodes", "first ms", "median ms", "OpenCV + Open3D", "ratio"), rows)


def peer_errors(cloud, vertices, points, distance=None):
    pivoted = peers.ball_pivoting(cloud, peers.voxel_size_for(cloud, vertices))
    poisson = min(surface_error(mesh, points, distance) for mesh in peers.poisson(cloud, vertices))
    return surface_error(pivoted, points, distance), poisson


def error(recordings):
    rows = []
    for name, frames in recordings.items():
        engine = Engine(Config(backend="cpu"))
        shown = [
            (frame, result.mask) for frame in frames if len((result := engine.process(frame)).points) >= ENOUGH_POINTS
        ]
        errors = []
        for frame, mask in shown[len(shown) // 8 :: len(shown) // 4 + 1]:
            result = fresh_mesh(frame, mask, 500)
            theirs = peer_errors(peers.open3d_cloud(frame, mask), 500, result.points)
            errors.append((surface_error(result.mesh, result.points), *theirs))
        if errors:
            ours, pivoted, poisson = np.mean(errors, axis=0)
            rows.append((name, ours, pivoted, verdict(ours < pivoted), poisson, verdict(ours <= 1.1 * poisson)))
    header = "recording", "engine", "ball pivoting", "below", "Poisson", "within 10%"
    show("Error to the measured points in mm, 500 vertices, same mask", header, rows)


def noise(_recordings):
    rows = []
    for level in (0.35, 1.0):
        errors = []
        for seed in range(3):
            truth = SyntheticScene(noise=level, outliers=0.05, seed=seed).truth(0)
            cloud = peers.open3d_cloud(truth.frame, truth.mask)
            ours = surface_error(fresh_mesh(truth.frame, truth.mask, 500).mesh, truth.points, truth.distance)
            plain = peer_errors(cloud, 500, truth.points, truth.distance)
            errors.append(
                (ours, *plain, *peer_errors(peers.without_outliers(cloud), 500, truth.points, truth.distance))
            )
        ours, *theirs = np.mean(errors, axis=0)
        rows.append((level, ours, *theirs, verdict(ours < min(theirs))))
    header = ("disparity noise", "engine", "ball pivoting", "Poisson", "filter + pivoting", "filter + Poisson", "below")
    show("Error to the true surface in mm, 5% outliers, 500 vertices", header, rows)


def growth(_recordings):
    rng = np.random.default_rng(0)
    scanned = SyntheticScene(size=(1920, 1440), seed=5).truth(0).points
    torus = np.asarray(
        o3d.geometry.TriangleMesh.create_torus(0.1, 0.04, 200, 100).sample_points_uniformly(100_000).points
    )
    rows = []
    for name, points in (("head and hands", rng.choice(scanned, 100_000, replace=False)), ("torus", torus)):
        points = np.ascontiguousarray(points, np.float32)
        for nodes, goal in ((1000, 2), (10_000, 20)):
            figures = []
            for fit in (
                lambda x, n: GrowingNeuralGas(max_nodes=n, random_state=0, backend="cpu").fit(x).nodes_,
                peers.faiss_centres,
            ):
                runs = [timed(fit, points, nodes) for _ in range(5 if nodes <= 1000 else 3)]
                rms = 1000 * np.sqrt(np.mean(cKDTree(runs[0][0]).query(points)[0] ** 2))
                figures += [np.median([time for _, time in runs]), rms]
            ratio = figures[2] / figures[0]
            rows.append(
                (name, nodes, *figures, ratio, f"{goal}x {verdict(ratio >= goal and figures[1] <= figures[3])}")
            )
    header = "cloud", "nodes", "ms", "RMS mm", "faiss ms", "faiss RMS mm", "ratio", "goal"
    show("GrowingNeuralGas.fit, 100,000 points", header, rows)


def tracking(recordings):
    rows = []
    for name, frames in recordings.items():
        engine, ratios, returns, kept, present, ids = Engine(Config(backend="cpu")), [], [], [], 0, []
        for index, frame in enumerate(frames):
            result = engine.process(frame)
            present = present + 1 if len(result.points) >= ENOUGH_POINTS / 5 else 0
            if present and index:
                fresh = fresh_mesh(frame, result.mask, 1000).mesh
                ratios.append(surface_error(result.mesh, result.points) / surface_error(fresh, result.points))
                kept.append(np.isin(result.mesh.ids, ids).mean())
                returns += [ratios[-1]] if present == 4 and index > 3 else []
            ids = result.mesh.ids
        if ratios:
            back = ", ".join(f"{ratio:.2f}" for ratio in returns) or "-"
            met = verdict(max([np.mean(ratios), *returns]) <= 1.15)
            rows.append((name, np.mean(ratios), max(ratios), back, np.median(kept), met))
    header = "recording", "mean", "worst frame", "3 frames after entering", "ids kept a frame", "within 15%"
    show("Tracked error over a fresh fit's, 1,000 nodes", header, rows)


def memory(_recordings):
    """In a process of its own, where the peers are not loaded."""
    subprocess.run([sys.executable, Path(__file__).with_name("memory.py")], check=True)


def main(paths: list[Path] = typer.Argument(None), only: list[str] = typer.Option([])):  # noqa: B008
    recordings = {path.name: list(open_source(path)) for path in paths or []}
    recordings["synthetic"] = list(SyntheticScene(40, seed=7))
    Engine(Config(backend="cpu")).warm_up()
    for benchmark in (speed, sizes, error, noise, growth, tracking, memory):
        if not only or benchmark.__name__ in only:
            benchmark(recordings)


if __name__ == "__main__":
    typer.run(main)

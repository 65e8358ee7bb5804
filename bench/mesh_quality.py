"""The mesh's error beside its peers': python bench/mesh_quality.py RECORDING... [--only NAME]"""

from pathlib import Path

import numpy as np
import typer

import peers
from engine import Config, Engine, Frame, SyntheticScene, open_source
from measures import surface_error
from report import show, verdict

ENOUGH_POINTS = 5000  # frames with fewer show nobody, and would flatter both sides


def fresh_mesh(frame, mask, nodes):
    return Engine(Config(nodes=nodes, backend="cpu", tracks=False)).process(
        Frame(frame.color, frame.depth, frame.camera, mask=mask)
    )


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


def main(paths: list[Path] = typer.Argument(None), only: list[str] = typer.Option([])):  # noqa: B008
    recordings = {path.name: list(open_source(path)) for path in paths or []}
    recordings["synthetic"] = list(SyntheticScene(40, seed=7))
    Engine(Config(backend="cpu")).warm_up()
    for benchmark in (error, noise, tracking):
        if not only or benchmark.__name__ in only:
            benchmark(recordings)


if __name__ == "__main__":
    typer.run(main)

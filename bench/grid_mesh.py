"""Colour and mesh alone, beside the fastest peer on the same points: python bench/grid_mesh.py [RECORDING...]

The peer pays for its own YCrCb threshold, and then meshes the engine's mask, so that both sides mesh the same points.
The grid mesh takes the coarsest grid that has no more error than the engine. The second peer decimates that
grid to the engine's size.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

import peers
from engine import Config, Engine, open_source
from measures import surface_error
from report import show, timed, verdict
from suite import inputs

ENOUGH_POINTS = 5000  # frames with fewer show nobody, and would flatter both sides
ROUNDS, COMPARED = 5, 12  # passes over the frames, and frames that the peer gets
NODES, FARTHEST = 500, Config.depth_range[1]


def grid_mesher(results):
    ours = np.mean([surface_error(result.mesh, result.points) for result in results])
    for step in range(24, 0, -1):
        meshes = [peers.as_open3d(*peers.grid_mesh(result.frame, result.mask, step, FARTHEST)) for result in results]
        if np.mean([surface_error(mesh, result.points) for mesh, result in zip(meshes, results, strict=True)]) <= ours:
            break
    return lambda result: peers.grid_mesh(result.frame, result.mask, step, FARTHEST)


def compare(frames):
    config = Config(nodes=NODES, backend="cpu", adapt=False, tracks=False)
    shown = {at: result for at, result in enumerate(map(Engine(config).process, frames)) if at}
    shown = [(at, result) for at, result in shown.items() if len(result.points) >= ENOUGH_POINTS]
    places, results = zip(*shown[:: len(shown) // COMPARED + 1], strict=True)
    grid, times = grid_mesher(results), defaultdict(list)
    meshers = {"grid": grid, "decimated grid": lambda result: peers.decimated(*grid(result), NODES)}
    for _ in range(ROUNDS):
        engine = Engine(config)
        times["process"].append(np.take([timed(engine.process, frame)[1] for frame in frames], places))
        stream = Engine(config).results(frames)
        times["results"].append(np.take([timed(next, stream)[1] for _ in frames], places))
        for name, mesher in meshers.items():
            times[name].append(
                [timed(peers.opencv_mask, each.frame.color)[1] + timed(mesher, each)[1] for each in results]
            )
    for name, own in times.items():
        meshes = [peers.as_open3d(*meshers[name](each)) if name in meshers else each.mesh for each in results]
        error = np.mean([surface_error(mesh, result.points) for mesh, result in zip(meshes, results, strict=True)])
        ratio = np.median(own) / np.median(times["results"])
        goal = verdict(ratio >= 1) if name in meshers else ""
        yield name, np.median(own), ratio, error, int(np.mean([len(mesh.vertices) for mesh in meshes])), goal


def main(paths: list[Path] = typer.Argument(None)):  # noqa: B008
    recordings = {path.name: list(open_source(path)) for path in paths or []}
    recordings |= {"synthetic": inputs.signing(120), "synthetic, 1080p": inputs.waving((1920, 1080))}
    rows = [(name, *row) for name, frames in recordings.items() for row in compare(frames)]
    show(f"{NODES} nodes beside grid meshes", ("input", "", "ms", "over results", "error mm", "vertices", "goal"), rows)


if __name__ == "__main__":
    typer.run(main)

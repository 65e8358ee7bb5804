"""Both backends on the same synthetic frames. As a program, it reads a pickled workload and prints its verdict."""

import json
import math
import pickle
import sys
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from engine.config import Config
from engine.core.camera import Camera
from engine.core.frame import Frame
from engine.diagnostics.throughput import to_and_fro
from engine.errors import DeviceError, EngineError
from engine.pipeline import Engine
from engine.sources.synthetic.scene import SyntheticScene
from engine.verdicts import Verdict, Workload
from engine_cuda.device import Device, explained, load_cupy

BACKENDS = "cpu", "cuda"
RENDERED, LARGEST_RENDERED = 4, 1920 * 1080  # frames, and pixels; rendering takes far longer than the engine does
WARMING, FEWEST, MOST = 3, 3, 40  # frames before the timing, and in it
ENOUGH = 1.5  # seconds of timing
ROUNDING = 1e-4  # share of the pixels whose posterior may be so near the threshold that the backends differ


def trial(workload: Workload) -> Verdict:
    card = None
    try:
        with explained(DeviceError):
            load_cupy(DeviceError).cuda.Device(workload.gpu).use()
        card, frames = Device({}, DeviceError).name, _frames(workload)
        failure = disagreement(workload.config, frames)
        return Verdict(card, *_times(workload.config, frames), failure)
    except EngineError as error:
        return Verdict(card, failure=str(error))


def disagreement(config: Config, frames: Sequence[Frame]) -> str | None:
    """Masks may differ by rounding. From one mask, meshes may not differ at all."""
    masking = [Engine(replace(config, backend=name, mesh=False, tracks=False, joints=False)) for name in BACKENDS]
    meshing = [Engine(replace(config, backend=name, tracks=False, joints=False)) for name in BACKENDS]
    for frame in frames:
        expected, mask = (engine.process(frame).mask for engine in masking)
        if wrong := max(np.count_nonzero(mask != expected) - int(ROUNDING * mask.size), 0):
            return f"The GPU's mask differs from the CPU's in {wrong} pixels more than rounding explains."
        meshes = [vars(engine.process(frame.with_mask("mask", expected)).mesh) for engine in meshing]
        if not all(np.array_equal(values, meshes[1][name]) for name, values in meshes[0].items()):
            return "The GPU's mesh differs from the CPU's."
    return None


def _times(config: Config, frames: Sequence[Frame]) -> tuple[float, float]:
    """Each backend's median ms. They take turns, so that whatever else the machine does slows both."""
    engines, seconds = [Engine(replace(config, backend=name)) for name in BACKENDS], []
    for frame in to_and_fro(frames, WARMING + MOST):
        seconds.append([_seconds(engine, frame) for engine in engines])
        if len(seconds) >= WARMING + FEWEST and np.sum(seconds[WARMING:]) > ENOUGH:
            break
    cpu, gpu = (1000 * np.median(seconds[WARMING:], axis=0)).round(3).tolist()
    return cpu, gpu


def _seconds(engine: Engine, frame: Frame) -> float:
    began = perf_counter()
    engine.process(frame)
    return perf_counter() - began


def _frames(workload: Workload) -> list[Frame]:
    """Synthetic frames for the workload, with depth in whole millimetres, as cameras give it."""
    zoom = math.ceil(math.sqrt(math.prod(workload.size) / LARGEST_RENDERED))
    width, height = (max(side // zoom, 1) for side in workload.size)
    scene, frames = SyntheticScene(size=(width, height)), []
    lens = scene.camera
    camera = Camera(zoom * lens.fx, zoom * lens.fy, zoom * lens.cx, zoom * lens.cy)
    for truth in map(scene.truth, range(RENDERED)):
        assert truth.frame.depth is not None
        pictures = truth.frame.color, np.rint(truth.frame.depth * 1000) / np.float32(1000), truth.mask
        color, depth, mask = (picture.repeat(zoom, 0).repeat(zoom, 1) for picture in pictures)
        frames.append(
            Frame(color, depth if workload.has_depth else None, camera, mask=mask if workload.has_mask else None)
        )
    return frames


if __name__ == "__main__":
    from engine.core.garbage import collect_seldom

    collect_seldom()
    print(json.dumps(trial(pickle.load(sys.stdin.buffer))._asdict()))

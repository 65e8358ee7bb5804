"""Whole frames on the GPU against the CPU backend. bench/gpu.py runs these."""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from time import perf_counter
from unittest.mock import patch

import numpy as np

from engine import Config, Engine, Frame, SkinModel, SyntheticScene, WeightsError
from engine.diagnostics.gpu_trial import disagreement
from engine.diagnostics.throughput import to_and_fro
from engine.verdicts import Workload, run_trial
from engine_cuda.buffers import Buffers
from engine_cuda.device import Device
from report import timed

BY_COLOR = Config(adapt=False, tracks=False, threads=2)
BACKENDS = "cuda", "cpu"
LARGEST = (1920, 1080), 10_000
SMALLER = [((640, 480), 1000), ((1280, 720), 4000)]
TINY = (96, 72), 30
RENDERED, WARMING = 8, 3  # frames
STREAMS, PATIENCE = 16, 100  # seconds for every process to be ready


def comparison(name, same, ms, peer, peer_ms, goal=None):
    ratio = peer_ms and peer_ms / ms
    row = {"measure": name, "parity": None if same is None else bool(same), "ms": ms, "peer": peer, "peer_ms": peer_ms}
    return row | {"ratio": ratio, "goal": goal, "met": bool(ratio >= goal) if ratio and goal else None}


def scene(size, count=RENDERED):
    """With depth in whole millimetres, as cameras give it."""
    frames = SyntheticScene(count, size=size, seed=7)
    return [Frame(frame.color, np.rint(frame.depth * 1000) / np.float32(1000), frame.camera) for frame in frames]


def settings(nodes):
    """Mask and mesh alone, and the defaults where the landmark models can run."""
    yield "mask and mesh", replace(BY_COLOR, nodes=nodes)
    try:
        Engine(Config(backend="cpu")).load_networks()
    except (ImportError, WeightsError):
        return
    yield "defaults", Config(nodes, threads=BY_COLOR.threads)


def warmed(config, frames):
    engine = Engine(config)
    for frame in frames[:WARMING]:
        engine.process(frame)
    return engine


def play(engine, frames, looks_ahead):
    """Mean ms a frame. A run of a recording looks ahead on the GPU."""
    began = perf_counter()
    for _ in engine.results(frames) if looks_ahead else map(engine.process, frames):
        pass
    return 1000 * (perf_counter() - began) / len(frames)


def one_stream(small):
    for size, nodes in [TINY] if small else [LARGEST, *SMALLER]:
        frames = to_and_fro(scene(size), WARMING + (2 if small else 100))
        for label, config in settings(nodes):
            same = disagreement(config, frames[:4]) is None
            cpu, alone, in_a_run = (
                play(warmed(replace(config, backend=name), frames), frames[WARMING:], looks_ahead)
                for name, looks_ahead in (("cpu", False), ("cuda", False), ("cuda", True))
            )
            goal = 4 if (size, nodes) == LARGEST else None
            for manner, ms in (("frame by frame", alone), ("in a run", in_a_run)):
                name = f"{size[0]}x{size[1]}, {nodes:,} nodes, {label}, {manner}"
                yield comparison(name, same, ms, "the CPU backend on two threads", cpu, goal)


def auto(small):
    """What the trial of `auto` finds, and how long it takes once the kernels are compiled."""
    for size, nodes in [TINY] if small else [LARGEST, SMALLER[0]]:
        for label, config in settings(nodes):
            workload = Workload.of(config, SkinModel.default(), size, has_depth=True)
            verdict, ms = timed(run_trial, workload)
            if verdict.gpu_ms is None:
                raise SystemExit(verdict.failure)
            name = f"trial of {size[0]}x{size[1]}, {nodes:,} nodes, {label}: {verdict.backend}, in {ms / 1000:.1f} s"
            yield comparison(name, not verdict.failure, verdict.gpu_ms, "the CPU backend", verdict.cpu_ms)


def _one_of_many(config, size, count, all_ready):
    frames = to_and_fro(scene(size), WARMING + count)
    engine = warmed(config, frames)
    all_ready.wait(PATIENCE)
    return play(engine, frames[WARMING:], config.backend == "cuda")


def many_streams(small):
    """A process for each, as in a batch. The slowest decides."""
    (size, nodes), streams, count = (TINY, 2, 2) if small else (LARGEST, STREAMS, 100)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(streams, context) as pool:
        all_ready = manager.Barrier(streams)
        for label, config in settings(nodes):
            ms = []
            for name in BACKENDS:
                job = replace(config, backend=name, threads=1), size, count, all_ready
                running = [pool.submit(_one_of_many, *job) for _ in range(streams)]
                ms.append(max(stream.result() for stream in running) / streams)
            name = f"{streams} streams of {size[0]}x{size[1]}, {nodes:,} nodes, {label}"
            yield comparison(name, None, ms[0], f"{streams} CPU processes", ms[1], 2)


def stages(small):
    """Mean ms a frame. Waiting after every step makes the sum exceed a frame's real time."""
    size, nodes = TINY if small else LARGEST
    frames, spent = scene(size), Counter()
    engine = warmed(replace(BY_COLOR, nodes=nodes, backend="cuda"), frames)

    def clocked(method, label=None):
        def wrapper(owner, *arguments, **options):
            device, inside = getattr(owner, "device", owner), spent.total()
            (value, _), ms = timed(lambda: (method(owner, *arguments, **options), device.wait()))
            spent[label or arguments[0]] += ms - (spent.total() - inside)
            return value

        return wrapper

    with (
        patch.object(Device, "launch", clocked(Device.launch)),
        patch.object(Buffers, "send", clocked(Buffers.send, "copies up")),
        patch.object(Buffers, "download", clocked(Buffers.download, "copies down")),
    ):
        total = sum(timed(engine.process, frame)[1] for frame in frames[WARMING:])
    spent["host: copy of the frame, staging, growth policy, mesher"] = total - spent.total()
    for name, ms in spent.most_common():
        yield {"stage": name, "ms": ms / len(frames[WARMING:]), "share": ms / total}

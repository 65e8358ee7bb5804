"""How fast this machine runs the engine, on the synthetic scene."""

from collections import deque
from collections.abc import Sequence
from itertools import cycle, islice
from time import perf_counter, process_time
from typing import Any

import numpy as np

from engine.config import Config
from engine.core.frame import Frame
from engine.pipeline import Engine
from engine.sources.synthetic.scene import SyntheticScene
from engine.verdicts import Workload, may_have_gpu, verdict_on

RENDERED = 16  # frames, played to and fro; rendering takes far longer than the engine does


def to_and_fro(frames: Sequence[Frame], count: int) -> list[Frame]:
    return list(islice(cycle([*frames, *frames[-2:0:-1]]), count))


def measure(config: Config, size: tuple[int, int], count: int) -> dict[str, Any]:
    """A single frame's latency in `Engine.process`, and a stream's throughput in `Engine.results`.

    The first frame is given apart, since it searches for people and grows the network.
    """
    frames = [Frame(frame.color, frame.depth, frame.camera) for frame in SyntheticScene(RENDERED, size=size)]
    engine, times, stages, vertices = Engine(config), [], [], []
    if config.backend == "auto" and may_have_gpu():
        verdict_on(Workload.of(config, engine.model, size, has_depth=True), afresh=True)
        engine.warm_up(frames[0])
    for frame in to_and_fro(frames, count + 1):
        started = perf_counter()
        result = engine.process(frame)
        times.append(1000 * (perf_counter() - started))
        stages.append(list(result.timings.values()))
        vertices.append(len(result.mesh.vertices))
    engine.reset()
    stream = to_and_fro(frames, count + 1)
    engine.process(stream.pop(0))
    started, busy = perf_counter(), process_time()
    deque(engine.results(stream), 0)
    elapsed, busy = perf_counter() - started, process_time() - busy
    median, worst = np.percentile(times[1:], [50, 99]).tolist()
    return {
        "size": f"{size[0]}x{size[1]}",
        "backend": engine.backend,
        "gpu_trial": engine.gpu_trial,
        "vertices": int(np.median(vertices)),
        "frames_per_second": 1000 * count / sum(times[1:]),
        "stream_frames_per_second": count / elapsed,
        "stream_processor_ms": 1000 * busy / count,
        "median_ms": median,
        "p99_ms": worst,
        "first_ms": times[0],
        **{
            f"{stage}_ms": 1000 * float(value)
            for stage, value in zip(result.timings, np.median(stages, axis=0), strict=True)
        },
    }

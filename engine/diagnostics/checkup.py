"""Trying each camera, the GPU and the extras, in the way that a run would use them."""

import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from engine.backends import select_backend
from engine.batch import executors
from engine.config import Config
from engine.core.concurrency import thread_count
from engine.core.mesh import OPEN3D_REMEDY
from engine.errors import DeviceError, EngineError, WeightsError
from engine.output.run_log import versions
from engine.people.networks import Networks
from engine.people.weights import find_weights
from engine.signs import window
from engine.skin.model import SkinModel
from engine.sources.opening import open_source
from engine.verdicts import Workload, may_have_gpu, verdict_on
from engine.viewer import link

KINECT = 640, 480


def check_up() -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it works, and what was found or how to mend it."""
    checks: dict[str, Callable[[], str]] = {
        "engine": lambda: ", ".join(f"{name} {number}" for name, number in versions().items() if number),
        "cpu": lambda: f"{platform.machine()}, {thread_count(None)} threads",
        "weights": _weights,
        "gpu": _gpu,
        **{name: partial(_camera, name) for name in ("kinect1", "kinect2", "realsense", "webcam")},
        "open3d": partial(_importable, "open3d", OPEN3D_REMEDY),
        "pygame": partial(_importable, "pygame", window.REMEDY),
        "dask": partial(_importable, "distributed", executors.REMEDY),
        "display": _display,
    }
    for name, check in checks.items():
        try:
            yield name, True, check()
        except EngineError as error:
            yield name, False, str(error)


def _weights() -> str:
    if (found := find_weights()) is None:
        raise WeightsError(
            "The landmark models have not been fetched yet. Their first need does that, or: engine weights"
        )
    Networks().prepare()
    return f"The landmark models in {found.folder} have the right hashes, and start."


def _gpu() -> str:
    """Run `auto`'s trial on Kinect-sized frames, by colour alone if the landmark models are missing."""
    if not may_have_gpu():
        select_backend("cuda")
        return "The CUDA backend starts. The backend auto uses the CPU, since nvidia-smi does not work."
    config = Config(adapt=False, tracks=False)
    with suppress(WeightsError):
        config = Config() if find_weights() else config
    verdict = verdict_on(Workload.of(config, SkinModel.default(), KINECT, has_depth=True), afresh=True)
    if verdict.failure:
        raise DeviceError(str(verdict))
    return str(verdict)


def _camera(name: str) -> str:
    with open_source(device=name) as camera:
        frame = next(iter(camera))
    height, width = frame.color.shape[:2]
    return f"{width}x{height}, {'colour only' if frame.depth is None else 'with depth'}. Use --device {name}."


def _importable(module: str, remedy: str) -> str:
    """Try an import in another process, since a library that does not suit this machine can crash as it loads."""
    done = subprocess.run([sys.executable, "-P", "-c", f"import {module}"], capture_output=True, text=True, check=False)
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["it crashes"])[-1]
        raise DeviceError(f"It cannot be loaded ({cause}). {remedy}")
    return "It loads."


def _display() -> str:
    link.check_display()
    return "There is one."

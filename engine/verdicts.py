"""Whether the GPU beats the CPU on a kind of frame. A trial decides once, and the user's cache keeps the verdict."""

import hashlib
import json
import logging
import math
import os
import pickle
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

import engine_cuda
from engine.config import Config
from engine.core.concurrency import thread_count
from engine.core.files import cache_folders, write_json, writing
from engine.core.locks import locked_file
from engine.errors import OutputError
from engine.skin.model import SkinModel

log = logging.getLogger(__name__)

CLEARLY_FASTER = 1.2  # speed-up that the GPU needs to be chosen
PATIENCE = 300  # seconds for a trial, which may first have to compile both backends' kernels
FAILURE_KEPT = 24 * 3600  # seconds; a card that was full or busy may be free by then
LIST_CARDS = "nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"
TRIAL = "engine.diagnostics.gpu_trial"


class Workload(NamedTuple):
    """What a trial has to imitate."""

    config: Config  # with its model loaded, and no segmenter
    size: tuple[int, int]
    has_depth: bool
    has_mask: bool
    gpu: int

    @classmethod
    def of(
        cls, config: Config, model: SkinModel, size: tuple[int, int], has_depth: bool, has_mask: bool = False
    ) -> Self:
        has_mask = has_mask or config.segmenter is not None
        return cls(replace(config, model=model, segmenter=None), size, has_depth, has_mask, _current_gpu())

    def kind(self) -> list[object]:
        """Workloads of one kind share a verdict."""
        config, model = self.config, self.config.model
        assert isinstance(model, SkinModel)
        scale = [round(math.log2(count)) for count in (math.prod(self.size), config.nodes)]
        stages = [config.adapt and model.is_default(), config.tracks, config.joints, config.mesh]
        return [*scale, *stages, self.has_depth, self.has_mask, self.gpu, thread_count(config.threads)]


class Verdict(NamedTuple):
    card: str | None = None
    cpu_ms: float | None = None  # for a frame
    gpu_ms: float | None = None
    failure: str | None = None

    @property
    def backend(self) -> str:
        is_faster = self.cpu_ms and self.gpu_ms and self.cpu_ms >= CLEARLY_FASTER * self.gpu_ms
        return "cuda" if is_faster and not self.failure else "cpu"

    def fields(self) -> dict[str, object]:
        return {"backend": self.backend, **self._asdict()}

    def __str__(self) -> str:
        times = None
        if self.cpu_ms:
            times = f"A frame takes {self.cpu_ms:.1f} ms on the CPU and {self.gpu_ms:.1f} ms on the {self.card}."
        choice = f"The backend auto uses the {'GPU' if self.backend == 'cuda' else 'CPU'}."
        return " ".join(filter(None, [times, self.failure, choice]))


def may_have_gpu() -> bool:
    """Checks without loading CuPy or the driver, which take a second and would keep this process from forking."""
    return _cupy_file() is not None and _cards() is not None


def verdict_on(workload: Workload, afresh: bool = False) -> Verdict:
    """The cached verdict, or a new trial's. Trials hold a lock, since two at once would spoil each other's times."""
    name = f"{_digest(_cards(), os.environ.get('CUDA_VISIBLE_DEVICES'), _software(), workload.kind())}.json"
    if not afresh and (verdict := _kept(name)):
        log.info("%s", verdict)
        return verdict
    with ExitStack() as held:
        folder = _locked_cache(held)
        if not afresh and (verdict := _kept(name)):
            return verdict
        level = logging.INFO if afresh else logging.WARNING
        log.log(level, "Trying the GPU against the CPU on frames like these. This happens once.")
        verdict = run_trial(workload)
        log.log(level, "%s", verdict)
        if folder:
            with suppress(OutputError):
                write_json(folder / name, verdict._asdict())
        return verdict


def run_trial(workload: Workload) -> Verdict:
    """Run the trial in another process, since a driver can crash or hang."""
    if getattr(sys, "frozen", False):
        return Verdict(failure="A frozen application has no Python for the trial.")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command, job = [sys.executable, "-P", "-m", TRIAL], pickle.dumps(workload)
    try:  # in a session of its own, or Ctrl-C would pass for a crash
        done = subprocess.run(
            command,
            input=job,
            env=environment,
            capture_output=True,
            timeout=PATIENCE,
            check=True,
            start_new_session=True,
        )
        return Verdict(**json.loads(done.stdout.splitlines()[-1]))
    except subprocess.TimeoutExpired:
        return Verdict(failure=f"The trial did not end within {PATIENCE} s.")
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {error.returncode}"]
        return Verdict(failure=f"The trial crashed ({cause[-1]}).")
    except (OSError, ValueError, TypeError, IndexError) as error:
        return Verdict(failure=f"The trial gave no answer ({error}).")


def _kept(name: str) -> Verdict | None:
    for folder in cache_folders("verdicts"):
        with suppress(OSError, ValueError, TypeError):  # what cannot be read is tried again
            verdict = Verdict(**json.loads((folder / name).read_bytes()))
            if str(verdict) and (not verdict.failure or time.time() - (folder / name).stat().st_mtime < FAILURE_KEPT):
                return verdict
    return None


def _locked_cache(held: ExitStack) -> Path | None:
    for folder in cache_folders("verdicts"):
        with suppress(OutputError):
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(locked_file(folder / "trial", 2 * PATIENCE))
            return folder
    return None


def _current_gpu() -> int:
    """CuPy's current device, or 0. A program that has not loaded CuPy cannot have chosen another."""
    with suppress(AttributeError, RuntimeError):
        return int(sys.modules.get("cupy").cuda.runtime.getDevice())  # type: ignore[union-attr]
    return 0


def _cupy_file() -> str | None:
    if loaded := sys.modules.get("cupy"):
        return getattr(loaded, "__file__", None)
    return getattr(find_spec("cupy"), "origin", None)


@cache
def _cards() -> str | None:
    try:
        return subprocess.run(LIST_CARDS, capture_output=True, timeout=30, check=True).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError) as error:
        log.info("The backend auto uses the CPU, since nvidia-smi lists no GPU (%s).", error)
        return None


@cache
def _software() -> str:
    """A digest of the engine's sources and CuPy's file, since a checkout changes without a new version number."""
    folders = Path(__file__).parent, Path(engine_cuda.__file__).parent
    files = sorted(file for folder in folders for kind in ("*.py", "*.cu*") for file in folder.rglob(kind))
    cupy = _cupy_file()
    return _digest(*(file.read_bytes() for file in files), cupy, cupy and Path(cupy).stat().st_mtime)


def _digest(*parts: object) -> str:
    content = b"".join(part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(content).hexdigest()[:24]

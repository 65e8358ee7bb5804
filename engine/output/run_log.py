"""The account of a run, which becomes run.json."""

import json
import logging
import platform
from collections import Counter
from collections.abc import Generator, Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import cv2

from engine.config import Config
from engine.core.frame import Frame
from engine.core.lookahead import LOOKAHEAD
from engine.core.seals import LongField
from engine.result import Result
from engine.sources.source import Source

FORMAT, VERSION = "gng-engine run", 1
log = logging.getLogger(__name__)
PACKAGES = ("gng-engine", "numpy", "numba", "ai-edge-litert")


class Processor(Protocol):
    """What a run needs of an engine."""

    config: Config

    @property
    def backend(self) -> str: ...

    @property
    def gpu_trial(self) -> dict[str, object] | None: ...

    @property
    def weights(self) -> dict[str, str] | None: ...

    @property
    def warnings(self) -> list[str]: ...

    def results(self, frames: Iterable[Frame], lookahead: float) -> Generator[Result, None, None]: ...


class RunLog:
    def __init__(
        self, engine: Processor, source: Source, lookahead: float = LOOKAHEAD, notes: dict[str, Any] | None = None
    ) -> None:
        self.lookahead = 0.0 if source.is_live else float(lookahead)
        self.cuts: list[int] = []
        self._warnings: list[str] = []
        self.frames = self.empty_frames = self.unmeasured_frames = self.vertices = 0
        self.unmeasured = "", ""  # times of the first and last unmeasured frames
        self.seconds: Counter[str] = Counter()
        self.ended, self.error = "running", ""
        self._engine, self.source, self._notes = engine, source, notes or {}
        self.config = engine.config
        self._size: tuple[int, ...] | None = None
        self._started = self._latest = perf_counter()
        self.frame_times = LongField("frame_times", "[]")

    @property
    def elapsed(self) -> float:
        return self._latest - self._started

    def add(self, result: Result, seconds: dict[str, float]) -> None:
        """Count a finished frame, with the seconds of the stages outside the engine."""
        vertices = len(result.mesh.vertices)
        entry = {
            "time_s": result.time,
            "stamp_ns": result.stamp_ns,
            "process_ms": round(1000 * sum(result.timings.values()), 3),
            "vertices": vertices,
        }
        self.frame_times.add(json.dumps(entry))
        self._size = self._size or result.mask.shape[::-1]
        self.cuts += [self.frames] * result.is_cut
        self.frames += 1
        self.vertices += vertices
        self.empty_frames += self._is_empty(result)
        if self.config.mesh and not vertices and result.frame.depth is not None:
            self._note_if_unmeasured(result)
        self.seconds.update({**result.timings, **seconds})
        self._latest = perf_counter()

    def _note_if_unmeasured(self, result: Result) -> None:
        if result.mask.any() and not len(result.points):
            moment = f"frame {self.frames - 1}" if result.time is None else f"{result.time:.2f} s"
            self.unmeasured_frames, self.unmeasured = self.unmeasured_frames + 1, (self.unmeasured[0] or moment, moment)

    def warn(self, message: str) -> None:
        self._warnings.append(message)
        log.warning(message)

    def _is_empty(self, result: Result) -> bool:
        if self.config.mesh:
            return not len(result.mesh.vertices)
        return not (result.mask.any() if self.config.mask else any(track.pixel for track in result.tracks))

    def files_read(self) -> list[Path]:
        """Every file that the run reads."""
        model = self.config.model
        return [*self.source.files(), *([Path(model)] if isinstance(model, str | PathLike) else [])]

    def summary(self) -> dict[str, Any]:
        config = self.config
        model = "default" if config.model is None else str(config.model)
        segmenter = getattr(config.segmenter, "__name__", type(config.segmenter).__name__) if config.segmenter else None
        return {
            "format": FORMAT,
            "version": VERSION,
            "ended": self.ended,
            "error": self.error or None,
            "warnings": [*self.source.warnings, *self._engine.warnings, *self._warnings],
            "source": self.source.name,
            "source_arguments": self.source.arguments,
            "calibration": self.source.calibration,
            "picture_size": self._size,
            "backend": self._engine.backend,
            "gpu_trial": self._engine.gpu_trial,
            "settings": {
                **vars(config),
                "model": model,
                "segmenter": segmenter,
                "weights": config.weights and str(config.weights),
            },
            "lookahead": self.lookahead,
            "weights": self._engine.weights,
            "versions": versions(),
            **self._notes,
            "frames": self.frames,
            "frames_dropped": self.source.dropped,
            "frames_empty": self.empty_frames,
            "cuts": self.cuts,
            "seconds": round(self.elapsed, 3),
            "stage_ms": {stage: round(1000 * total / self.frames, 3) for stage, total in self.seconds.items()},
        }

    def close(self) -> None:
        self.frame_times.close()


@cache
def versions() -> dict[str, str | None]:
    return {
        "python": platform.python_version(),
        **{name: _version(name) for name in PACKAGES},
        "opencv": cv2.__version__,
    }


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:  # as in a checkout that is only on PYTHONPATH
        return None

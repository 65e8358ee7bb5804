"""The backend that gives each piece of work to the CPU or to a GPU, whichever should be faster."""

import logging
from typing import Literal, NamedTuple

import numpy as np

from engine.backends.cpu.backend import CpuBackend
from engine.backends.protocol import Backend, ColorModel, Masking, Pixels, Signals
from engine.core.arrays import gpu_of
from engine.core.frame import Frame
from engine.errors import DeviceError

log = logging.getLogger(__name__)


class Work(NamedTuple):
    kind: Literal["frame", "stack", "points"]
    size: int  # pixels or points
    gpu: int | None  # where its arrays are, if not on the host


def prefers_gpu(work: Work) -> bool:
    """The whole rule. Until a card has been measured, no size of frame or cloud is known to repay its copies."""
    return work.gpu is not None or work.kind == "stack"


class AutoBackend:
    """What lasts between frames is on the host, so any frame may go to either side."""

    def __init__(self, threads: int | None = None) -> None:
        self._cpu = CpuBackend(threads)
        self._on_gpu: dict[int | None, Backend] = {}
        self.name = self._cpu.name  # of the backend that took the last frame, stack or points

    def upload(self, frame: Frame) -> Pixels:
        return self._taking(Work("frame", frame.color.size // 3, gpu_of(frame.color, frame.depth))).upload(frame)

    def upload_stack(self, pictures: np.ndarray) -> Masking:
        return self._for_pictures(pictures).upload_stack(pictures)

    def probability(self, model: ColorModel, pictures: np.ndarray) -> np.ndarray:
        return self._for_pictures(pictures).probability(model, pictures)

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        return self._for_pictures(pictures).lab(pictures)

    def likelihoods(self, model: ColorModel, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._for_pictures(pictures).likelihoods(model, pictures)

    def signals(self, points: np.ndarray) -> Signals:
        return self._taking(Work("points", points.shape[1], None)).signals(points)

    def _for_pictures(self, pictures: np.ndarray) -> Backend:
        """A single picture is an earlier result's, and leaves the name as it is."""
        work = Work("stack" if pictures.ndim == 4 else "frame", pictures.size // 3, gpu_of(pictures))
        return self._taking(work) if work.kind == "stack" else self._chosen(work)

    def _taking(self, work: Work) -> Backend:
        backend = self._chosen(work)
        self.name = backend.name
        return backend

    def _chosen(self, work: Work) -> Backend:
        if not prefers_gpu(work):
            return self._cpu
        if work.gpu not in self._on_gpu:
            from engine.backends.cuda.backend import CudaBackend

            try:
                self._on_gpu[work.gpu] = CudaBackend(work.gpu)
            except DeviceError as error:
                log.info("Using the CPU. %s", error)
                self._on_gpu[work.gpu] = self._cpu
        return self._on_gpu[work.gpu]

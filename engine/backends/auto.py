"""The backend that gives each piece of work to the CPU or to a GPU."""

import logging
from collections.abc import Callable

import numpy as np

from engine.backends.cpu.backend import CpuBackend
from engine.backends.protocol import Backend, ColorModel, Masking, Pixels, Signals
from engine.core.arrays import gpu_of
from engine.core.frame import Frame
from engine.errors import DeviceError

log = logging.getLogger(__name__)


class AutoBackend:
    """Device arrays are processed on their GPU, stacks on a GPU, and host frames where `send_frames_to` says.

    What lasts between frames is on the host, so any frame may go to either side.
    """

    def __init__(self, threads: int | None = None) -> None:
        self._threads, self._cpu = threads, CpuBackend(threads)
        self.workers = self._cpu.workers
        self._for_host_frames: Backend = self._cpu
        self._on_gpu: dict[int | None, Backend] = {}
        self.name = self._cpu.name  # of the backend that took the last frame, stack or points

    def keep_frames_on_cpu(self) -> None:
        self._for_host_frames, self.name = self._cpu, self._cpu.name

    def send_frames_to(self, gpu: int, rehearse: Callable[[Backend], object]) -> None:
        """A `DeviceError` from the GPU's start or from the rehearsal leaves the frames where they were."""
        from engine.backends.cuda.backend import CudaBackend

        backend = self._on_gpu.get(gpu, self._cpu)
        backend = CudaBackend(gpu, self._threads) if backend is self._cpu else backend
        rehearse(backend)
        self._for_host_frames = self._on_gpu[gpu] = backend
        self.name = backend.name

    def upload(self, frame: Frame) -> Pixels:
        return self._for_frame(frame).upload(frame)

    def upload_copy(self, frame: Frame) -> tuple[Frame, Pixels]:
        return self._for_frame(frame).upload_copy(frame)

    def upload_stack(self, pictures: np.ndarray) -> Masking:
        return self._for_pictures(pictures).upload_stack(pictures)

    def probability(self, model: ColorModel, pictures: np.ndarray) -> np.ndarray:
        return self._for_pictures(pictures).probability(model, pictures)

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        return self._for_pictures(pictures).lab(pictures)

    def likelihoods(self, model: ColorModel, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._for_pictures(pictures).likelihoods(model, pictures)

    def signals(self, points: np.ndarray) -> Signals:
        return self._taking(self._cpu).signals(points)

    def _for_frame(self, frame: Frame) -> Backend:
        gpu = gpu_of(frame.color, frame.depth)
        return self._taking(self._for_host_frames if gpu is None else self._started(gpu))

    def _for_pictures(self, pictures: np.ndarray) -> Backend:
        """The backend for a stack or one picture. One picture comes from an earlier result, so `name` is kept."""
        gpu = gpu_of(pictures)
        if pictures.ndim == 4:
            return self._taking(self._started(gpu))
        return self._cpu if gpu is None else self._started(gpu)

    def _taking(self, backend: Backend) -> Backend:
        self.name = backend.name
        return backend

    def _started(self, gpu: int | None) -> Backend:
        """That GPU's backend, or the current one's; the CPU's if it does not start."""
        if gpu not in self._on_gpu:
            from engine.backends.cuda.backend import CudaBackend

            try:
                self._on_gpu[gpu] = CudaBackend(gpu, self._threads)
            except DeviceError as error:
                log.info("Using the CPU. %s", error)
                self._on_gpu[gpu] = self._cpu
        return self._on_gpu[gpu]

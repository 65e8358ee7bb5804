"""The CUDA backend: its streams, and what it does with whole pictures."""

import numpy as np

from engine.backends import protocol
from engine.backends.cuda.models import SentModels, numbers_of
from engine.backends.cuda.pixels import CudaMasking, CudaPixels
from engine.backends.cuda.point_grid import Workspace
from engine.backends.cuda.signals import CudaSignals, SentNodes
from engine.backends.protocol import ColorModel, extent_of
from engine.core.arrays import gpu_of, on_device, on_host
from engine.core.depth import FARTHEST_DEPTH, NEAREST_DEPTH
from engine.core.frame import Frame
from engine.core.lab import STANDARD
from engine.core.workers import Workers
from engine.errors import DeviceError
from engine_cuda.buffers import Buffers
from engine_cuda.color import to_lab
from engine_cuda.device import Array, Device
from engine_cuda.points import Points

_SHARED = """DEPTH_UNITS TILE BEND_REACH BEND_STEP BENT_WEIGHT RIM_WEIGHT
    WEIGHT ERROR UTILITY RIVAL OFFSETS COUNT RIM_COUNT RED RISE_U RISE_V STATISTICS_COLUMNS"""
DEFINES = {name: getattr(protocol, name) for name in _SHARED.split()}
DEFINES |= {"NEAREST_DEPTH": NEAREST_DEPTH, "FARTHEST_DEPTH": FARTHEST_DEPTH}


class CudaBackend:
    """Works in its own CUDA streams, ordered after the caller's. Results are complete when they are returned."""

    name = "cuda"

    def __init__(self, gpu: int | None = None, threads: int | None = None) -> None:
        self.workers = Workers(threads)
        self.device = Device(DEFINES, DeviceError, gpu)
        self.models = SentModels(self.device)
        self._workspace = Workspace(self.device)
        self._for_stacks, *self._for_frames = (Buffers(self.device.with_own_stream()) for _ in range(3))
        self._latest: CudaPixels | None = None
        # A GPU counts as working only once it has compiled and run something.
        self._for_stacks.download(self._for_stacks.zeros("mask", (1,), np.uint8))

    def upload(self, frame: Frame) -> CudaPixels:
        if self._latest and not self._latest.is_fetched:  # that frame is still in flight, so use the other buffers
            self._for_frames.reverse()
        buffers = self._for_frames[0]
        buffers.device.follow(self._workspace.device)  # which may still read the frame that was here
        self._latest = CudaPixels(self.device, buffers, self.models, self._workspace, frame)
        return self._latest

    def upload_copy(self, frame: Frame) -> tuple[Frame, CudaPixels]:
        if gpu_of(frame.color, frame.depth, frame.mask) is not None:
            snapshot = frame.snapshot()
            return snapshot, self.upload(snapshot)
        copying = self.workers.start(frame.snapshot)  # host arrays are staged at once, so the two can overlap
        pixels = self.upload(frame)
        return copying(), pixels

    def upload_stack(self, pictures: np.ndarray) -> CudaMasking:
        return CudaMasking(self.device, self._for_stacks, self.models, pictures)

    def probability(self, model: ColorModel, pictures: np.ndarray) -> np.ndarray:
        """Allocates its own memory, since a result may call it from another thread."""
        if mixtures := self.models.lab_mixtures(model):
            return self._beside(pictures, mixtures.posterior(self._taken(pictures)))
        # Other models have only their decisions on the device.
        return self._beside(
            pictures, model.probability_of(on_host(pictures).reshape(-1, 3)).reshape(pictures.shape[:-1])
        )

    def lab(self, pictures: np.ndarray) -> np.ndarray:
        return self._beside(pictures, to_lab(self.device, self._taken(pictures), self.device.put(numbers_of(STANDARD))))

    def likelihoods(self, model: ColorModel, pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if mixtures := self.models.lab_mixtures(model):
            skin, background = mixtures.likelihoods(mixtures.lab(self._taken(pictures)))
        else:
            skin, background = model.likelihoods_of(on_host(pictures).reshape(-1, 3)).reshape(2, *pictures.shape[:-1])
        return self._beside(pictures, skin), self._beside(pictures, background)

    def _taken(self, pictures: np.ndarray) -> Array:
        return self.device.adopt(pictures) if on_device(pictures) else self.device.put(pictures)

    def _beside(self, pictures: np.ndarray, values: Array) -> np.ndarray:
        """Move `values` to where `pictures` are: the host or the device."""
        if not on_device(values):
            return self.device.put(values) if on_device(pictures) else values
        self.device.wait()
        return values if on_device(pictures) else self.device.fetch(values)

    def signals(self, points: np.ndarray) -> CudaSignals:
        buffers = Buffers(self.device)
        return CudaSignals(buffers, SentNodes(buffers), Points(buffers, self.device.put(points)), extent_of(points))

"""Device and pinned memory that is kept between frames, and the copies that go through it."""

import math
from typing import Any

import numpy as np

from engine_cuda.device import Array, Device

ALIGNMENT = 256
HEADROOM = 1.25  # so that sizes that vary from frame to frame soon stop allocating


class Buffers:
    """Arrays by name. Asking for a name again reuses its memory, so the earlier array must be done with."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._on_device: dict[str, Array] = {}
        self._pinned: dict[str, np.ndarray] = {}
        self._sent_at: dict[str, int] = {}
        self._parts: dict[str, Buffers] = {}

    def part(self, name: str) -> "Buffers":
        """Another set of names, kept as long as this one."""
        if name not in self._parts:
            self._parts[name] = Buffers(self.device)
        return self._parts[name]

    def array(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        size = math.prod(shape)
        held = self._on_device.get(name)
        if held is None or held.size < size or held.dtype != dtype:
            held = self._on_device[name] = self.device.empty(int(HEADROOM * size) + 1, dtype)
        return held[:size].reshape(shape)

    def zeros(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        array = self.array(name, shape, dtype)
        with self.device.active():
            array.fill(0)
        return array

    def upload(self, name: str, *arrays: np.ndarray) -> list[Array]:
        """Send arrays in one copy, without waiting for it."""
        if self._sent_at.get(name) == self.device.waits:  # the last copy may still be reading this memory
            self.device.wait()
        staged, spans = self._stage(name, arrays)
        for array, span in zip(arrays, spans, strict=True):
            staged[span].view(array.dtype).reshape(array.shape)[...] = array
        sent = self.array(name, staged.shape, np.uint8)
        with self.device.active():
            sent.set(staged, self.device.cupy.cuda.get_current_stream())
        self._sent_at[name] = self.device.waits
        return [sent[span].view(array.dtype).reshape(array.shape) for array, span in zip(arrays, spans, strict=True)]

    def download(self, *arrays: Array) -> list[np.ndarray]:
        """Fetch arrays with one wait. The results are the caller's to keep."""
        staged, spans = self._stage("download", arrays)
        views = [staged[span].view(array.dtype).reshape(array.shape) for array, span in zip(arrays, spans, strict=True)]
        with self.device.active():
            for array, view in zip(arrays, views, strict=True):
                if array.size:
                    array.get(out=view, blocking=False)
        self.device.wait()
        return [view.copy() for view in views]

    def _stage(self, name: str, arrays: tuple[Any, ...]) -> tuple[np.ndarray, list[slice]]:
        """Pinned bytes with an aligned span for each array."""
        spans, size = [], 0
        for array in arrays:
            spans.append(slice(size, size + array.nbytes))
            size += (array.nbytes // ALIGNMENT + 1) * ALIGNMENT
        if name not in self._pinned or len(self._pinned[name]) < size:
            import cupyx

            with self.device.active():
                self._pinned[name] = cupyx.empty_pinned(int(HEADROOM * size), np.uint8)
        return self._pinned[name][:size], spans

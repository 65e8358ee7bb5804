"""Device and pinned memory that is kept between frames, and the copies that go through it."""

import math
from typing import Any

import numpy as np

from engine_cuda.device import Array, Device

ALIGNMENT = 16
HEADROOM = 1.25  # so that sizes that vary from frame to frame soon stop allocating
MOST_GATHERED = 6  # arrays that packing.cu takes at once

Layout = tuple[tuple[int, ...], Any]  # a shape and a dtype


class Buffers:
    """Arrays by name. Asking for a name again reuses its memory, so the earlier array must be done with."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._on_device: dict[str, Array] = {}
        self._pinned: dict[str, np.ndarray] = {}
        self._sent: dict[str, Any] = {}  # the event after each name's last upload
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
            # CuPy's pool keeps memory by stream, and so would hold that of every engine that has ended.
            with self.device.cupy.cuda.using_allocator(None):
                held = self._on_device[name] = self.device.empty(int(HEADROOM * size) + 1, dtype)
        return held[:size].reshape(shape)

    def zeros(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        array = self.array(name, shape, dtype)
        with self.device.active():
            array.fill(0)
        return array

    def upload(self, name: str, *arrays: np.ndarray) -> list[Array]:
        """Send arrays in one copy, without waiting for it."""
        layouts = [(array.shape, array.dtype) for array in arrays]
        for staged, array in zip(self.stage(name, layouts), arrays, strict=True):
            staged[...] = array
        return self.send(name, layouts)

    def stage(self, name: str, layouts: list[Layout]) -> list[np.ndarray]:
        """Pinned arrays to fill and then `send`."""
        if (sent := self._sent.pop(name, None)) is not None:
            with self.device.active():
                if not sent.done:  # the last copy is still reading this memory
                    sent.synchronize()
        return _split(self._pinned_packet(name, layouts), layouts)

    def send(self, name: str, layouts: list[Layout]) -> list[Array]:
        staged = self._pinned_packet(name, layouts)
        packet = self.array(name, staged.shape, np.uint8)
        with self.device.active() as stream:
            packet.set(staged, stream)
        self._sent[name] = self.device.mark()
        return _split(packet, layouts)

    def download(self, *arrays: Array, into: str = "download") -> list[np.ndarray]:
        """Fetch arrays with one copy and one wait. They are valid until the next download into that name."""
        layouts = [(array.shape, array.dtype) for array in arrays]
        staged = self._pinned_packet(into, layouts)
        packet, sources = self.array("packet", staged.shape, np.uint8), []
        for array in arrays:
            sources += [array.reshape(array.size).view(np.uint8) if array.size else packet, array.nbytes]
        sources += [packet, 0] * (MOST_GATHERED - len(arrays))
        self.device.launch("packing.gather", packet.size // ALIGNMENT, *sources, packet)
        with self.device.active():
            packet.get(out=staged, blocking=False)
        self.device.wait()
        return _split(staged, layouts)

    def _pinned_packet(self, name: str, layouts: list[Layout]) -> np.ndarray:
        size = max(sum(_aligned(_bytes_of(layout)) for layout in layouts), ALIGNMENT)
        if name not in self._pinned or len(self._pinned[name]) < size:
            import cupyx

            with self.device.active():
                self._pinned[name] = cupyx.empty_pinned(int(HEADROOM * size), np.uint8)
        return self._pinned[name][:size]


def _bytes_of(layout: Layout) -> int:
    return math.prod(layout[0]) * np.dtype(layout[1]).itemsize


def _aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def _split(packet: Array, layouts: list[Layout]) -> list[Array]:
    arrays, start = [], 0
    for shape, dtype in layouts:
        size = _bytes_of((shape, dtype))
        arrays.append(packet[start : start + size].view(dtype).reshape(shape))
        start += _aligned(size)
    return arrays

"""The stand-in for CuPy: one device, with one stream that runs only when it is waited for."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np

from cuda_harness.arrays import DeviceArray
from cuda_harness.compiler import POISON, HarnessError

FUNCTIONS = ("unique", "cbrt", "where", "exp", "logaddexp")  # those that NumPy does as CuPy does


class CudaError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA status {status}")
        self.status = status


class HostGpu:
    def __init__(self, compiler):
        self.backward = False
        self.edit = lambda source: source  # lets a test break a kernel
        self.largest_allocation = np.inf
        self.devices, self.driver = 1, 13000
        self.queue = []
        self.log = []  # of (event, bytes or name, pinned)
        self._compiler, self._pinned = compiler, []

    def modules(self):
        runtime = SimpleNamespace(getDeviceCount=self._count, getDevice=lambda: 0, driverGetVersion=lambda: self.driver)
        runtime.getDeviceProperties = lambda _: {"name": b"host stand-in"}
        stream = SimpleNamespace(synchronize=self.synchronize)
        cupy = SimpleNamespace(
            __version__="0",
            cuda=SimpleNamespace(runtime=runtime, Device=nullcontext, get_current_stream=lambda: stream),
            ndarray=DeviceArray,
            RawKernel=partial(RawKernel, self),
            empty=self.empty,
            asarray=self.asarray,
            from_dlpack=lambda tensor: tensor.__dlpack__(),
            **{name: partial(self.compute, getattr(np, name)) for name in FUNCTIONS},
        )
        return {"cupy": cupy, "cupyx": SimpleNamespace(empty_pinned=self.empty_pinned)}

    def synchronize(self):
        self.log.append(("wait", 0, False))
        self._drain()

    def empty(self, shape, dtype):
        values = self._allocate(shape, dtype, MemoryError("Out of memory allocating"))
        return DeviceArray(self, values)

    def empty_pinned(self, shape, dtype):
        self._pinned.append(self._allocate(shape, dtype, CudaError(2)))
        return self._pinned[-1]

    def is_pinned(self, array):
        return any(np.may_share_memory(array, pinned) for pinned in self._pinned)

    def asarray(self, values):
        array = self.empty(np.shape(values), np.asarray(values).dtype)
        array.values[...] = values
        return array

    def compute(self, function, *inputs):
        if any(isinstance(value, np.ndarray) for value in inputs):
            raise TypeError("A host array in a device expression.")
        self._drain()
        return self.asarray(function(*(value.values if isinstance(value, DeviceArray) else value for value in inputs)))

    def _allocate(self, shape, dtype, refusal):
        if np.prod(shape) * np.dtype(dtype).itemsize > self.largest_allocation:
            raise refusal
        values = np.empty(shape, dtype)
        values.reshape(-1).view(np.uint8).fill(POISON)
        self.log.append(("allocate", values.nbytes, False))
        return values

    def _count(self):
        if self.driver < 13000 or not self.devices:
            raise CudaError(35 if self.devices else 100)
        return self.devices

    def _drain(self):
        queued, self.queue = self.queue, []
        for work in queued:
            work()


class RawKernel:
    def __init__(self, gpu, code, name, options=()):
        self._gpu, self._source, self._name = gpu, gpu.edit(code), name

    def compile(self):
        return self._gpu._compiler.kernel(self._source, self._name)

    def __call__(self, grid, block, arguments):
        if any(isinstance(value, np.ndarray) for value in arguments):
            raise HarnessError(f"{self._name} was given a host array")
        kernel = self.compile()
        arguments = [value.values if isinstance(value, DeviceArray) else value for value in arguments]
        kernel.check(grid, block, arguments)
        self._gpu.log.append(("launch", self._name, False))
        self._gpu.queue.append(partial(kernel.run, grid, block, arguments, self._gpu.backward))

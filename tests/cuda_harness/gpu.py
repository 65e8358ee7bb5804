"""The stand-in for CuPy: devices whose streams run only as far as they are waited for."""

import threading
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np

from cuda_harness.arrays import DeviceArray
from cuda_harness.compiler import POISON, HarnessError
from cuda_harness.streams import Device, Event, Stream
from engine_cuda.sources import FOLDER

MULTIPROCESSORS = 132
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
        self.contexts, self.full = set(), set()  # the GPUs that were made current, and those that refuse it
        self.log = []  # of (event, bytes or name, and whether the memory is pinned or the number of blocks)
        self.notes = []  # what each launch has passed to `note`
        self.chosen = threading.local()
        self._compiler, self._pinned, self._default_streams = compiler, [], {}

    def replace(self, old, new):
        """In the kernels that are compiled from now on."""
        assert any(old in path.read_text() for path in FOLDER.glob("*.cu*"))
        self.edit = lambda source: source.replace(old, new)

    def events(self, kind):
        return [(what, detail) for event, what, detail in self.log if event == kind]

    def modules(self):
        runtime = SimpleNamespace(
            getDeviceCount=self._count,
            getDevice=lambda: self.current_device,
            setDevice=self.set_device,
            driverGetVersion=lambda: self.driver,
            getDeviceProperties=lambda _: {"name": b"host stand-in", "multiProcessorCount": MULTIPROCESSORS},
        )
        cuda = SimpleNamespace(
            runtime=runtime,
            Device=self.device,
            Stream=partial(Stream, self),
            Event=Event,
            get_current_stream=lambda: self.stream,
            using_allocator=nullcontext,
        )
        cupy = SimpleNamespace(
            __version__="0",
            cuda=cuda,
            ndarray=DeviceArray,
            RawKernel=partial(RawKernel, self),
            empty=self.empty,
            asarray=self.asarray,
            from_dlpack=lambda tensor: tensor.__dlpack__(),
            **{name: partial(self.compute, getattr(np, name)) for name in FUNCTIONS},
        )
        return {"cupy": cupy, "cupyx": SimpleNamespace(empty_pinned=self.empty_pinned)}

    def device(self, number):
        return Device(self, number)

    def set_device(self, number):
        if number in self.full:
            raise CudaError(2)
        self.contexts.add(number)
        self.chosen.device = number

    @property
    def current_device(self):
        return getattr(self.chosen, "device", 0)

    @property
    def stream(self):
        """The current one."""
        return getattr(self.chosen, f"stream {self.current_device}", self.default_stream)

    @property
    def default_stream(self):
        if self.current_device not in self._default_streams:
            self._default_streams[self.current_device] = Stream(self, non_blocking=True)
        return self._default_streams[self.current_device]

    def check_current(self, *arrays):
        if any(isinstance(array, DeviceArray) and array.number != self.current_device for array in arrays):
            raise HarnessError(f"an array is not on the current GPU, {self.current_device}")

    def enqueue(self, work):
        self.stream.enqueue(work)

    def synchronize(self):
        self.stream.synchronize()

    def empty(self, shape, dtype):
        values = self._allocate(shape, dtype, MemoryError("Out of memory allocating"))
        return DeviceArray(self, values, self.current_device)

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
        self.check_current(*inputs)
        self.stream.run()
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


class RawKernel:
    def __init__(self, gpu, code, name, options=()):
        self._gpu, self._source, self._name = gpu, gpu.edit(code), name

    def compile(self):
        return self._gpu._compiler.kernel(self._source, self._name)

    def __call__(self, grid, block, arguments):
        if any(isinstance(value, np.ndarray) for value in arguments):
            raise HarnessError(f"{self._name} was given a host array")
        self._gpu.check_current(*arguments)
        kernel, gpu = self.compile(), self._gpu
        arguments = [value.values if isinstance(value, DeviceArray) else value for value in arguments]
        kernel.check(grid, block, arguments)
        gpu.log.append(("launch", self._name, grid[0]))
        gpu.enqueue(lambda: gpu.notes.append(kernel.run(grid, block, arguments, gpu.backward)))

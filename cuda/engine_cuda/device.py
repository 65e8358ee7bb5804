"""One GPU: finding it, launching kernels on it, and saying what went wrong."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import numpy as np

from engine_cuda.sources import options_of, source_of

Array = Any  # a cupy.ndarray

WARP, BLOCK = 32, 256
BLOCKS_PER_MULTIPROCESSOR = 2  # a launch with fewer takes smaller blocks
OWN_DEFINES = {"REGION_ROWS": 16, "MOST_COMPONENTS": 256}
INSTALL = 'pip install ".[cuda13]" in the gng-engine folder, or ".[cuda12]" if nvidia-smi shows CUDA 12'
NO_MEMORY, OLD_DRIVER, NO_DEVICE = 2, 35, 100  # CUDA's status codes
FAULTS = MemoryError, RuntimeError  # what CuPy raises for CUDA
SCALARS: dict[type, type] = {bool: np.int32, int: np.int32, float: np.float32}


def load_cupy(fail: type[Exception]) -> Any:
    """CuPy, once it is known to have a driver and a device."""
    try:
        import cupy
    except Exception as error:  # a broken install raises more than ImportError
        absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        cause = "is not installed" if absent else f"cannot be imported ({_one_line(error)})"
        raise fail(f"The CUDA backend needs CuPy, which {cause}. Run {INSTALL}.") from error
    runtime = cupy.cuda.runtime
    try:
        status = 0 if runtime.getDeviceCount() else NO_DEVICE
    except RuntimeError as error:
        status = getattr(error, "status", -1)
        if status not in (OLD_DRIVER, NO_DEVICE):
            raise fail(f"CUDA does not start ({_one_line(error)}). Check that nvidia-smi works.") from error
    if status == NO_DEVICE:
        raise fail(
            "The NVIDIA driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES; in Docker, add --gpus all."
        )
    if status == OLD_DRIVER:
        if version := runtime.driverGetVersion():
            raise fail(
                f"The NVIDIA driver has only CUDA {version // 1000}, too old for CuPy. Update it, or run {INSTALL}."
            )
        raise fail(
            "The CUDA backend needs an NVIDIA driver, and none is loaded. Install one, and check it with nvidia-smi."
        )
    return cupy


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


def _explanation(error: BaseException) -> str:
    if isinstance(error, MemoryError) or getattr(error, "status", 0) == NO_MEMORY:
        return (
            f"The GPU is out of memory ({_one_line(error)}). Close other programs that use it, "
            "take smaller frames or batches, or use the backend cpu."
        )
    return f"The GPU failed ({_one_line(error)}). Check nvidia-smi, or use the backend cpu."


@contextmanager
def explained(fail: type[Exception]) -> Iterator[None]:
    """Turn CUDA's faults into `fail`, with a remedy."""
    try:
        yield
    except FAULTS as error:
        raise fail(_explanation(error)) from error


class _Activation:
    """Makes a device's GPU and stream the current ones within a block, and explains faults. It gives the stream.

    CuPy's own `with stream` would, on leaving, forget a stream that the caller has chosen with `use`.
    """

    def __init__(self, cuda: Any, gpu: int, stream: Any, fail: type[Exception]) -> None:
        self._cuda, self._gpu, self._stream, self._fail = cuda, gpu, stream, fail

    def __enter__(self) -> Any:
        try:
            self._caller_s_gpu = self._cuda.runtime.getDevice()
            if self._caller_s_gpu != self._gpu:
                self._cuda.runtime.setDevice(self._gpu)
            self._caller_s_stream = self._cuda.get_current_stream()
            if self._stream is None:
                return self._caller_s_stream
            self._stream.use()
            return self._stream
        except FAULTS as error:
            raise self._fail(_explanation(error)) from error

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._stream is not None:
            self._caller_s_stream.use()
        if self._caller_s_gpu != self._gpu:
            with explained(self._fail):
                self._cuda.runtime.setDevice(self._caller_s_gpu)
        if isinstance(error, FAULTS):
            raise self._fail(_explanation(error)) from error


class Device:
    """A GPU, by default the current one. Work goes to the caller's current CuPy stream on it.

    `defines` are the engine's constants, and `fail` is the exception for faults that a user can mend.
    """

    def __init__(self, defines: Mapping[str, float], fail: type[Exception], gpu: int | None = None) -> None:
        self.cupy, self.fail = load_cupy(fail), fail
        self.defines = {**OWN_DEFINES, **defines}
        self._kernels: dict[str, Any] = {}
        self._stream: Any = None
        with explained(fail):
            runtime = self.cupy.cuda.runtime
            self.id: int = runtime.getDevice() if gpu is None else gpu
            properties = runtime.getDeviceProperties(self.id)
        self.name: str = properties["name"].decode()
        self._multiprocessors: int = properties["multiProcessorCount"]

    def with_own_stream(self) -> Self:
        """The same GPU and kernels. Its work waits for no other stream's, unless it is told to `follow`."""
        twin = copy(self)
        with self.active():
            twin._stream = self.cupy.cuda.Stream(non_blocking=True)
        return twin

    def active(self) -> _Activation:
        return _Activation(self.cupy.cuda, self.id, self._stream, self.fail)

    def kernel(self, name: str) -> Any:
        """The kernel `file.function`, compiled on first use."""
        if name not in self._kernels:
            file, function = name.split(".")
            kernel = self.cupy.RawKernel(source_of(file, self.defines), function, options_of(file))
            with self.active():
                try:
                    kernel.compile()
                except MemoryError:
                    raise
                except Exception as error:  # CuPy's compile errors have no narrower base
                    raise self.fail(
                        f"CuPy cannot compile for this GPU ({_one_line(error)}). Run {INSTALL}. "
                        "GPUs older than Turing need CUDA 12."
                    ) from error
            self._kernels[name] = kernel
        return self._kernels[name]

    def block_for(self, threads: int) -> int:
        """The largest block that leaves no multiprocessor idle."""
        block = BLOCK
        while block > WARP and threads < block * BLOCKS_PER_MULTIPROCESSOR * self._multiprocessors:
            block //= 2
        return block

    def launch(self, name: str, threads: int, *arguments: Any, block: int | None = None) -> None:
        """Run at least `threads` threads. Python's numbers go as int and float; CuPy would send 64 bits."""
        if threads:
            kernel, block = self.kernel(name), block or self.block_for(threads)
            typed = tuple(SCALARS[type(value)](value) if type(value) in SCALARS else value for value in arguments)
            with self.active():
                kernel((-(-threads // block),), (block,), typed)

    def mark(self) -> Any:
        """An event that happens once the work so far is done."""
        with self.active() as stream:
            return stream.record(self.cupy.cuda.Event(disable_timing=True))

    def follow(self, other: Self) -> None:
        """Later work here waits for the other's work so far. The host does not."""
        event = other.mark()
        with self.active() as stream:
            stream.wait_event(event)

    def wait(self) -> None:
        with self.active() as stream:
            stream.synchronize()

    def empty(self, shape: int | tuple[int, ...], dtype: Any) -> Array:
        with self.active():
            return self.cupy.empty(shape, dtype)

    def put(self, values: np.ndarray) -> Array:
        """A new device copy, for what is sent only once."""
        values = np.ascontiguousarray(values)
        array = self.empty(values.shape, values.dtype)
        if values.size:
            with self.active():
                array.set(values)
            self.wait()
        return array

    def fetch(self, array: Array) -> np.ndarray:
        with self.active():
            return np.asarray(array.get())

    def adopt(self, array: Array) -> Array:
        """A caller's device array, copied only if kernels could not read it 16 bytes at a time."""
        if array.device.id != self.id:
            raise self.fail(f"An array is on GPU {array.device.id}, but the engine is on GPU {self.id}. Move it there.")
        with self.active():
            return array if array.flags.c_contiguous and array.data.ptr % 16 == 0 else array.copy(order="C")

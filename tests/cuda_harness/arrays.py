"""NumPy arrays that behave as device arrays do: work on them is queued, and they never pass for host arrays."""

from types import SimpleNamespace

import numpy as np

from cuda_harness.compiler import HarnessError
from cuda_harness.streams import Event, Stream


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, gpu, values, number):
        self.gpu, self.values, self.number = gpu, values, number

    def __getattr__(self, name):
        if name in ("shape", "dtype", "size", "ndim", "nbytes", "flags"):
            return getattr(self.values, name)
        raise AttributeError(name)

    @property
    def data(self):
        return SimpleNamespace(ptr=self.values.ctypes.data)

    @property
    def device(self):
        return self.gpu.device(self.number)

    def __dlpack__(self):
        return self

    def __dlpack_device__(self):
        return 2, self.number

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __len__(self):
        return len(self.values)

    def __bool__(self):
        return bool(self.get())

    def __getitem__(self, index):
        if isinstance(index, DeviceArray):
            return self.gpu.compute(np.take, self, index)
        return self._of(self.values[(*index, ...) if isinstance(index, tuple) and ... not in index else index])

    def _of(self, values):
        return DeviceArray(self.gpu, values, self.number)

    def reshape(self, *shape):
        return self._of(self.values.reshape(*shape))

    def view(self, dtype):
        return self._of(self.values.view(dtype))

    def copy(self, order="C"):
        return self.astype(self.dtype, order)

    def astype(self, dtype, order="K"):
        self.gpu.check_current(self)
        result = self.gpu.empty(self.shape, dtype)
        self.gpu.enqueue(lambda: np.copyto(result.values, self.values, "unsafe"))
        return result

    def max(self):
        return self.gpu.compute(np.max, self)

    def any(self):
        return self.gpu.compute(np.any, self)

    def fill(self, value):
        self.gpu.enqueue(lambda: self.values.fill(value))

    def set(self, array, stream=None):
        """Pinned memory is read only when the stream gets there."""
        self._check_partner(array)
        source = array if self.gpu.is_pinned(array) else array.copy()
        self.gpu.log.append(("upload", array.nbytes, source is array))
        self.gpu.enqueue(lambda: np.copyto(self.values, source))

    def get(self, *, out=None, blocking=True):
        if out is None and not self.flags.c_contiguous:
            return self.copy().get()
        out = np.empty(self.shape, self.dtype) if out is None else self._check_partner(out)
        self.gpu.log.append(("download", out.nbytes, self.gpu.is_pinned(out)))
        self.gpu.enqueue(lambda: np.copyto(out, self.values))
        if blocking:
            self.gpu.synchronize()
        return out

    def _check_partner(self, array):
        self.gpu.check_current(self)
        if not isinstance(array, np.ndarray) or (array.shape, array.dtype) != (self.shape, self.dtype):
            raise HarnessError(f"a copy between {self.shape} {self.dtype} and {array!r:.60}")
        if not (array.flags.c_contiguous and self.flags.c_contiguous):
            raise HarnessError("a copy of an array that is not contiguous")
        return array

    def __array_ufunc__(self, ufunc, method, *inputs):
        return self.gpu.compute(getattr(ufunc, method), *inputs)


class ForeignTensor:
    """Another library's array, written in a stream of its own. Only an export makes CuPy's stream wait for that."""

    def __init__(self, gpu, values):
        self._gpu, self._array, self._stream = gpu, gpu.asarray(values), Stream(gpu, non_blocking=True)

    def refill(self, values):
        self._stream.enqueue(lambda: np.copyto(self._array.values, values))

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()

    def __dlpack__(self):
        self._gpu.stream.wait_event(self._stream.record(Event(disable_timing=True)))
        return self._array

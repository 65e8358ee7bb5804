"""How every Numba kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import cgutils
from numba.core.types.misc import CPointer
from numba.extending import intrinsic

from engine.core.kernel_cache import KernelCache

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Serial, cached and free of the GIL. No fast-math: backends must round alike."""
    compiled = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # with nowhere to write, it is compiled in each process
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel. Only kernels may call it: with no way in from Python, it compiles sooner."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper of kernels, inlined so that the loops around it vectorise."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function))


@intrinsic(prefer_literal=True)
def stack_memory(_typing: Any, count: Any, dtype: Any) -> Any:
    """A pointer to `count` values on a kernel's stack, which LLVM knows that no array overlaps."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size=count.literal_value)

    return CPointer(dtype.dtype)(count, dtype), generate

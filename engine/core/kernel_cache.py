"""Numba's cache of compiled kernels, made safe against damage and against stale code."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


class KernelCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a power cut leaves empty or cut files, and unpickling raises whatever they happen to cause
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # on a full disk, or beside a damaged index that cannot be replaced
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        """Numba looks only at the kernel's own file, so an upgrade would keep old helpers and constants."""
        return *super()._index_key(signature, codegen), _digest(self._py_func)


@cache
def _digest(function: FunctionType) -> str:
    return hashlib.sha256(b"".join(_ingredients(function.__code__, function.__globals__))).hexdigest()


def _ingredients(code: CodeType, scope: dict[str, Any]) -> Iterator[bytes]:
    """A function's code, and the helpers and constants that it names, also as attributes of the engine's modules."""
    yield code.co_code + " ".join(code.co_names).encode()
    named: list[Any] = [scope.get(name) for name in code.co_names]
    modules = [value for value in named if isinstance(value, ModuleType) and value.__name__.startswith("engine.")]
    values: list[Any] = [
        *code.co_consts,
        *named,
        *(vars(module).get(name) for module in modules for name in code.co_names),
    ]
    for value in values:
        if isinstance(value, CodeType):
            yield from _ingredients(value, scope)
        elif is_jitted(value):
            yield _digest(value.py_func).encode()
        elif isinstance(value, np.ndarray | np.generic):
            yield value.tobytes()
        elif isinstance(value, int | float | tuple):
            yield repr(value).encode()
        elif isinstance(value, type):
            yield repr(getattr(value, "_fields", ())).encode()

"""The primitives that run per pixel or per point, and the choice of where they run."""

from engine.backends.protocol import Backend
from engine.errors import InputError


def select_backend(name: str, threads: int | None = None) -> Backend:
    """Only `auto` falls back to the CPU."""
    if name == "cuda":
        from engine.backends.cuda.backend import CudaBackend

        return CudaBackend(threads=threads)
    if name == "cpu":
        from engine.backends.cpu.backend import CpuBackend

        return CpuBackend(threads)
    if name == "auto":
        from engine.backends.auto import AutoBackend

        return AutoBackend(threads)
    raise InputError(f"backend must be auto, cpu or cuda, not {name!r}.")

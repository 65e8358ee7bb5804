"""The primitives that run per pixel or per point, and the choice of where they run."""

from engine.backends.protocol import Backend
from engine.errors import DeviceError, InputError


def select_backend(name: str, threads: int | None = None) -> Backend:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"backend must be auto, cpu or cuda, not {name!r}.")
    if name == "cuda":
        raise DeviceError("This version has no CUDA backend. Use the backend cpu or auto.")
    from engine.backends.cpu.backend import CpuBackend

    return CpuBackend(threads)

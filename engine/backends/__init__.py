"""The primitives that run per pixel or per point, and the choice of where they run."""

import logging

from engine.backends.protocol import Backend
from engine.errors import DeviceError, InputError

log = logging.getLogger(__name__)


def select_backend(name: str, threads: int | None = None) -> Backend:
    """Only `auto` falls back to the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"backend must be auto, cpu or cuda, not {name!r}.")
    if name != "cpu":
        from engine.backends.cuda import CudaBackend

        try:
            return CudaBackend()
        except DeviceError as error:
            if name == "cuda":
                raise
            log.info("Using the CPU. %s", error)
    from engine.backends.cpu.backend import CpuBackend

    return CpuBackend(threads)

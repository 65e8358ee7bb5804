"""How a camera's driver fails. Each message names the cause and the remedy."""

from importlib import import_module
from typing import Any


class DriverError(RuntimeError):
    pass


class MissingDriverError(DriverError):
    pass


class NoCameraError(DriverError):
    pass


class UnusableStreamsError(DriverError):
    """A camera or a file works, but does not give colour and depth that can be used."""


def import_driver(name: str, remedy: str) -> Any:
    try:
        return import_module(name)
    except Exception as error:  # drivers assert the sizes of C structures as they load
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise MissingDriverError(f"{name.partition('.')[0]} cannot be loaded ({cause}). {remedy}") from error

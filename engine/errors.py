"""Errors that a user can mend. Each message names the cause and the remedy."""


class EngineError(Exception):
    """Base of every error that bad input or a missing device causes."""


class InputError(EngineError, ValueError):
    """A file, array or setting cannot be used."""


class DeviceError(EngineError):
    """A camera or GPU is missing, or has stopped."""


class OutputError(EngineError):
    """Results cannot be written."""


class WeightsError(EngineError):
    """The landmark models cannot be had, or cannot be run."""

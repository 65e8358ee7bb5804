"""What all sources share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from engine.frame import Frame


class Source(ABC):
    """A context manager that yields frames."""

    name: str
    length: int | None = None  # frames, where that is known beforehand
    calibration: str | None = None  # where the geometry comes from
    dropped: int = 0  # frames that were not handed over

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027 - files hold nothing open
        """Release the device, if there is one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

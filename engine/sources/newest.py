"""The hand-over from a camera's thread to a consumer that may be slower."""

from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Newest(Generic[Item]):
    """Holds one item. A newer one replaces it, and it counts as dropped."""

    def __init__(self) -> None:
        self.dropped = 0
        self.ended = False
        self._item: Item | None = None
        self._changed = Condition()

    def put(self, item: Item) -> None:
        with self._changed:
            self.dropped += self._item is not None
            self._item = item
            self._changed.notify()

    def end(self) -> None:
        with self._changed:
            self.ended = True
            self._changed.notify()

    def take(self, timeout: float) -> Item | None:
        """None once the stream has ended, or when nothing comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self.ended, timeout)
            item, self._item = self._item, None
            return item

"""Making sure that started frames are finished once each, and in order."""

from collections import deque
from collections.abc import Callable

from engine.errors import InputError

MOST_UNFINISHED = 2  # a GPU has buffers for so many


class Turns:
    """Tracks the frames that are started but not finished. A refused call changes nothing."""

    def __init__(self) -> None:
        self._started = self._dropped = 0
        self._unfinished: deque[int] = deque()

    def take[Value](self, start: Callable[[], Callable[[], Value]]) -> Callable[[], Value]:
        """Call `start`, and guard the function that it returns."""
        if len(self._unfinished) == MOST_UNFINISHED:
            raise InputError("Two frames are started and not finished. Finish the first before you start a third.")
        rest, turn = [start()], self._started
        self._unfinished.append(turn)
        self._started += 1

        def finish() -> Value:
            if not rest:
                raise InputError("This frame has been finished already. Keep the result of the first call.")
            if turn < self._dropped:
                raise InputError("This frame was started before reset(), which dropped it. Start it again.")
            if turn != self._unfinished[0]:
                raise InputError("An earlier frame is not finished. Finish frames in the order in which they started.")
            self._unfinished.popleft()
            return rest.pop()()

        return finish

    def check_idle(self) -> None:
        if self._unfinished:
            raise InputError("A frame is started and not finished. Finish it first, or call reset() to drop it.")

    def drop(self) -> None:
        self._unfinished.clear()
        self._dropped = self._started

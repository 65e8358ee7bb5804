"""What live cameras share: a thread that listens, and a consumer that gets the newest frame."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import perf_counter, time_ns

from engine.core.concurrency import LatestItem
from engine.core.frame import Frame
from engine.errors import DeviceError
from engine.sources.source import Source
from engine_bindings.errors import DriverError

PATIENCE = 5.0  # seconds without a frame

# A time on the camera's clock, the Unix nanosecond of arrival, and what makes the frame for a given time. Dropped
# frames are never made.
Capture = tuple[float, int, Callable[[float], Frame]]


@contextmanager
def driving() -> Iterator[None]:
    try:
        yield
    except DriverError as error:
        raise DeviceError(str(error)) from error


class LiveCamera(Source):
    """A camera opens at once, so that a missing one is reported early, but captures only once it is iterated."""

    is_live = True
    may_end = False  # whether its falling silent can be a normal end

    def __init__(self, name: str) -> None:
        self.name = name
        self._captures: LatestItem[Capture] = LatestItem()
        self._stop = Event()
        self._thread = Thread(target=self._listen, name=name, daemon=True)
        self._failure: Exception | None = None
        self._start: float | None = None
        self._unwanted = 0  # captures before the take's first frame

    @abstractmethod
    def _poll(self) -> bool:
        """Wait a moment, and pass what has come to `_arrived`. False once the camera is gone."""

    def _arrived(self, make_frame: Callable[[float], Frame], time: float | None = None) -> None:
        """Hand over a capture. Without a `time`, use `perf_counter`: on Windows `monotonic` steps by 15.6 ms."""
        self._captures.put((perf_counter() if time is None else time, time_ns(), make_frame))

    def _lost(self) -> int:
        return self._captures.dropped

    def _silence(self, cause: str) -> Exception:
        return DeviceError(
            f"The camera {self.name} has stopped sending frames{cause}. Check its USB cable and its power supply."
        )

    def __iter__(self) -> Iterator[Frame]:
        if self._thread.ident is None and not self._stop.is_set():
            self._thread.start()
        while not self._stop.is_set() and (capture := self._captures.take(PATIENCE)):
            time, arrival, make_frame = capture
            if self._start is None:
                self._start, self._unwanted = time, self._lost()
            self.dropped = self._lost() - self._unwanted
            with driving():
                frame = make_frame(time - self._start)
            yield frame.stamped(arrival) if frame.stamp_ns is None else frame
        if not self._stop.is_set() and not (self.may_end and self._captures.ended and self._start is not None):
            cause = f" ({str(self._failure).rstrip('.')})" if self._failure else ""
            raise self._silence(cause) from self._failure

    def sample(self) -> Frame:
        """A frame to prepare with. The take, with its clock and its count of dropped frames, begins at the next."""
        frame, self._start = next(iter(self)), None
        return frame

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(1.0)  # a driver that hangs must not hang us
        if not self._thread.is_alive():
            super().close()

    def _listen(self) -> None:
        try:
            while not self._stop.is_set() and self._poll():
                pass
        except Exception as error:
            self._failure = error
        finally:
            self._captures.end()
            if self._stop.is_set():
                super().close()

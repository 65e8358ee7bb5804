"""Every picture of a RealSense file, however the threads are scheduled.

The SDK's reader thread begins with the first sensor and drops the pictures of one that has not started yet. The SDK
also frees a device while that thread still has work. Its pipeline does both, so here the sensors are driven directly.
"""

import atexit
import time
from collections.abc import Generator
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

WAIT = 10  # milliseconds
READ_AHEAD = 4  # pictures; while that many wait, so does the reader
REWIND = 60.0  # seconds that the reader may take to open the file again, as it does when it stops
REPORTS = 2  # that the reader makes of its status: playing, and stopped


class Player:
    """Plays once. `sensors` holds each sensor with the profiles that are wanted of it."""

    def __init__(self, rs: Any, playback: Any, sensors: list[tuple[Any, list[Any]]]) -> None:
        self._playback, self._sensors, self._stopped = playback, sensors, rs.playback_status.stopped
        self._queue = rs.frame_queue(READ_AHEAD)
        self._permits: SimpleQueue[None] = SimpleQueue()  # each report waits for one
        self._started, self._unwanted = Event(), Event()
        # Stopping a sensor waits for room in the queue, so it cannot be on the thread that empties the queue.
        self._control = Thread(target=self._start_and_stop, name="realsense", daemon=True)

    def pictures(self) -> Generator[Any, None, None]:
        self._playback.set_real_time(False)
        # No Python code, so a permit that is gone shows that the reader needs the GIL no longer.
        self._playback.set_status_changed_callback(self._permits.get)
        for sensor, profiles in self._sensors:
            sensor.open(profiles)
        self._control.start()
        try:
            atexit.register(self._close)  # any later, `_control` could not run
            while True:
                ended = self._has_ended()
                arrived, picture = self._queue.try_wait_for_frame(0 if ended else WAIT)
                if arrived:
                    yield picture
                elif ended:
                    return
        finally:
            self._close()

    def _start_and_stop(self) -> None:
        for sensor, _ in self._sensors:
            sensor.start(queue=self._queue)  # unnamed, it is taken for a function and waits with the GIL
        for _ in range(REPORTS):  # until now the reader is held in its first report, before its first picture
            self._permits.put(None)
        self._started.set()
        self._unwanted.wait()
        for sensor, _ in self._sensors:
            sensor.stop()

    def _has_ended(self) -> bool:
        has_begun = self._started.is_set() and self._permits.qsize() < REPORTS
        return has_begun and self._playback.current_status() == self._stopped

    def _close(self) -> None:
        if not self._control.is_alive():
            return
        while self._control.is_alive():
            # A sensor that is stopped before the reader has begun is never let go.
            if self._queue.poll_for_frame() or self._has_ended():
                self._unwanted.set()
            self._control.join(0.001)
        file, deadline = Path(self._playback.file_name()), time.monotonic() + REWIND
        while not self._permits.empty() and file.exists() and time.monotonic() < deadline:
            time.sleep(0.001)  # the last report comes only if the file opens again
        for sensor, _ in self._sensors:
            sensor.close()
        self._playback.resume()  # nothing is paused; this returns once the reader has no work left
        atexit.unregister(self._close)

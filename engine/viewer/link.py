"""The engine's end of the viewer."""

import ctypes
import importlib.util
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple, Self

import numpy as np

from engine.core.concurrency import LatestItem
from engine.core.mesh import OPEN3D_REMEDY, Mesh
from engine.errors import DeviceError
from engine.tracks.track import Track

READY, PAUSED = "ready", "paused"  # what the window says; anything else is the cause of its failure


class ViewerFrame(NamedTuple):
    """What the window shows of one frame."""

    number: int
    mesh: Mesh
    mask: np.ndarray
    color: np.ndarray | None
    tracks: Sequence[Track] = ()


def check_display() -> None:
    """With no display Open3D draws out of sight, and reports success."""
    if sys.platform != "linux" or os.environ.get("WAYLAND_DISPLAY"):
        return
    if not os.environ.get("DISPLAY"):
        raise DeviceError("There is no display to open a window on. Run this on a desktop, or through ssh -X.")
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError as error:
        raise DeviceError("A window needs the X11 library. Install it: apt install libx11-6.") from error
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (connection := x11.XOpenDisplay(None)):
        raise DeviceError(f"The display {os.environ['DISPLAY']} does not answer. Check the variable DISPLAY.")
    x11.XCloseDisplay(ctypes.c_void_p(connection))


def check_viewer() -> None:
    check_display()
    if importlib.util.find_spec("open3d") is None:
        raise DeviceError(f"The window needs Open3D. {OPEN3D_REMEDY}")


class Viewer:
    """`show` never waits: the window takes the newest frame whenever it has drawn the last."""

    def __init__(self, title: str, snapshots: Path) -> None:
        check_viewer()
        self.closed, self.paused = Event(), False
        self._sights: LatestItem[ViewerFrame] = LatestItem()
        self._opened, self._failure = Event(), "Its process ended. Check the graphics driver."
        command = [sys.executable, "-P", "-m", "engine.viewer.window", title, str(snapshots)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._threads = [Thread(target=job, name="viewer", daemon=True) for job in (self._listen, self._send)]
        self._wanted: LatestItem[bool] = LatestItem()
        for thread in self._threads:
            thread.start()

    def wait_until_open(self) -> None:
        self._opened.wait()
        if self._failure:
            raise DeviceError(f"The window cannot be opened. {self._failure}")

    def show(self, shown: ViewerFrame) -> None:
        self._sights.put(shown)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sights.end()
        self._wanted.end()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        for thread in self._threads:
            thread.join()
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                word = line.decode(errors="replace").strip()
                self.paused = word == PAUSED
                self._failure = "" if word in (READY, PAUSED) else word
                self._opened.set()
                if word == READY:
                    self._wanted.put(True)
        self._opened.set()
        self.closed.set()

    def _send(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while self._wanted.take(None) and (shown := self._sights.take(None)):
                pickle.dump(shown, pipe, pickle.HIGHEST_PROTOCOL)  # to our own child; nothing is stored this way
                pipe.flush()

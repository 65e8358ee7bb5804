"""Driving a command's window on a virtual screen."""

import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab

from support import COMMAND


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


class Window:
    def __init__(self, display, process):
        self._display, self.process = display, process
        search = "search", "--onlyvisible", "--class", "."
        self._id = until(lambda: self._xdotool(*search).split() or process.poll() is not None)
        assert process.poll() is None, process.communicate()

    def _xdotool(self, *arguments):
        env = os.environ | {"DISPLAY": self._display}
        return subprocess.run(["xdotool", *arguments], env=env, capture_output=True, text=True, check=False).stdout

    def press(self, *keys):
        self._xdotool("mousemove", "--window", self._id[0], "500", "400", "windowfocus", self._id[0], "key", *keys)

    def picture(self):
        shape = dict(line.split("=") for line in self._xdotool("getwindowgeometry", "--shell", self._id[0]).split())
        left, top, width, height = (int(shape[name]) for name in ("X", "Y", "WIDTH", "HEIGHT"))
        return np.asarray(ImageGrab.grab((left, top, left + width, top + height), xdisplay=self._display)).astype(int)

    def finish(self):
        """The command's output, once it has ended well."""
        output, errors = self.process.communicate(timeout=60)
        assert self.process.returncode == 0, errors
        return output


@contextmanager
def window_of(display, *arguments):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = os.environ | {"DISPLAY": display}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=env, text=True, **pipes) as process:
        try:
            yield Window(display, process)
        finally:
            process.kill()

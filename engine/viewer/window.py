"""The viewer's own process: frames come on stdin, and it answers on stdout."""

import os
import pickle
import signal
import sys
import time
from itertools import count
from pathlib import Path
from threading import Thread
from typing import Any, TextIO

import numpy as np

from engine.core.concurrency import LatestItem
from engine.core.files import write_whole, writing
from engine.core.mesh import OPEN3D_REMEDY
from engine.errors import OutputError
from engine.output.png import encode_png
from engine.viewer.inset import render_inset
from engine.viewer.link import PAUSED, READY, ViewerFrame

SIZE = 1280, 720
INTERVAL = 1 / 30  # seconds


class Window:
    def __init__(self, window: Any, snapshots: Path, answers: TextIO) -> None:
        from engine.viewer.stage import Stage

        self._window, self._stage, self._snapshots, self._answers = window, Stage(window), snapshots, answers
        self._style, self._mirrored, self._paused, self._notice = "surface", False, False, ""
        self._sight: ViewerFrame | None = None
        self._pressed: list[str] = []
        for key in "WPM SR":
            window.register_key_callback(ord(key), lambda _, key=key: self._pressed.append(key) or False)  # type: ignore[func-returns-value]

    def run(self, sights: LatestItem[ViewerFrame]) -> None:
        print(READY, file=self._answers, flush=True)
        while not sights.ended and self._window.poll_events():
            due, changed = time.monotonic() + INTERVAL, bool(self._pressed)
            while self._pressed:
                self._obey(self._pressed.pop(0))
            if not self._paused and (shown := sights.take(0)):
                self._sight, changed = shown, True
                print(READY, file=self._answers, flush=True)
            if changed and self._sight:
                self._stage.draw_mesh(self._sight.mesh, self._style, self._mirrored)
                self._stage.draw_joints(self._sight.tracks, self._mirrored)
                status = self._notice or "paused  " * self._paused + "mirrored" * self._mirrored
                self._stage.draw_inset(render_inset(self._sight, self._mirrored, status))
            self._stage.pin_inset()
            time.sleep(max(due - time.monotonic(), 0))

    def _obey(self, key: str) -> None:
        self._notice = ""
        if style := {"W": "wireframe", "P": "points"}.get(key):
            self._style = "surface" if self._style == style else style
        elif key == "M":
            self._mirrored = not self._mirrored
        elif key == " ":
            self._paused = not self._paused
            print(PAUSED if self._paused else READY, file=self._answers, flush=True)
        elif key == "R":
            self._stage.reset_view()
        else:
            self._notice = self._snapshot()

    def _snapshot(self) -> str:
        picture = np.rint(np.asarray(self._window.capture_screen_float_buffer(True)) * 255).astype(np.uint8)
        path = next(path for n in count(1) if not (path := self._snapshots / f"snapshot-{n}.png").exists())
        try:
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, [encode_png(picture)])
        except OutputError:
            return "CANNOT SAVE"
        return f"saved {path.name}"


def _receive(sights: LatestItem[ViewerFrame]) -> None:
    try:
        while True:
            sights.put(pickle.load(sys.stdin.buffer))
    finally:
        sights.end()


def main(title: str, snapshots: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the engine, which then closes the window
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Open3D's own messages
    if hasattr(os, "nice"):
        os.nice(19)  # without a graphics card, drawing takes whole cores
    try:
        import open3d
    except Exception as error:
        print(f"Open3D cannot be loaded ({error}). {OPEN3D_REMEDY}", file=answers, flush=True)
        return
    window = open3d.visualization.VisualizerWithKeyCallback()
    if not window.create_window(f"gng-engine: {title}", *SIZE):
        print("Check that OpenGL works on this display.", file=answers, flush=True)
        return
    sights: LatestItem[ViewerFrame] = LatestItem()
    Thread(target=_receive, args=[sights], daemon=True).start()
    Window(window, Path(snapshots), answers).run(sights)
    window.destroy_window()
    os._exit(0)  # the other thread still holds stdin


if __name__ == "__main__":
    main(*sys.argv[1:])

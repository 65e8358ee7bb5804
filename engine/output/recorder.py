"""Saving a source's frames as a recording that replays to the same frames."""

import json
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from engine.core.concurrency import read_ahead, thread_count
from engine.core.files import append_whole
from engine.core.frame import Frame
from engine.core.ownership import RECORDING, Results
from engine.core.point_cloud import PointCloud
from engine.errors import InputError, OutputError
from engine.output.owned_folder import OwnedFolder
from engine.output.png import encode_png
from engine.sources.folder_geometry import INTRINSICS
from engine.sources.images import list_pictures
from engine.sources.intrinsics import Intrinsics
from engine.sources.source import Source
from engine.sources.time_lists import COLOR_LIST, DEPTH_LIST, STAMP_LIST, time_list_line

FORMAT, VERSION = "gng-engine recording", 1


class Recorder(OwnedFolder):
    def __init__(self, path: Path, overwrite: bool) -> None:
        super().__init__(path, overwrite, RECORDING)
        self.frames, self.ended, self._error = 0, "running", ""

    def record(self, source: Source, limit: int | None, should_stop: Callable[[], bool]) -> None:
        """`should_stop` is asked after each frame. However it ends, the frames saved so far are a recording."""
        if source.arguments and Path(source.arguments["path"]).resolve() == self.path.resolve():
            raise InputError(f"{self.path} is the source itself. Choose another --out.")
        self._check_unmixed()
        jobs = (partial(_encoded, frame, source.depth_scale) for frame in islice(source, limit))
        try:
            with closing(read_ahead(jobs, thread_count(None))) as encoded:
                for frame, pictures in encoded:
                    if not self.frames:
                        self._begin(source, frame, pictures)
                    self._add(frame, pictures)
                    if should_stop():
                        self.ended = "interrupted"
                        return
            self.ended = "completed"
        except BaseException as error:
            self.ended, self._error = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed", str(error)
            raise
        finally:
            try:
                if self.frames:
                    self._conclude(self._summary(source), (COLOR_LIST, DEPTH_LIST, STAMP_LIST))
            except OutputError:  # the frames are whole without their hashes
                self._restate(self._summary(source))
            finally:
                self.release()

    def _check_unmixed(self) -> None:
        """Other pictures among the recording's would be played as part of it."""
        folders = [folder for name in ("color", "depth") if (folder := self.path / name).is_dir()]
        pictures = {picture for folder in folders for picture in list_pictures(folder, may_be_empty=True)}
        earlier = Results.at(self.path, RECORDING)
        if others := pictures.difference(earlier.files.values() if earlier else ()):
            raise OutputError(
                f"{min(others)} is in the way, and is not from a recording of ours. Choose another --out."
            )

    def _summary(self, source: Source) -> dict[str, Any]:
        ending = {"ended": self.ended, "error": self._error or None}
        origin = {"source": source.name, "calibration": source.calibration}
        counts = {"frames": self.frames, "frames_dropped": source.dropped}
        return {"format": FORMAT, "version": VERSION, **ending, **origin, **counts}

    def _begin(self, source: Source, frame: Frame, pictures: dict[str, bytes]) -> None:
        self._claim(self._summary(source), source, source.files(), (name.partition("/")[0] for name in pictures))
        if frame.depth is not None and frame.camera is not None:
            size = frame.depth.shape[1], frame.depth.shape[0]
            fields = Intrinsics(frame.camera, size, "", source.depth_scale).open3d_fields()
            self._write(INTRINSICS, json.dumps(fields, indent=2).encode() + b"\n")

    def _add(self, frame: Frame, pictures: dict[str, bytes]) -> None:
        files = {name.format(self.frames): content for name, content in pictures.items()}
        with ExitStack() as undo:
            self._write_together(files, undo)
            if frame.time is not None:
                for name, times in zip(files, (COLOR_LIST, DEPTH_LIST), strict=False):
                    undo.callback(append_whole(self.path / times, time_list_line(frame.time, name).encode()))
            if frame.stamp_ns is not None:
                line = time_list_line(frame.stamp_ns, next(iter(files)))
                undo.callback(append_whole(self.path / STAMP_LIST, line.encode()))
            undo.pop_all()
        self.frames += 1


def _encoded(frame: Frame, scale: float | None) -> tuple[Frame, dict[str, bytes]]:
    """Without loss: depth is 16-bit where that holds it exactly, and else float in the same unit."""
    if isinstance(frame, PointCloud):
        raise InputError("A point cloud has no pictures to record. Give a camera, video or recording.")
    pictures = {"color/{:06}.png": encode_png(frame.color)}
    if frame.depth is not None:
        units = np.nan_to_num(frame.depth, posinf=0) * np.float32(scale or 1)
        whole = np.rint(units).clip(0, 0xFFFF).astype(np.uint16)
        if scale and np.array_equal(whole / np.float32(scale), frame.depth):
            pictures["depth/{:06}.png"] = encode_png(whole)
        else:
            pictures["depth/{:06}.tiff"] = cv2.imencode(".tiff", units)[1].tobytes()
    return frame, pictures

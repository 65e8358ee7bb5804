"""The folder that holds a run's results."""

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.core.mesh_formats.ply import encode_graph
from engine.core.ownership import RUN, Results
from engine.errors import OutputError
from engine.output import joints_file, tracks_table
from engine.output.exports import POSE, chosen_formats
from engine.output.joints_file import JointsFile
from engine.output.owned_folder import OwnedFolder
from engine.output.png import encode_mask, encode_png
from engine.output.pose_file import write_pose
from engine.output.preview import render_preview
from engine.output.run_log import RunLog
from engine.output.tracks_file import TracksFile
from engine.result import Result

if TYPE_CHECKING:
    from engine.output.video import OverlayVideo

OVERLAY, POSE_FILE = "overlay.mp4", "joints.pose"


class RunFolder(OwnedFolder):
    """`reports` are those of its batch that rest on it, if the batch has looked for them already."""

    def __init__(
        self,
        path: Path,
        overwrite: bool,
        exports: Sequence[str] = (),
        overlay: bool = False,
        reports: Sequence[Results] | None = None,
    ) -> None:
        kinds = chosen_formats(exports)
        self._formats, self._wants_pose = dict.fromkeys(kind for kind in ("ply", *kinds) if kind != POSE), POSE in kinds
        super().__init__(path, overwrite, RUN, reports)
        self._wants_overlay, self._growing = overlay, ExitStack()
        self._overlay: OverlayVideo | None = None
        self._tracks: TracksFile | None = None
        self._joints: JointsFile | None = None
        self._fullest: tuple[int, Result] | None = None
        self._frames = 0
        self._first_time: float | None = None
        self._last_time: float | None = None

    def begin(self, log: RunLog, first: Result) -> None:
        self._formats = self._formats if log.config.mesh else {}
        self._claim(log.summary(), log.source, log.files_read(), ("meshes", "masks") if self._formats else ("masks",))
        if log.config.tracks:
            self._tracks = TracksFile(self.path / tracks_table.NAME)
            self._growing.callback(self._tracks.close)
        if log.config.joints:
            self._joints = JointsFile(self.path / joints_file.NAME)
        if self._wants_pose:
            self._growing.callback(self._write_pose, first.mask.shape[::-1])
        if self._wants_overlay:
            from engine.output.video import OverlayVideo

            self._overlay = OverlayVideo(self.path / OVERLAY, first.mask.shape)
            self._growing.callback(self._overlay.close)

    def add(self, number: int, result: Result) -> None:
        """The mask comes last: a frame that has one is finished."""
        files = {f"meshes/{number:06}.{kind}": result.mesh.encode(kind) for kind in self._formats}
        if result.graph is not None:
            files["graph.ply"] = encode_graph(result.graph)
        files[f"masks/{number:06}.png"] = encode_mask(result.mask)
        if self._overlay:
            self._overlay.add(number, result)
        rows = (
            self._tracks.adding(number, result.time, result.tracks, result.is_repeat) if self._tracks else nullcontext()
        )
        with rows, ExitStack() as undo:
            if self._joints:
                undo.callback(self._joints.add(number, result.time, result.tracks))
            self._write_together(files, undo)
            undo.pop_all()
        self._frames, self._first_time = number + 1, self._first_time if number else result.time
        self._last_time = result.time
        skin = int(np.count_nonzero(result.mask))
        if self._fullest is None or skin > self._fullest[0]:
            self._fullest = skin, result

    def _write_pose(self, size: tuple[int, ...]) -> None:
        first, last = self._first_time, self._last_time
        rate = (self._frames - 1) / (last - first) if first is not None and last is not None and last > first else None
        write_pose(self.path / joints_file.NAME, self.path / POSE_FILE, self._frames, rate, size)

    def finish(self) -> None:
        """Close the overlay, smooth the tracks, export the joints, and picture the frame with the most skin."""
        self._growing.close()
        if self._fullest is not None:
            self._write("preview.png", encode_png(render_preview(self._fullest[1])))

    def end(self, log: RunLog) -> None:
        grown = [tracks_table.NAME, OVERLAY] + [joints_file.NAME, POSE_FILE] * log.config.joints
        try:
            self._conclude(log.summary(), grown, log.frame_times)
        except OutputError as error:
            log.ended, log.error = "failed", log.error or str(error)
            self._restate(log.summary())
            raise

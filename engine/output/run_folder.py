"""The folder that holds a run's results."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.core.files import append_whole, write_whole, writing
from engine.core.mesh_formats.ply import encode_graph
from engine.core.ownership import RUN, Results
from engine.errors import OutputError
from engine.output import faces_file, joints_file, tracks_table
from engine.output.exports import POSE, chosen_formats
from engine.output.owned_folder import OwnedFolder
from engine.output.png import encode_mask, encode_png
from engine.output.pose_file import PoseFiles
from engine.output.pose_layout import check_size
from engine.output.preview import render_preview
from engine.output.run_log import RunLog
from engine.output.tracks_file import TracksFile
from engine.result import Result

if TYPE_CHECKING:
    from engine.output.video import OverlayVideo

OVERLAY = "overlay.mp4"
JOINT_TABLES: dict[str, tuple[Sequence[str], Callable[[int, Result], str]]] = {
    joints_file.NAME: (joints_file.COLUMNS, joints_file.joint_rows),
    faces_file.NAME: (faces_file.COLUMNS, faces_file.face_rows),
}


class RunFolder(OwnedFolder):
    """A run's folder. `reports` are the batch's reports derived from this run, if the batch has already found them."""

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
        self._poses: PoseFiles | None = None
        self._fullest: tuple[float, Result] | None = None

    def begin(self, log: RunLog, first: Result) -> None:
        self._formats, self._has_masks = self._formats if log.config.mesh else {}, log.config.mask
        self._tables, size = JOINT_TABLES if log.config.joints else {}, first.mask.shape[::-1]
        if self._wants_pose:
            check_size(size)
        subfolders = ["meshes"] * bool(self._formats) + ["masks"] * self._has_masks
        self._claim(log.summary(), log.source, log.files_read(), subfolders)
        if log.config.tracks:
            self._tracks = TracksFile(self.path / tracks_table.NAME)
            self._growing.callback(self._tracks.close)
        for name, (columns, _) in self._tables.items():
            write_whole(self.path / name, [",".join(columns).encode() + b"\n"])
        if self._wants_pose:
            self._poses = PoseFiles(self.path, size)
            self._growing.callback(self._close_poses, self._poses, log)
        if self._wants_overlay:
            from engine.output.video import OverlayVideo

            self._overlay = OverlayVideo(self.path / OVERLAY, first.mask.shape)
            self._growing.callback(self._overlay.close)

    def add(self, number: int, result: Result) -> None:
        """The mask comes last: a frame that has one is finished."""
        files = {f"meshes/{number:06}.{kind}": result.mesh.encode(kind) for kind in self._formats}
        if result.graph is not None:
            files["graph.ply"] = encode_graph(result.graph)
        if self._has_masks:
            files[f"masks/{number:06}.png"] = encode_mask(result.mask)
        if self._overlay:
            self._overlay.add(number, result)
        rows = self._tracks.adding(number, result) if self._tracks else nullcontext()
        with rows, ExitStack() as undo:
            for name, (_, rows_of) in self._tables.items():
                undo.callback(append_whole(self.path / name, rows_of(number, result).encode()))
            self._write_together(files, undo)
            if self._poses:
                self._poses.add(result.time, result.tracks, result.mask.shape[::-1])
            undo.pop_all()
        if not self._has_masks:  # if the run is killed, the manifest's mtime tells its rows from later edits
            with writing(self._manifest):
                os.utime(self._manifest)
        shown = np.count_nonzero(result.mask) if self._has_masks else sum(track.confidence for track in result.tracks)
        if self._fullest is None or shown > self._fullest[0]:
            self._fullest = float(shown), result

    def _close_poses(self, poses: PoseFiles, log: RunLog) -> None:
        poses.close()
        for warning in poses.warnings:
            log.warn(warning)

    def finish(self) -> None:
        """Close the overlay, smooth the tracks, export the joints, and picture the frame that shows most."""
        self._growing.close()
        if self._fullest is not None:
            self._write("preview.png", encode_png(render_preview(self._fullest[1], self._has_masks)))

    def end(self, log: RunLog) -> None:
        grown = [tracks_table.NAME, OVERLAY, *self._tables, *(self._poses.names if self._poses else ())]
        try:
            self._conclude(log.summary(), grown, log.frame_times)
        except OutputError as error:
            log.ended, log.error = "failed", log.error or str(error)
            self._restate(log.summary())
            raise

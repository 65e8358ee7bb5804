"""The folder that holds a run's results."""

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import OutputError
from engine.files import write_whole
from engine.output.exports import chosen_formats, encode_mesh
from engine.output.owned_folder import OwnedFolder
from engine.output.ply import encode_graph
from engine.output.png import encode_mask, encode_png
from engine.output.preview import render_preview
from engine.output.run_log import RunLog
from engine.output.tracks_file import TracksFile
from engine.ownership import RUN
from engine.result import Result
from engine.tracks import table

if TYPE_CHECKING:
    from engine.output.video import OverlayVideo

OVERLAY = "overlay.mp4"


class RunFolder(OwnedFolder):
    def __init__(self, path: Path, overwrite: bool, exports: Sequence[str] = (), overlay: bool = False) -> None:
        self._formats = dict.fromkeys(["ply", *chosen_formats(exports)])
        super().__init__(path, overwrite, RUN)
        self._wants_overlay, self._growing = overlay, ExitStack()
        self._overlay: OverlayVideo | None = None
        self._tracks: TracksFile | None = None
        self._fullest: tuple[int, Result] | None = None

    def begin(self, log: RunLog, first: Result) -> None:
        self._formats = self._formats if log.config.mesh else {}
        self._claim(log.summary(), log.sources(), ("meshes", "masks") if self._formats else ("masks",))
        if log.config.tracks:
            self._tracks = TracksFile(self.path / table.NAME)
            self._growing.callback(self._tracks.close)
        if self._wants_overlay:
            from engine.output.video import OverlayVideo

            self._overlay = OverlayVideo(self.path / OVERLAY, first.mask.shape)
            self._growing.callback(self._overlay.close)

    def add(self, number: int, result: Result) -> None:
        """The mask comes last: a frame that has one is finished."""
        files = {f"meshes/{number:06}.{kind}": encode_mesh(result.mesh, kind) for kind in self._formats}
        if result.graph is not None:
            files["graph.ply"] = encode_graph(result.graph)
        files[f"masks/{number:06}.png"] = encode_mask(result.mask)
        if self._overlay:
            self._overlay.add(number, result)
        rows = self._tracks.adding(number, result.time, result.tracks) if self._tracks else nullcontext()
        with rows, ExitStack() as undo:
            self._write_together(files, undo)
            undo.pop_all()
        skin = int(np.count_nonzero(result.mask))
        if self._fullest is None or skin > self._fullest[0]:
            self._fullest = skin, result

    def finish(self) -> None:
        """Close the overlay, smooth the tracks, and picture the frame with the most skin."""
        self._growing.close()
        if self._fullest is not None:
            write_whole(self.path / "preview.png", [encode_png(render_preview(self._fullest[1]))])

    def end(self, log: RunLog) -> None:
        try:
            write_whole(self._manifest, log.encode())
        except OutputError as error:
            log.ended, log.error = "failed", log.error or str(error)
            self._restate(log.summary())
            raise

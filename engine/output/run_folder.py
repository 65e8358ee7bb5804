"""The folder that holds a run's results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import OutputError
from engine.files import append_whole, write_whole
from engine.output.exports import FORMATS, chosen_formats, encode_mesh
from engine.output.owned_folder import OwnedFolder
from engine.output.ply import encode_graph
from engine.output.png import encode_mask, encode_png
from engine.output.preview import render_preview
from engine.output.run_log import RunLog
from engine.result import Result
from engine.tracks import table

if TYPE_CHECKING:
    from engine.output.video import OverlayVideo

OVERLAY = "overlay.mp4"
NAMES = rf"preview\.png|graph\.ply|{table.NAME}|{OVERLAY}|meshes/\d{{6,}}\.({'|'.join(FORMATS)})|masks/\d{{6,}}\.png"


class RunFolder(OwnedFolder):
    def __init__(self, path: Path, overwrite: bool, exports: Sequence[str] = (), overlay: bool = False) -> None:
        self._formats = dict.fromkeys(["ply", *chosen_formats(exports)])
        super().__init__(path, overwrite, "run", NAMES)
        self._wants_overlay, self._rows = overlay, table.TrackRows()
        self._overlay: OverlayVideo | None = None
        self._fullest: tuple[int, Result] | None = None

    def begin(self, log: RunLog, first: Result) -> None:
        self._claim(log.summary(), "meshes", "masks")
        write_whole(self.path / table.NAME, [table.HEADER.encode()])
        if self._wants_overlay:
            from engine.output.video import OverlayVideo

            self._overlay = OverlayVideo(self.path / OVERLAY, first.mask.shape)

    def add(self, number: int, result: Result) -> None:
        files = {f"meshes/{number:06}.{kind}": encode_mesh(result.mesh, kind) for kind in self._formats}
        files[f"masks/{number:06}.png"] = encode_mask(result.mask)
        if result.graph is not None:
            files["graph.ply"] = encode_graph(result.graph)
        if self._overlay:
            self._overlay.add(number, result)
        with self._written_together(files):
            self._add_rows(self._rows.add(number, result.time, result.tracks))
        skin = int(np.count_nonzero(result.mask))
        if self._fullest is None or skin > self._fullest[0]:
            self._fullest = skin, result

    def _add_rows(self, rows: str) -> None:
        if rows:
            append_whole(self.path / table.NAME, rows.encode())

    def finish(self) -> None:
        """Write the last tracks, close the overlay, and picture the frame with the most skin."""
        overlay, self._overlay = self._overlay, None
        try:
            self._add_rows(self._rows.finish())
        finally:
            if overlay:
                overlay.close()
        if self._fullest is not None:
            write_whole(self.path / "preview.png", [encode_png(render_preview(self._fullest[1]))])

    def end(self, log: RunLog) -> None:
        try:
            write_whole(self._manifest, log.encode())
        except OutputError as error:
            log.ended, log.error = "failed", log.error or str(error)
            self._restate(log.summary())
            raise

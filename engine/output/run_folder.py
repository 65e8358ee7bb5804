"""The folder that holds a run's results."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from engine.errors import InputError, OutputError
from engine.files import PARTIAL_SUFFIX, json_fields, write_whole, writing
from engine.frame import Frame
from engine.output.ply import encode_ply
from engine.output.png import encode_png
from engine.output.preview import render_preview
from engine.output.run_log import FORMAT, RunLog
from engine.result import Result

OURS = re.compile(rf"(run\.json|preview\.png|meshes/\d{{6,}}\.ply|masks/\d{{6,}}\.png)({PARTIAL_SUFFIX})?")
SUMMARY_ROOM = 16_384  # bytes held from the start, so that a full disk can still be reported


class RunFolder:
    """Nothing is removed or written before `begin`."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path = path
        self._fullest: tuple[int, Frame, Result] | None = None
        with writing(path):
            if path.exists() and not path.is_dir():
                raise OutputError(f"{path} is a file. Give a folder for --out.")
            found = [file for pattern in ("*", "meshes/*", "masks/*") for file in path.glob(pattern)]
        self._earlier = sorted(file for file in found if OURS.fullmatch(file.relative_to(path).as_posix()))
        if self._earlier and not self._holds_our_run():
            raise OutputError(f"{self._earlier[0]} is in the way, and is not from a run of ours. Choose another --out.")
        if self._earlier and not overwrite:
            raise OutputError(f"{path} holds earlier results. Choose another --out, or add --overwrite.")

    def _holds_our_run(self) -> bool:
        with suppress(InputError), json_fields(self.path / "run.json", "a run") as fields:
            return bool(fields["format"] == FORMAT)
        return False

    def begin(self, log: RunLog) -> None:
        with writing(self.path):
            for file in self._earlier:
                if file.name != "run.json":  # it shows whose the rest are, until it is replaced
                    file.unlink()
            for name in ("meshes", "masks"):
                (self.path / name).mkdir(parents=True, exist_ok=True)
        write_whole(self.path / "run.json", [_padded_summary(log)])

    def add(self, number: int, frame: Frame, result: Result) -> None:
        """Write a frame's mesh and mask: both, or neither."""
        mesh, mask = self.path / f"meshes/{number:06}.ply", self.path / f"masks/{number:06}.png"
        try:
            write_whole(mesh, [encode_ply(result.mesh)])
            write_whole(mask, [encode_png(result.mask.view(np.uint8) * np.uint8(255))])
        except BaseException:
            mesh.unlink(missing_ok=True)
            raise
        skin = int(np.count_nonzero(result.mask))
        if self._fullest is None or skin > self._fullest[0]:
            self._fullest = skin, frame, result

    def add_preview(self) -> None:
        """Picture the frame with the most skin."""
        if self._fullest is not None:
            write_whole(self.path / "preview.png", [encode_png(render_preview(*self._fullest[1:]))])

    def end(self, log: RunLog) -> None:
        try:
            write_whole(self.path / "run.json", log.encode())
        except OutputError as error:
            log.ended, log.error = "failed", log.error or str(error)
            with suppress(OSError), (self.path / "run.json").open("r+b") as file:
                file.write(_padded_summary(log))
            raise


def _padded_summary(log: RunLog) -> bytes:
    return json.dumps(log.summary(), indent=2).encode().ljust(SUMMARY_ROOM)

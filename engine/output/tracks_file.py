"""tracks.csv while a run writes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile

from engine.core.files import append_whole, write_whole, writing
from engine.core.seals import SPOOL_BYTES
from engine.errors import OutputError
from engine.output.tracks_table import HEADER, TrackRows, measured_rows
from engine.result import Result


class TracksFile:
    """Measured rows are added at once. Smoothing looks ahead, so its columns are filled in when the file is closed."""

    def __init__(self, path: Path) -> None:
        write_whole(path, [HEADER.encode()])
        self._path, self._rows, self._is_complete = path, TrackRows(), True
        self._smoothed = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115 - lives until `close`
        self._spool(HEADER)

    @contextmanager
    def adding(self, number: int, result: Result) -> Iterator[None]:
        """Append the frame's rows, and remove them again if the block fails."""
        frame = number, result.time, result.tracks, result.is_repeat, result.stamp_ns
        take_back = append_whole(self._path, measured_rows(*frame).encode())
        try:
            yield
        except BaseException:
            take_back()
            raise
        self._spool(self._rows.add(*frame))

    def close(self) -> None:
        with self._smoothed as smoothed:
            if not self._is_complete:
                return
            self._spool(self._rows.finish())
            smoothed.seek(0)
            try:
                write_whole(self._path, smoothed)
            except OutputError as error:
                if not isinstance(error.__cause__, PermissionError):
                    raise
                smoothed.seek(0)  # Windows does not let a file be replaced while a program follows it
                with writing(self._path), self._path.open("r+b") as file:
                    file.writelines(smoothed)
                    file.truncate()

    def _spool(self, rows: str) -> None:
        self._is_complete = False
        with writing("the smoothed tracks, in the temporary folder"):
            self._smoothed.write(rows.encode())
        self._is_complete = True

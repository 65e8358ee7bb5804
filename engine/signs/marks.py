"""A class's marks, in a CSV file that grows by a row for each answer."""

from datetime import datetime
from pathlib import Path

from engine.errors import OutputError
from engine.files import append_whole, read_text
from engine.output.report_folder import csv_line
from engine.signs.lessons import Mark

COLUMNS = "date", "student", *Mark._fields


class MarkSheet:
    def __init__(self, path: Path, student: str) -> None:
        self._path, self._student = path, student
        self._date = datetime.now().astimezone().isoformat(" ", "seconds")
        earlier = read_text(path) if path.exists() else ""
        if earlier and (earlier.splitlines()[0] != ",".join(COLUMNS) or b"\0" in path.read_bytes()):
            raise OutputError(f"{path} is not a mark sheet as the quiz writes it. Choose another --marks.")
        # The mark at the start tells spreadsheets that names are in UTF-8.
        append_whole(path, (("\r\n" * (earlier[-1] != "\n")) if earlier else f"\ufeff{csv_line(COLUMNS)}").encode())

    def add(self, mark: Mark) -> None:
        row = self._date, self._student, *(int(value) if isinstance(value, bool) else value for value in mark)
        append_whole(self._path, csv_line(row).encode(errors="replace"))

"""A class's marks, in a CSV file that grows by a row for each answer."""

import codecs
import csv
import json
import locale
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from engine.core.files import append_whole, read_bytes, write_whole
from engine.core.locks import locked_file
from engine.errors import OutputError
from engine.output.tables import cell, csv_line
from engine.signs.lessons import Mark

COLUMNS = "date", "student", *Mark._fields
CODE_PAGE = locale.getencoding() if sys.platform == "win32" else "cp1252"  # of a spreadsheet's plain "CSV"
REMEDY = 'Save it as "CSV UTF-8", or choose another --marks.'


class MarkSheet:
    """A spreadsheet may save the file again at any time, so each row follows the form that it then has."""

    def __init__(self, path: Path, student: str, labels: Iterable[object] = ()) -> None:
        self._path, self._student = path, student
        self._date = datetime.now().astimezone().isoformat(" ", "seconds")
        with locked_file(path):
            self._encoded(" ".join(map(str, (student, *labels))), self._read())  # before any answer can be lost
            append_whole(path, b"")

    def add(self, mark: Mark) -> None:
        values = self._date, self._student, *(int(value) if isinstance(value, bool) else value for value in mark)
        with locked_file(self._path):
            form = self._read()
            row = self._encoded(form.line(dict(zip(COLUMNS, values, strict=True))), form)
            if form.content.isascii() and not row.isascii():
                write_whole(self._path, [codecs.BOM_UTF8, form.content, row], durably=True)
            else:
                append_whole(self._path, row)

    def _read(self) -> "_Form":
        if not self._path.exists() or not self._path.stat().st_size:
            # The mark at the start tells spreadsheets that names are in UTF-8.
            append_whole(self._path, f"\ufeff{csv_line(COLUMNS)}".encode())
        try:
            return _form_of(read_bytes(self._path))
        except (ValueError, csv.Error) as error:
            raise OutputError(
                f"{self._path} is not a mark sheet: {error}. Mend it, or choose another --marks."
            ) from error

    def _encoded(self, text: str, form: "_Form") -> bytes:
        try:
            return text.encode(errors="replace").decode().encode(form.encoding)
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise OutputError(
                f"{self._path} is in the code page {form.encoding}, which has no {letter!r}. {REMEDY}"
            ) from error


@dataclass(frozen=True)
class _Form:
    content: bytes
    encoding: str
    columns: list[str]
    delimiter: str
    quotes_all: bool
    decimal_mark: str
    line_end: str
    is_ended: bool

    def line(self, values: dict[str, Any]) -> str:
        row = [values.get(name, "") for name in self.columns]
        row = [cell(value).replace(".", self.decimal_mark) if isinstance(value, float) else value for value in row]
        quoting = csv.QUOTE_ALL if self.quotes_all else csv.QUOTE_MINIMAL
        line = csv_line(row, delimiter=self.delimiter, quoting=quoting).removesuffix("\r\n")
        return self.line_end * (not self.is_ended) + line + self.line_end


def _form_of(content: bytes) -> _Form:
    encoding = json.detect_encoding(content).removesuffix("-sig")
    if encoding == "utf-16":  # only the file's start has the mark of its byte order
        encoding += "-le" if content.startswith(codecs.BOM_UTF16_LE) else "-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode(encoding := CODE_PAGE, "replace")
    lines = text.removeprefix("\ufeff").splitlines(keepends=True)
    closest: tuple[str, ...] = COLUMNS
    for number, line in enumerate(lines):  # a title may stand above the header
        for delimiter in ",;\t":
            columns = [
                name.strip().lower()
                for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if missing := tuple(name for name in COLUMNS if columns.count(name) != 1):
                closest = min(closest, missing, key=len)
                continue
            rows = csv.DictReader(lines[number + 1 :], columns, delimiter=delimiter)
            marks = re.findall(r"\d([.,])\d", " ".join(f"{row['score']} {row['seconds']}" for row in rows))
            decimal_mark = marks[-1] if marks else "," if delimiter == ";" else "."
            line_end = line[len(line.rstrip("\r\n")) :] or "\r\n"
            return _Form(
                content, encoding, columns, delimiter, line[0] == '"', decimal_mark, line_end, text[-1] in "\r\n"
            )
    raise ValueError(f"it must be CSV text with one column named {closest[0]}")

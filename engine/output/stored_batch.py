"""Reading back which recordings a batch was given, and what became of them."""

import csv
from pathlib import Path
from typing import Any, NamedTuple

from engine.core.files import read_text, understood_as
from engine.core.ownership import BATCH, BATCH_LOCKS, BATCH_SUMMARY, manifest_of, read_manifest
from engine.errors import InputError
from engine.output.tables import separator_of, text_of

FORMAT, VERSION = "gng-engine batch", 1
DONE, SKIPPED, FAILED, UNFINISHED = "done", "skipped", "failed", "unfinished"


class Given(NamedTuple):
    name: str  # of its folder
    status: str
    error: str
    fingerprint: str | None = None  # of the batch's settings


def given_to(batch: Path) -> list[Given]:
    """The recordings of a batch, or [] if the folder is not one. Earlier releases have only summary.csv."""
    if not (batch / BATCH_LOCKS).is_dir() and not read_manifest(batch, BATCH):
        return []
    if manifest_of(batch, BATCH).exists():
        return _from_manifest(batch)
    if not (table := batch / BATCH_SUMMARY).exists():
        return []
    lines = read_text(table).splitlines(keepends=True)
    with understood_as(table, "a batch's list of recordings"):
        try:
            table_rows = csv.DictReader(lines, delimiter=separator_of(lines), restval="")
            table_rows.fieldnames = [name.strip().lower() for name in table_rows.fieldnames or ()]
            rows = [row for row in table_rows if row["status"].strip()]  # skips a spreadsheet's row of totals
        except csv.Error as error:
            raise ValueError(error) from error
        return [Given(text_of(row["name"]), row["status"].strip(), text_of(row["error"])) for row in rows]


def _from_manifest(batch: Path) -> list[Given]:
    fields: dict[str, Any] = read_manifest(batch, BATCH) or {}
    with understood_as(manifest_of(batch, BATCH), "a batch's list of recordings"):
        if fields["version"] > VERSION:
            raise InputError("it was made by a later release. Upgrade gng-engine")
        return [Given(row["name"], row["status"], row["error"], fields["fingerprint"]) for row in fields["recordings"]]

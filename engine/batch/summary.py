"""summary.csv and batch.json: what became of each source of a batch."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from engine.batch.job import Job, Outcome
from engine.core.files import write_whole, writing
from engine.core.ownership import BATCH, BATCH_LOCKS, BATCH_SUMMARY, manifest_of
from engine.core.seals import sealed
from engine.errors import EngineError
from engine.output.replacing import Replacement
from engine.output.stored_batch import FORMAT, UNFINISHED, VERSION
from engine.output.tables import csv_table


class Summary:
    def __init__(self, out: Path, jobs: Sequence[Job]) -> None:
        self._out, self.path, self._fingerprint = out, out / BATCH_SUMMARY, None
        self._replacement()
        with writing(out):
            (out / BATCH_LOCKS).mkdir(parents=True, exist_ok=True)
        with suppress(EngineError):  # each job reports a file that cannot be read
            self._fingerprint = jobs[0].fingerprint()
        self.outcomes = {(job.folder.name, str(job.source)): Outcome(UNFINISHED) for job in jobs}

    def _replacement(self) -> Replacement:
        replacement = Replacement(self._out, BATCH)
        replacement.check_free([BATCH_SUMMARY])
        return replacement

    def add(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.folder.name, str(job.source)] = outcome

    def write(self) -> None:
        rows = [
            {"name": name, "source": source, **outcome._asdict(), "warnings": "; ".join(outcome.warnings)}
            for (name, source), outcome in self.outcomes.items()
        ]
        table = csv_table(rows)
        recordings = [{column: row[column] for column in ("name", "source", "status", "error")} for row in rows]
        fields = {"format": FORMAT, "version": VERSION, "fingerprint": self._fingerprint, "recordings": recordings}
        self._replacement().remove()
        hashes = {"sha256": {BATCH_SUMMARY: hashlib.sha256(table).hexdigest()}}
        write_whole(manifest_of(self._out, BATCH), sealed(fields | hashes))
        write_whole(self.path, [table])

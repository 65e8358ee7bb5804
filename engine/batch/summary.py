"""summary.csv: what became of each source of a batch."""

from collections.abc import Sequence
from pathlib import Path

from engine.batch.job import UNFINISHED, Job, Outcome
from engine.core.files import read_text, write_whole, writing
from engine.core.ownership import BATCH_LOCKS, BATCH_SUMMARY
from engine.errors import OutputError
from engine.output.tables import csv_line

COLUMNS = len(Outcome._fields) - 1  # the warnings are in each run.json
HEADER = csv_line(("name", "source", *Outcome._fields[:COLUMNS]))


class Summary:
    def __init__(self, out: Path, jobs: Sequence[Job]) -> None:
        self.path = out / BATCH_SUMMARY
        if self.path.exists() and not read_text(self.path).startswith(HEADER.strip()):
            raise OutputError(
                f"{self.path} is in the way: it is not from a batch of ours, or another program has saved it again. "
                "Move it away, or choose another --out."
            )
        with writing(out):
            (out / BATCH_LOCKS).mkdir(parents=True, exist_ok=True)
        self.outcomes = {(job.folder.name, str(job.source)): Outcome(UNFINISHED) for job in jobs}

    def add(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.folder.name, str(job.source)] = outcome

    def write(self) -> None:
        lines = [csv_line((*names, *outcome[:COLUMNS])) for names, outcome in self.outcomes.items()]
        write_whole(self.path, ["".join([HEADER, *lines]).encode(errors="replace")])

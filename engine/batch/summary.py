"""summary.csv: what became of each source of a batch."""

from collections.abc import Sequence
from pathlib import Path

from engine.batch.job import UNFINISHED, Job, Outcome
from engine.batch.listing import LOCKS, SUMMARY
from engine.errors import OutputError
from engine.files import read_text, write_whole, writing
from engine.output.report_folder import csv_line

HEADER = csv_line(("name", "source", *Outcome._fields))


class Summary:
    def __init__(self, out: Path, jobs: Sequence[Job]) -> None:
        self.path = out / SUMMARY
        if self.path.exists() and not read_text(self.path).startswith(HEADER.strip()):
            raise OutputError(f"{self.path} is in the way, and is not from a batch of ours. Choose another --out.")
        with writing(out):
            (out / LOCKS).mkdir(parents=True, exist_ok=True)
        self.outcomes = {(job.folder.name, str(job.source)): Outcome(UNFINISHED) for job in jobs}

    def add(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job.folder.name, str(job.source)] = outcome

    def write(self) -> None:
        lines = [csv_line((*names, *outcome)) for names, outcome in self.outcomes.items()]
        write_whole(self.path, ["".join([HEADER, *lines]).encode(errors="replace")])

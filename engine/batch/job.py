"""One recording of a batch, as a worker runs it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from engine.batch import worker
from engine.batch.contents import content_hash, describe, short_hash
from engine.config import Config
from engine.core.files import writing
from engine.core.lookahead import LOOKAHEAD
from engine.core.ownership import BATCH_LOCKS, REPORT, RUN, Results, read_manifest
from engine.errors import DeviceError, EngineError
from engine.output.replacing import Replacement
from engine.output.run_folder import RunFolder
from engine.output.run_log import RunLog
from engine.output.runner import run_source
from engine.output.stored_batch import DONE, FAILED, SKIPPED, UNFINISHED
from engine.people.weights import hashes
from engine.pipeline import Engine
from engine.sources.opening import open_source
from engine_cuda.device import explained, load_cupy


@dataclass(frozen=True)
class Job:
    source: Path
    folder: Path
    config: Config
    source_options: dict[str, Any] = field(default_factory=dict)  # for open_source
    limit: int | None = None
    exports: tuple[str, ...] = ()
    overlay: bool = False
    overwrite: bool = False  # replace results of other settings
    reports: tuple[Path, ...] = ()  # batch reports to remove if this job's results are replaced
    lookahead: float = LOOKAHEAD

    def fingerprint(self) -> str:
        """A hash of the settings that the results depend on. Files count by their content."""
        settings = vars(self.config) | self.source_options | {"threads": None, "backend": None, "weights": hashes()}
        for name in ("model", "calibration"):
            file: Any = settings.get(name)
            settings[name] = file and content_hash(Path(file))
        return short_hash([settings, self.limit, sorted(self.exports), self.overlay, self.lookahead])


class Outcome(NamedTuple):
    status: str
    frames: int | None = None
    frames_empty: int | None = None
    frames_dropped: int | None = None
    seconds: float | None = None
    error: str = ""
    warnings: tuple[str, ...] = ()


def run_job(job: Job) -> Outcome:
    try:
        with _locked(job.folder), worker.busy(), _shared_gpu(job.config.backend):
            return _run(job)
    except EngineError as error:
        return Outcome(FAILED, error=str(error))


def _run(job: Job) -> Outcome:
    fingerprint, earlier = job.fingerprint(), read_manifest(job.folder, RUN) or {}
    with open_source(job.source, threads=job.config.threads, **job.source_options) as source:
        files = describe(source.own_files(), earlier.get("source_files") or {})
        reports = list(filter(None, (Results.at(report, REPORT) for report in job.reports)))
        is_leftover = earlier.get("ended") != "completed" and "fingerprint" in earlier
        if earlier and not is_leftover:
            if not (difference := _difference(earlier, fingerprint, files["content"])):
                return _outcome(SKIPPED, earlier)
            Replacement(job.folder, RUN, reports).check_wanted(
                job.overwrite, f"results of {difference}. Add --overwrite"
            )
        # A trial times one stream, which says nothing of a card that a worker on every core would share.
        engine = Engine(replace(job.config, backend="cpu") if job.config.backend == "auto" else job.config)
        folder = RunFolder(job.folder, True, job.exports, job.overlay, reports)
        with closing(RunLog(engine, source, job.lookahead, {"fingerprint": fingerprint, "source_files": files})) as log:
            run_source(
                engine, source, log, folder, job.limit, lambda _: "interrupted" if worker.should_stop() else None
            )
    return _outcome(DONE if log.ended == "completed" else UNFINISHED, log.summary())


def _difference(earlier: dict[str, Any], fingerprint: str, content: str) -> str | None:
    if not earlier.get("source_files"):
        return "`engine run`, or of an earlier release"
    if earlier["source_files"].get("content") != content:
        return "a source that has changed since"
    return None if earlier.get("fingerprint") == fingerprint else "other settings"


def _outcome(status: str, run: dict[str, Any]) -> Outcome:
    counts = run["frames"], run["frames_empty"], run["frames_dropped"]
    return Outcome(status, *counts, run["seconds"], warnings=tuple(run.get("warnings", ())))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock a job's folder. A cluster's worker outlives an interrupted client, so the next one must wait for it."""
    lock = FileLock(folder.parent / BATCH_LOCKS / folder.name)
    with writing(folder):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _shared_gpu(backend: str) -> Iterator[None]:
    """Assign workers to GPUs in turn. The device is not restored, which would open a context on the first GPU."""
    if backend == "cuda":
        cuda = load_cupy(DeviceError).cuda
        with explained(DeviceError):
            cuda.Device(worker.rank % cuda.runtime.getDeviceCount()).use()
    yield

"""engine batch"""

import logging
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from engine.cli import options
from engine.cli.stopping import INTERRUPTED
from engine.config import Config
from engine.errors import InputError

ON_A_CLUSTER = 2000  # jobs that a scheduler is given at once


def batch(
    sources: Annotated[list[str], Argument(help="Sources, patterns such as 'clips/**/*.mp4', or .txt lists of them.")],
    out: Annotated[Path, Option(help="Folder for a subfolder of results each, and summary.csv.")],
    workers: Annotated[int | None, Option(min=1, help="Local processes; by default, one a core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    frames: options.Frames = None,
    nodes: options.Nodes = Config.nodes,
    seed: options.Seed = Config.seed,
    backend: options.Backend = Config.backend,
    model: options.Model = None,
    adapt: options.Adapt = Config.adapt,
    tracks: options.Tracks = Config.tracks,
    mask: options.Mask = Config.mask,
    mesh: options.Mesh = Config.mesh,
    joints: options.Joints = Config.joints,
    lookahead: options.Lookahead = None,
    weights: options.Weights = None,
    calibration: options.Calibration = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    fps: options.Fps = None,
    color: options.Color = None,
    depth: options.Depth = None,
    color_topic: options.ColorTopic = None,
    depth_topic: options.DepthTopic = None,
    mirrored: options.Mirrored = False,
    near: options.Near = Config.depth_range[0],
    far: options.Far = Config.depth_range[1],
    export: options.Export = None,
    overlay: options.Overlay = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace results of other settings or sources.")] = False,
) -> None:
    """Run many recordings. Start it again to go on: those that are finished are skipped."""
    from engine.batch import executors
    from engine.batch.dispatch import run_jobs
    from engine.batch.job import Job, Outcome
    from engine.batch.listing import expand, name_folders
    from engine.batch.summary import Summary
    from engine.cli.compiling import warm_up
    from engine.cli.terminal import progress_bar
    from engine.core.concurrency import core_count, thread_count
    from engine.core.locks import locked_folder
    from engine.output.derived import is_report_of, reports_of_batch
    from engine.output.exports import chosen_formats
    from engine.output.stored_batch import DONE, FAILED, SKIPPED
    from engine.pipeline import Engine
    from engine.sources.opening import CLOUD_SUFFIXES

    logging.getLogger("distributed").addHandler(logging.NullHandler())
    logging.getLogger("distributed").propagate = False
    if scheduler and workers:
        raise InputError("A cluster has its own workers. Leave --workers out.")
    if not (paths := expand(sources, out)):
        raise InputError(f"{sources[0]} names no source. Put one on each line.")
    exports = chosen_formats(export or (), mesh and mask)
    count = min(workers or core_count(), len(paths), executors.MOST_LOCAL)
    threads = 1 if scheduler or workers else min(core_count() // count or 1, thread_count(None))
    model, calibration, weights = (path.absolute() if path else None for path in (model, calibration, weights))
    config = options.config_of(locals())
    reading, ahead = options.reading_of(locals()), options.lookahead_of(lookahead)
    reports, jobs = reports_of_batch(out.absolute()), []
    for path, folder in name_folders(paths, out.absolute()).items():
        own = tuple(report.folder for report in reports if is_report_of(report, folder))
        jobs.append(Job(path, folder, config, reading, frames, exports, overlay, overwrite, own, ahead))
    if not scheduler:
        has_pictures = any(path.exists() and path.suffix.lower() not in CLOUD_SUFFIXES for path in paths)
        warm_up(Engine(config), has_pictures)  # compile and fetch once, and not in every worker
    summary, interrupted = Summary(out, jobs), False
    executor = (
        partial(executors.dask_cluster, scheduler) if scheduler else partial(executors.local_processes, count, threads)
    )
    with locked_folder(out), progress_bar("recordings") as progress:
        task = progress.add_task("", total=len(jobs))

        def report(job: Job, outcome: Outcome) -> None:
            summary.add(job, outcome)
            progress.advance(task)
            for warning in outcome.warnings:
                echo(f"{job.source}: {warning}", err=True)
            if outcome.status == FAILED:
                echo(f"Failed: {job.source}: {outcome.error}", err=True)
            elif progress.disable:
                echo(f"{outcome.status.capitalize()}: {job.source}")

        summary.write()  # if this batch is killed, an earlier summary must not pass for its own
        try:
            run_jobs(jobs, executor, ON_A_CLUSTER if scheduler else count, report)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            summary.write()
    tally = Counter(outcome.status for outcome in summary.outcomes.values())
    echo(f"{', '.join(f'{number} {status}' for status, number in tally.items())}. See {summary.path}.")
    if interrupted or tally[DONE] + tally[SKIPPED] < len(jobs):
        raise Exit(INTERRUPTED if interrupted else 1)

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import psutil
import pytest

from engine import Config
from engine.batch import job
from engine.batch.dispatch import run_jobs
from engine.batch.executors import local_processes
from engine.batch.listing import expand, name_folders
from screen import until
from support import (
    BY_COLOR,
    COMMAND,
    assert_refused,
    contents,
    cut_short,
    needed,
    posix,
    run_engine,
    run_json,
    table_in,
    write_recording,
)
from video_fixture import write_video

ENOUGH, LONG = 120, 1000  # frames: to act in the middle of a run, and for runs that must not end


def results(folder):
    """All but the timings."""
    return contents(folder) | {"run.json": (run_json(folder)["ended"], run_json(folder)["frames"])}


def statuses(out):
    return {row["name"]: row["status"] for row in table_in(out / "summary.csv")}


def write_three(folder, frames):
    write_recording(folder / "a", 20)
    for stream, name in (("color", "rgb.txt"), ("depth", "depth.txt")):
        lines = (f"{at / 30} {stream}/{abs(at % 38 - 19)}.png\n" for at in range(frames))
        (folder / "a" / name).write_text("".join(lines))
    for name in "bc":
        shutil.copytree(folder / "a", folder / name)
    return [folder / name for name in "abc"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Three recordings that take a while, and what `engine run` makes of each."""
    sources, alone = write_three(tmp_path_factory.mktemp("corpus"), ENOUGH), tmp_path_factory.mktemp("alone")
    run_engine("run", sources[0], "--out", alone, *BY_COLOR)
    return sources, results(alone)


@pytest.fixture(scope="module")
def long_takes(tmp_path_factory):
    return write_three(tmp_path_factory.mktemp("long"), LONG)


@contextmanager
def started(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "batch", *map(str, arguments), *BY_COLOR], text=True, **pipes, **options
    ) as client:
        try:
            yield client
        finally:
            client.kill()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's options for the command, and its two worker processes."""
    distributed, file = needed("distributed", "cluster"), tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--scheduler-file", file, "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
            address = client.scheduler.address
        yield ["--scheduler", address], workers


@pytest.fixture(params=["local", "dask"])
def place(request):
    return request.getfixturevalue("cluster") if request.param == "dask" else (["--workers", 2], None)


def wait_until_two_are_running(out):
    until(lambda: len(list(out.glob("*/masks/000005.png"))) >= 2, 240)


def test_a_killed_worker_s_recording_is_redone(corpus, place, tmp_path):
    (sources, expected), (options, workers), out = corpus, place, tmp_path / "out"
    with started(*sources, "--out", out, *options) as client:
        wait_until_two_are_running(out)
        local = [child for child in psutil.Process(client.pid).children() if "spawn_main" in " ".join(child.cmdline())]
        (workers or local)[0].kill()
        errors = client.communicate(timeout=240)[1]
    assert client.returncode == 0, errors
    assert [results(out / name) == expected for name in "abc"] == [True] * 3


def test_a_dead_scheduler_leaves_sources_unfinished(long_takes, cluster, tmp_path):
    (options, _), out = cluster, tmp_path / "out"
    with started(*long_takes, "--out", out, *options) as client:
        wait_until_two_are_running(out)
        (scheduler,) = (child for child in psutil.Process().children() if "scheduler" in child.cmdline())
        scheduler.kill()
        errors = client.communicate(timeout=60)[1]
    assert (client.returncode, len(errors.splitlines()), "scheduler is gone" in errors) == (1, 1, True), errors
    assert "unfinished" in statuses(out).values()
    assert "failed" not in statuses(out).values()


@posix
def test_a_second_batch_is_refused_and_a_supervisor_ends_the_first_cleanly(long_takes, tmp_path):
    with started(*long_takes, "--out", tmp_path, "--workers", 2, start_new_session=True) as client:
        wait_until_two_are_running(tmp_path)
        os.killpg(client.pid, signal.SIGSTOP)
        assert_refused(run_engine("batch", long_takes[2], "--out", tmp_path), "Another command")
        os.killpg(client.pid, signal.SIGTERM)
        os.killpg(client.pid, signal.SIGCONT)
        assert "Traceback" not in client.communicate(timeout=60)[1]
    assert (client.returncode, set(statuses(tmp_path).values())) == (130, {"unfinished"})
    assert [run_json(tmp_path / name)["ended"] for name in "ab"] == ["interrupted"] * 2


def test_a_source_is_redone_when_its_content_changes_and_only_then(tmp_path):
    take = write_recording(tmp_path / "take", 1, depth_scale=5000)
    task = job.Job(take, take / "results/take", Config())
    assert job.run_job(task).status == "done"
    (take / "notes.txt").write_text("unrelated")
    os.utime(take / "color/0.png", (0, 0))
    assert job.run_job(task).status == "skipped"
    write_recording(take, 1, depth_scale=1000)
    assert "source that has changed" in job.run_job(task).error
    assert job.run_job(replace(task, overwrite=True)).status == "done"


def test_patterns_pass_over_the_engine_s_own_results(tmp_path):
    video, take = write_video(tmp_path / "a.mp4", [0]), write_recording(tmp_path / "take", 1)
    assert run_engine("batch", video, "--out", tmp_path / "earlier", "--overlay").returncode == 0
    assert run_engine("run", take, "--out", take).returncode == 0
    assert expand([str(tmp_path / "**/*.mp4")], tmp_path / "out") == [video]
    assert expand([str(tmp_path / "*")], tmp_path / "out") == [video, take]
    assert expand([str(named := tmp_path / "earlier/a/overlay.mp4")], tmp_path / "out") == [named]


@posix
def test_an_interrupted_client_goes_on_where_it_was(corpus, place, tmp_path):
    (sources, expected), (options, workers), out = corpus, place, tmp_path / "out"
    with started(*sources, "--out", out, *options) as client:
        wait_until_two_are_running(out)
        client.send_signal(signal.SIGINT)
        assert "Traceback" not in client.communicate(timeout=60)[1]
    assert (client.returncode, "unfinished" in statuses(out).values()) == (130, True)
    assert workers or "running" not in [run_json(path.parent)["ended"] for path in out.glob("*/run.json")]
    assert run_engine("batch", *sources, "--out", out, *options, *BY_COLOR).returncode == 0
    assert [results(out / name) == expected for name in "abc"] == [True] * 3


def test_bad_recordings_same_names_and_changed_settings(tmp_path):
    def batch(*options):
        return run_engine("batch", "day*/*", "list.txt", "--out", "out", *options, cwd=tmp_path)

    for name, frames in (("day1/take", 1), ("day2/take", 2), ("day2/=SUM(1)", 1), ("day2/bad", 2)):
        write_recording(tmp_path / name, frames)
    cut_short(tmp_path / "day2/bad/depth/1.png")
    (tmp_path / "list.txt").write_text('# corpus\n\n"day1/take"\nabsent.mp4\n', "utf-16", newline="\r\n")
    done, out = batch(), tmp_path / "out"
    assert (done.returncode, "1.png is not a whole" in done.stderr, "absent.mp4" in done.stderr) == (1, True, True)
    (second,) = out.glob("take-*")
    good = dict.fromkeys(("take", second.name, "'=SUM(1)"), "done")
    assert statuses(out) == good | {"bad": "failed", "absent.mp4": "failed"}
    assert [run_json(folder)["frames"] for folder in (out / "take", second)] == [1, 2]

    write_recording(tmp_path / "day2/bad", 2)
    (tmp_path / "list.txt").write_text("")
    before = contents(second)
    assert (batch().returncode, statuses(out)) == (0, dict.fromkeys(good, "skipped") | {"bad": "done"})
    assert ("--overwrite" in batch("--nodes", 50).stderr, contents(second)) == (True, before)
    assert (batch("--nodes", 50, "--overwrite").returncode, run_json(second)["settings"]["nodes"]) == (0, 50)
    alone = [tmp_path / "day2/take"]
    assert name_folders(alone, out) == {alone[0]: second}


def test_a_name_that_looks_like_a_pattern_is_taken_as_it_is(tmp_path):
    for name in ("a[1].mp4", "a1.mp4", "A1.avi"):
        (tmp_path / name).touch()
    assert expand([str(tmp_path / "a[1].mp4")], tmp_path / "out") == [tmp_path / "a[1].mp4"]
    folders = name_folders(expand([str(tmp_path / "*1.*")], tmp_path / "out"), tmp_path / "out")
    assert len({folder.name.lower() for folder in folders.values()}) == 2


class Fatal(job.Job):
    def fingerprint(self):
        os._exit(1)


def test_a_recording_that_kills_its_worker_spoils_no_other(tmp_path):
    take, outcomes = write_recording(tmp_path / "take", 2), {}
    jobs = [kind(take, tmp_path / name, Config()) for kind, name in ((Fatal, "a"), (job.Job, "b"), (job.Job, "c"))]
    run_jobs(jobs, lambda: local_processes(2, 1), 2, lambda job, outcome: outcomes.update({job.folder.name: outcome}))
    assert [outcomes[name].status == "failed" for name in "abc"] == [True, False, False]
    assert "died" in outcomes["a"].error


def test_another_s_summary_is_left_alone(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert_refused(run_engine("batch", "a.mp4", "--out", tmp_path), "not from a batch of ours")

"""However a run ends, what it had finished stays."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import av
import pytest

from engine import Config, SyntheticScene
from engine.cli.session import run_session
from screen import until
from support import COMMAND, contents, posix, run_engine, run_json, table_in

FRAMES = 20


@contextmanager
def demo(out, finished=3, **options):
    """A run that has finished some frames, and has many to go."""
    command = [*COMMAND, "demo", "--frames", "5000", "--out", out, "--overlay"]
    with subprocess.Popen(command, **{"stderr": subprocess.PIPE} | options) as process:
        try:
            until(lambda: process.poll() is not None or (out / f"masks/{finished:06}.png").exists(), 240)
            yield process
        finally:
            process.kill()


def kept(out):
    """The number of masks, of frames with a measured row, of those with a smoothed one, and of the overlay's frames."""
    with av.open(str(out / "overlay.mp4")) as video:
        rows, played = table_in(out / "tracks.csv"), sum(1 for _ in video.decode(video=0))
    measured, smoothed = ({row["frame"] for row in rows if row[column]} for column in ("u_px", "u_smooth_px"))
    return len(list(out.glob("masks/*.png"))), len(measured), len(smoothed), played


def assert_interrupted(process, out):
    run = run_json(out)
    assert (process.returncode, run["ended"], len(run["frame_times"])) == (130, "interrupted", run["frames"])
    assert kept(out) == (run["frames"],) * 4
    assert len(contents(out)) == 2 * run["frames"] + 4


@posix
@pytest.mark.parametrize("names", [["SIGINT"], ["SIGTERM", "SIGTERM"], ["SIGHUP", "SIGTERM"]], ids=str)
def test_a_signal_ends_the_run_after_the_frame_in_hand(tmp_path, names):
    with demo(tmp_path) as process:
        for name in names:
            process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert_interrupted(process, tmp_path)


@posix
def test_a_closed_terminal_ends_the_run_likewise(tmp_path):
    import fcntl
    import termios

    screen, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with demo(
        tmp_path, **streams, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY)
    ) as process:
        os.close(terminal)
        os.close(screen)
        process.wait(30)
    assert_interrupted(process, tmp_path)


@posix
def test_nohup_keeps_a_run_going(tmp_path):
    with demo(tmp_path, FRAMES, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGHUP)
        until((tmp_path / f"masks/{2 * FRAMES:06}.png").exists)
        assert process.poll() is None


def test_a_killed_run_keeps_its_rows_and_overlay_and_does_not_block_the_next(tmp_path):
    with demo(tmp_path, FRAMES) as process:
        process.kill()
    masks, measured, _, played = kept(tmp_path)
    assert measured >= masks > played - 2 > masks - 15
    assert "left_hand" in run_engine("report", tmp_path).stdout
    assert run_engine("demo", "--frames", 1, "--out", tmp_path, "--overwrite").returncode == 0
    assert len(contents(tmp_path)) == 5


@posix
def test_an_overlay_that_runs_out_of_room_still_plays(tmp_path):
    program = (
        "import resource, engine.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000,) * 2); engine.cli.main()"
    )
    command = [sys.executable, "-c", program, "demo", "--frames", "5000", "--out", tmp_path, "--overlay"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert (done.returncode, "overlay.mp4" in done.stderr, run_json(tmp_path)["ended"]) == (1, True, "failed")
    masks, measured, _, played = kept(tmp_path)
    assert measured == masks >= played > max(masks - 15, 0)


def test_a_live_run_that_saves_nothing_says_so_before_its_first_frame(capsys):
    class Camera(SyntheticScene):
        is_live = True

        def __iter__(self):
            raise LookupError

    with suppress(LookupError):
        run_session(Config(), Camera(), None, view=False)
    assert "Nothing is being saved" in capsys.readouterr().out

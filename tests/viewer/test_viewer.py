"""The Open3D window, on a virtual screen."""

import time

import cv2
import numpy as np
import pytest

from screen import until, window_of
from support import assert_refused, disc, needed, painted, run_engine, run_json, write_recording


@pytest.fixture
def screen(display):
    needed("open3d", "view")
    return display


def skin(window):
    """The mesh's pixels, right of the inset."""
    picture = window.picture()[:, 400:]
    return picture[..., 0] > picture[..., 2] + 25


def leans_right(mask):
    columns = np.nonzero(mask)[1]
    return columns.mean() > (columns.min() + columns.max()) / 2


@pytest.mark.alone  # the window has the lowest priority, and would be starved
def test_a_stored_run_shows_its_mesh_and_picture_and_obeys_the_keys(screen, tmp_path):
    take = write_recording(tmp_path / "take", 1, color=painted(disc(100, 120, 50) | disc(170, 120, 25)))
    run_engine("run", take, "--out", tmp_path / "out", "--nodes", 150, "--no-adapt")
    with window_of(screen, "view", tmp_path / "out") as window:
        until(lambda: skin(window).sum() > 50_000)
        surface, inset = skin(window), window.picture()[:300, :400]
        assert not leans_right(surface)
        assert inset[20, 20] == pytest.approx([120, 150, 205], abs=2)
        assert inset[150, 125, 1] > inset[150, 125, 0]  # tinted
        window.press("m")
        until(lambda: leans_right(skin(window)))
        window.press("w")
        until(lambda: 0.03 < skin(window).sum() / surface.sum() < 0.3)
        window.press("p")
        until(lambda: 0.002 < skin(window).sum() / surface.sum() < 0.02)
        window.press("s")
        until((tmp_path / "out/snapshot-1.png").exists)
        window.press("q")
        window.finish()
    assert cv2.imread(str(tmp_path / "out/snapshot-1.png"))[20, 20] == pytest.approx([205, 150, 120], abs=2)


@pytest.mark.alone
def test_a_paused_window_holds_up_nothing_and_closing_it_ends_the_run(screen, tmp_path):
    def frames():
        return len(list(tmp_path.glob("masks/*.png")))

    def stands_still():
        before = window.picture()
        time.sleep(0.5)
        return (before == window.picture()).all()

    with window_of(screen, "demo", "--frames", 100_000, "--view", "--out", tmp_path) as window:
        until(lambda: skin(window).sum() > 10_000)
        window.press("space")
        until(stands_still)
        paused_at, picture = frames(), window.picture()
        until(lambda: frames() > paused_at + 20)
        assert (picture == window.picture()).all()
        window.press("Escape")
        assert "Closed" in window.finish()
    assert (run_json(tmp_path)["ended"], run_json(tmp_path)["frames"]) == ("closed", frames())


def test_with_no_display_it_says_so(tmp_path):
    done = run_engine("demo", "--view", "--out", tmp_path / "out", env={"DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert_refused(done, "no display")
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("screen")
def test_a_display_that_does_not_answer_is_reported():
    assert_refused(run_engine("demo", "--view", env={"DISPLAY": ":4321", "WAYLAND_DISPLAY": ""}), "DISPLAY")


def test_a_folder_with_no_run_is_refused(tmp_path):
    assert_refused(run_engine("view", tmp_path), "no run.json")

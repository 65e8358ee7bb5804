import csv
import io
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pympi import Elan

from engine import EngineError
from engine.tracks.report import MotionReport
from engine.tracks.smoothing import fit_all
from engine.tracks.table import HEADER, TrackRows, read_trajectories
from engine.tracks.track import Track
from support import assert_refused, contents, run_engine

FACE = np.array([0.1, -0.2, 1.0])
CORNERS = np.add([(0, 0, 0), (0.3, 0, 0), (0, 0.3, 0), (0, 0, -0.3)], (0.1, 0.2, -0.1))  # from the face


def visiting(corners):
    """A hold of half a second at each, and moves of least jerk that take a second."""
    share = np.linspace(0, 1, 31)[1:, None]
    places = [corners[0]] * 15
    for goal in corners[1:]:
        places += [*(places[-1] + (goal - places[-1]) * share**3 * (10 - 15 * share + 6 * share**2)), *[goal] * 15]
    return np.array(places)


def table_of(places, clock=True, metres=True):
    rows, text = TrackRows(), HEADER
    for at, place in enumerate(places):
        tracks = [Track(0, "face", "seen", tuple(500 * FACE[:2]), tuple(FACE) if metres else None)]
        if np.isnan(place[0]):
            tracks.append(Track(4, "left_hand", "hidden", None, None))
        else:
            label = "left_hand" if at > 1 else "hand"
            tracks.append(Track(4, label, "seen", tuple(500 * place[:2]), tuple(place) if metres else None))
        text += rows.add(at, at / 30 if clock else None, tracks)
    return text + rows.finish()


@pytest.fixture
def run(tmp_path):
    (tmp_path / "tracks.csv").write_text(table_of(FACE + visiting(CORNERS)))
    return tmp_path


@given(st.lists(st.floats(0.01, 0.05), min_size=4, max_size=30), st.lists(st.floats(-5, 5), min_size=4, max_size=4))
def test_a_cubic_path_is_recovered_at_any_frame_times(intervals, coefficients):
    times, path = np.cumsum([0, *intervals]), np.polynomial.Polynomial(coefficients)
    fitted = fit_all(times + 1000, path(times)[:, None])[:, 2:-2, 0]
    np.testing.assert_allclose(fitted, [path.deriv(order)(times[2:-2]) for order in range(4)], atol=1e-4)


def test_streamed_rows_equal_those_smoothed_at_once_and_gaps_stay_empty():
    places = FACE + visiting(CORNERS) + np.random.default_rng(0).normal(0, 0.001, (150, 3))
    places[70:75] = np.nan
    rows = list(csv.DictReader(io.StringIO(table_of(places))))[1::2]
    assert list(rows[0])[:9] == ["frame", "time_s", "track", "label", "u_px", "v_px", "x_m", "y_m", "z_m"]
    assert {row["label"] for row in rows} == {"left_hand"}
    assert [name for name, value in rows[72].items() if value] == [
        "frame",
        "time_s",
        "track",
        "label",
        "state",
        "confidence",
    ]
    smooth, velocity, *_ = fit_all(np.arange(150) / 30, places)
    for name, values in (("x_smooth_m", smooth[:, 0]), ("speed_m_s", np.linalg.norm(velocity, axis=1))):
        np.testing.assert_allclose([float(row[name] or "nan") for row in rows], values, atol=1e-4)


def test_the_measures_of_a_known_path(run):
    (hand,) = MotionReport(run).summary()["hands"]
    longest = 0.3 * 2**0.5
    assert hand["path_length"] == pytest.approx(0.3 + 2 * longest, rel=0.005)
    assert hand["mean_speed"] == pytest.approx(hand["path_length"] / 5, rel=0.02)
    assert hand["peak_speed"] == pytest.approx(15 / 8 * longest, rel=0.01)
    assert hand["peak_acceleration"] == pytest.approx(10 / 3**0.5 * longest, rel=0.1)
    assert hand["peak_jerk"] == pytest.approx(30 * longest, rel=0.15)  # at mid-move; the steps at its ends are smoothed
    assert (hand["holds"], hand["movements"]) == (4, 3)
    assert hand["hull_volume"] == pytest.approx(0.3**3 / 6, rel=0.01)
    assert [hand[name] for name in ("x_min", "y_max", "z_extent")] == pytest.approx([0.1, 0.5, 0.3], abs=0.001)


def test_a_gap_adds_no_path_and_no_speed(tmp_path):
    places = np.array([[0.0, 0, 1]] * 20 + [[np.nan] * 3] * 2 + [[0.5, 0, 1]] * 20)
    text = table_of(places)
    for content in (text, "".join(line for line in text.splitlines(keepends=True) if "hidden" not in line)):
        (tmp_path / "tracks.csv").write_text(content)
        (hand,) = MotionReport(tmp_path).summary()["hands"]
        assert [hand[name] for name in ("path_length", "peak_speed", "holds", "movements")] == pytest.approx(
            [0, 0, 2, 0], abs=1e-9
        )


def test_report_writes_tables_plots_and_tiers(run):
    assert "left_hand" in run_engine("report", run).stdout
    files = contents(run / "report")
    (row,) = csv.DictReader(io.StringIO(files["summary.csv"].decode()))
    assert float(row["path_length"]) == pytest.approx(
        json.loads(files["summary.json"])["hands"][0]["path_length"], rel=1e-5
    )
    assert all(cv2.imread(str(run / f"report/{name}.png")).std() > 10 for name in ("trajectories", "speed", "density"))
    moves = Elan.Eaf(str(run / "report/movements.eaf")).get_annotation_data_for_tier("left_hand movements")
    assert [(start + end) / 2 for start, end, _ in moves] == pytest.approx([967, 2467, 3967], abs=35)
    assert_refused(run_engine("report", run), "--overwrite")
    assert contents(run / "report") == files


def test_with_no_clock_time_is_in_frames_until_a_rate_is_given(run):
    timed = MotionReport(run).summary()["hands"][0]["peak_speed"]
    with pytest.raises(EngineError, match="own times"):
        MotionReport(run, fps=30)
    (run / "tracks.csv").write_text(text := table_of(FACE + visiting(CORNERS), clock=False))
    assert not any(row["speed_m_s"] or row["time_s"] for row in csv.DictReader(io.StringIO(text)))
    summary = MotionReport(run).summary()
    assert (summary["time_unit"], summary["hands"][0]["peak_speed"]) == ("frame", pytest.approx(timed / 30, rel=1e-3))
    assert MotionReport(run, fps=60).summary()["hands"][0]["peak_speed"] == pytest.approx(2 * timed, rel=0.02)


def test_colour_alone_gives_pixels(run):
    (run / "tracks.csv").write_text(table_of(FACE + visiting(CORNERS), metres=False))
    summary = MotionReport(run, hold_speed=50).summary()
    assert (summary["length_unit"], summary["hands"][0]["hull_area"]) == ("px", pytest.approx(150**2 / 2, rel=0.01))


def test_the_demo_s_run_is_reported(tmp_path):
    run_engine("demo", "--frames", 12, "--out", tmp_path)
    assert run_engine("report", tmp_path).returncode == 0
    summary = json.loads((tmp_path / "report/summary.json").read_text())
    sides = {hand["label"]: np.sign(hand["x_min"]) for hand in summary["hands"]}
    assert (sides, summary["relative_to"], summary["mirrored"]) == ({"left_hand": 1, "right_hand": -1}, "face", False)


def test_a_run_with_no_hands_or_no_tracks_says_so(tmp_path):
    assert_refused(run_engine("report", tmp_path), "tracks.csv is missing")
    (tmp_path / "tracks.csv").write_text(HEADER)
    assert "No hand was seen" in run_engine("report", tmp_path).stdout


def test_a_table_saved_by_a_european_spreadsheet_gives_the_same(run):
    clean, path = MotionReport(run).summary(), run / "tracks.csv"
    path.write_text(path.read_text().replace(",", ";").replace(".", ","), "utf-8-sig", newline="\r\n")
    assert MotionReport(run).summary() == clean


@given(st.integers(0, 900), st.integers(0, 30), st.text(',;"\n-.19ex', max_size=4))
def test_any_damaged_table_is_read_or_refused(tmp_path_factory, start, lost, inserted):
    path, text = tmp_path_factory.getbasetemp() / "tracks.csv", table_of(FACE + CORNERS)
    path.write_text(text[:start] + inserted + text[start + lost :])
    try:
        assert all(len(track.frames) == len(track.pixels) <= 5 for track in read_trajectories(path))
    except EngineError as error:
        assert "line" in str(error)

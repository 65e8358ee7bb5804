import csv
import io
import json
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pympi import Elan

from engine import EngineError
from engine.motion.report import MotionReport
from engine.output import faces_file
from engine.output.tracks_table import HEADER, TrackRows, read_trajectories
from engine.tracks.smoothing import fit_all
from engine.tracks.track import Track
from known_paths import CORNERS, FACE, hand_of, table_of, visiting, write_manifest
from support import assert_refused, contents, run_engine, table_in


@pytest.fixture
def run(tmp_path):
    (tmp_path / "tracks.csv").write_text(table_of(FACE + visiting(CORNERS)))
    return tmp_path


@pytest.mark.parametrize("rate", [10, 30, 240])
def test_streamed_rows_equal_those_smoothed_at_once_and_gaps_stay_empty(rate):
    places = FACE + visiting(CORNERS) + np.random.default_rng(0).normal(0, 0.001, (150, 3))
    places[70:75] = np.nan
    rows = list(csv.DictReader(io.StringIO(table_of(places, rate=rate))))[1::2]
    assert list(rows[0])[:9] == ["frame", "time_s", "track", "label", "u_px", "v_px", "x_m", "y_m", "z_m"]
    assert (rows[0]["label"], rows[-1]["label"]) == ("hand", "left_hand")
    assert [name for name, value in rows[72].items() if value] == [
        "frame",
        "time_s",
        "track",
        "label",
        "state",
        "confidence",
        "repeat",
    ]
    smooth, velocity, *_ = fit_all(np.arange(150) / rate, places)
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


def test_a_faster_camera_gives_the_same_measures(tmp_path):
    hands = []
    for rate in (30, 240):
        share = np.clip(np.arange(3 * rate) / rate - 1, 0, 1)[:, None]
        places = FACE + 0.3 * share**3 * (10 - 15 * share + 6 * share**2)
        hands.append(hand_of(tmp_path, places + np.random.default_rng(0).normal(0, 0.001, places.shape), rate=rate))
    for name, slack in (("path_length", 0.1), ("peak_speed", 0.03), ("mean_jerk", 0.4)):
        assert hands[1][name] == pytest.approx(hands[0][name], rel=slack)


def test_times_from_1970_keep_their_precision(run, tmp_path_factory):
    late = tmp_path_factory.mktemp("late")
    hand_of(late, FACE + visiting(CORNERS), origin=1.8e9)
    for folder in (run, late):
        run_engine("report", folder)
    starts = [[float(row["start"]) for row in table_in(folder / "report/phases.csv")] for folder in (run, late)]
    np.testing.assert_allclose(np.subtract(starts[1], 1.8e9), starts[0], atol=1e-5)
    tiers = [Elan.Eaf(str(folder / "report/movements.eaf")) for folder in (run, late)]
    assert len({str(each.get_annotation_data_for_tier("left_hand holds")) for each in tiers}) == 1


def test_a_leap_to_another_hand_is_no_movement_but_a_fast_stroke_is(tmp_path):
    places = FACE + visiting(CORNERS)
    clean = hand_of(tmp_path, places)
    places[50:] += (0.2, 0, 0)
    hand = hand_of(tmp_path, places)
    assert (hand["leaps"], clean["warnings"]) == (1, [])
    assert "leaps 1 time," in hand["warnings"][0]
    assert [hand["peak_speed"], hand["path_length"]] == pytest.approx(
        [clean["peak_speed"], clean["path_length"]], rel=0.01
    )
    assert hand_of(tmp_path, (FACE + visiting(CORNERS))[::4])["leaps"] == 0  # 40 cm in a quarter of a second


def test_figures_that_rest_on_little_are_warned_of(tmp_path):
    places = FACE + visiting(CORNERS)
    places[10:] = np.nan
    hand = hand_of(tmp_path, places)
    assert hand["measured_share"] == pytest.approx(10 / 150, abs=1e-6)
    said = run_engine("report", tmp_path)
    assert "7%" in said.stdout
    for words in ("only 0.3 s of 5.0 s, from 0.00 s to 0.33 s", "rest on 8 frames"):
        assert words in said.stderr
        assert words in table_in(tmp_path / "report/summary.csv")[0]["warnings"]
    places = FACE + visiting(CORNERS)
    places[72:95] = places[112:] = np.nan
    assert [text[:13] for text in hand_of(tmp_path, places)["warnings"]] == ["hidden or wit", "it was fastes"]


def test_lengths_in_shoulder_widths_are_the_same_in_pixels_and_metres(tmp_path):
    flat, deep = (hand_of(tmp_path, FACE + visiting(CORNERS[:3]), metres=metres) for metres in (False, True))
    assert (flat["shoulder_width"], deep["shoulder_width"]) == (200, 0.4)
    for hand in (flat, deep):
        assert [hand["path_length_shoulders"], hand["x_extent_shoulders"]] == pytest.approx([1.81, 0.75], abs=0.01)


def test_each_of_many_people_has_their_own_sign_space_and_the_table_stays_readable(tmp_path):
    rows, text = TrackRows(), HEADER
    for at in range(30):
        tracks = []
        for person in range(12):  # each one's hands are nearer to the next one's face
            tracks.append(Track(3 * person, "face", "seen", (person, 0), (person, 0, 1), person, 1))
            for side, label in enumerate(("left_hand", "right_hand"), 1):
                place = person + 0.8, at * (person + 1) / 1000, side
                tracks.append(Track(3 * person + side, label, "seen", place[:2], place, person, 1))
        text += rows.add(at, at / 30, tracks)
    (tmp_path / "tracks.csv").write_text(text + rows.finish())
    lines = run_engine("report", tmp_path, env={"COLUMNS": "80"}).stdout.splitlines()
    assert "4 more hands" in lines[21]
    assert lines[20].split()[:3] == ["right_hand_29", "9", "100%"]
    people = json.loads((tmp_path / "report/summary.json").read_text())["people"]
    spaces = [(each["person"], each["sign_space"]["x_min"], each["sign_space"]["y_extent"]) for each in people]
    np.testing.assert_allclose(spaces, [(person, 0.8, 0.029 * (person + 1)) for person in range(12)], atol=1e-6)


def test_elan_gets_each_face_s_measures_with_their_gaps_and_each_tier_its_participant(run):
    write_manifest(run, settings={"joints": True})
    rows = [f"{frame};;0;4;0,5" + ";0" * 7 + f";{frame};" for frame in (0, 1, 3)]  # as a spreadsheet saves it
    (run / "faces.csv").write_text("\n".join([";".join(faces_file.COLUMNS), *rows]), "utf-8-sig")
    assert run_engine("report", run).returncode == 0
    tiers = Elan.Eaf(str(run / "report/movements.eaf")).tiers.values()
    assert {tier[2]["PARTICIPANT"] for tier in tiers} == {"person 0"}
    series = ElementTree.parse(run / "report/movements_tsconf.xml")
    yaw, wide = (
        int(series.find(f".//track[@name='person 4 {name}']//pos").get("col")) for name in ("yaw", "mouth_wide")
    )
    values = np.loadtxt(run / "report/face_measures.csv", delimiter=",")[:4, [0, yaw, wide]]
    np.testing.assert_array_equal(values, [(0, 0.5, 0), (0.033, 0.5, 1), (0.067, np.nan, np.nan), (0.1, 0.5, 3)])


def test_elan_finds_the_video_and_the_speeds_and_counts_from_the_start_of_the_sound(run):
    video = run / "señas & más 100%.mp4"
    with av.open(video, "w") as container:
        pictures, sound = container.add_stream("mpeg4", 30, width=64, height=48), container.add_stream("aac", 48000)
        for at in range(3):
            picture, samples = av.VideoFrame(64, 48), av.AudioFrame("fltp", "stereo", 1024)
            picture.pts, samples.pts, samples.sample_rate = 15 + at, 1024 * at, 48000
            for plane in samples.planes:
                plane.update(bytes(plane.buffer_size))
            container.mux([*pictures.encode(picture), *sound.encode(samples)])
        container.mux([*pictures.encode(), *sound.encode()])
    write_manifest(run, source_arguments={"path": str(video)})
    assert run_engine("report", run).returncode == 0
    document = Elan.Eaf(str(run / "report/movements.eaf"))
    (media,) = document.media_descriptors
    assert (media["MEDIA_URL"], media["RELATIVE_MEDIA_URL"]) == (
        f"file:///{video.as_posix().lstrip('/')}",
        f"../{video.name}",
    )
    start, end, _ = document.get_annotation_data_for_tier("left_hand movements")[0]
    assert (start + end) / 2 == pytest.approx(500 + 983, abs=2)
    series = ElementTree.parse(run / "report/movements_tsconf.xml").find("tracksource")
    assert series.get("source-url") == document.linked_file_descriptors[0]["LINK_URL"]
    speeds = np.loadtxt(run / "report/speed.csv", delimiter=",")[:45, [0, int(series.find(".//pos").get("col"))]]
    assert speeds[np.nanargmax(speeds[:, 1])] == pytest.approx([1.467, 15 / 8 * 0.3], rel=0.01)


def test_a_batch_gets_one_table(tmp_path):
    places = FACE + visiting(CORNERS)
    tables = {"=deep": table_of(places), "flat": table_of(places, False, False), "nobody": HEADER, "torn": "frame"}
    for name, text in tables.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "tracks.csv").write_text(text)
        write_manifest(tmp_path / name, picture_size=[640, 480])
    done = run_engine("report", tmp_path, "--fps", 30)
    assert_refused(done, "torn")
    deep, flat, nobody, torn = table_in(tmp_path / "report/summary.csv")
    assert (deep["name"], deep["hand"], deep["length_unit"], deep["hull_area"]) == ("'=deep", "left_hand", "m", "")
    assert (flat["length_unit"], flat["time_unit"], float(flat["hull_area"]) > 0) == ("px", "s", True)
    assert (nobody["warnings"], torn["path_length"]) == ("no hand was seen", "")
    assert (tmp_path / "report/flat/movements.eaf").exists()
    assert run_engine("report", tmp_path, "--overwrite").stdout == done.stdout

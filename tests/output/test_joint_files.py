"""joints.csv, the pose file, the stream, and tracks drawn over pictures."""

import json
import subprocess
from itertools import islice

import av
import numpy as np
import pytest

from engine import Config, Engine, EngineError, Frame, SyntheticScene
from engine.output.drawn_tracks import COLORS, caption
from engine.output.overlay import render_overlay
from engine.output.preview import render_preview
from engine.output.stored_run import StoredRun
from engine.output.video import OverlayVideo
from engine.tracks.track import Track
from engine.viewer.inset import render_inset
from engine.viewer.link import ViewerFrame
from support import COMMAND, assert_refused, by_color, needed, run_engine, run_json, table_in

pytestmark = pytest.mark.usefixtures("networks")


@pytest.fixture(scope="module")
def demo(tmp_path_factory, networks):
    out = tmp_path_factory.mktemp("demo")
    done = run_engine("demo", "--frames", 5, "--out", out, "--export", "POSE", "--no-mesh", "--stream")
    assert "Completed" in done.stderr
    return out, [json.loads(line) for line in done.stdout.splitlines()]


def field(line, label, name):
    return next(track[name] for track in line["tracks"] if track["label"] == label)


def read_pose(path):
    return needed("pose_format", "dev").Pose.read(path.read_bytes())


def test_the_stream_has_a_line_of_tracks_for_each_frame(demo):
    _, lines = demo
    assert [(line["frame"], line["time"]) for line in lines] == [(at, at / 30) for at in range(5)]
    assert {tuple(track) for line in lines for track in line["tracks"]} == {
        tuple(name for name in Track._fields if "landmarks" not in name)
    }
    assert list(field(lines[0], "face", "head")) == ["yaw", "pitch", "roll"]


def test_a_closed_pipe_ends_the_run_cleanly(tmp_path):
    command = [*COMMAND, "demo", "--frames", "100000", "--stream", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert json.loads(process.stdout.readline())["frame"] == 0
        process.stdout.close()
        said = process.stderr.read()
    assert (process.returncode, run_json(tmp_path)["ended"]) == (0, "closed")
    assert "Error" not in said


def test_a_reader_of_both_streams_may_leave_too(tmp_path):
    command = [*COMMAND, "demo", "--frames", "100000", "--stream", "--no-mesh", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.readline()
        process.stdout.close()
    assert (process.returncode, run_json(tmp_path)["ended"]) == (0, "closed")


def test_joints_csv_holds_what_the_tracks_say_and_is_replayed(demo):
    out, lines = demo
    rows = table_in(out / "joints.csv")
    assert len(rows) == 5 * 75
    own = [row for row in rows if (row["frame"], row["label"]) == ("3", "left_hand")]
    assert (own[8]["joint"], own[8]["person"]) == ("index_finger_tip", "0")
    for name, columns in {"joints_px": ("u_px", "v_px"), "joints": ("x_m", "y_m", "z_m")}.items():
        values = [[float(row[column]) for column in columns] for row in own]
        np.testing.assert_allclose(values, field(lines[3], "left_hand", name), rtol=1e-4, atol=1e-5)
    assert float(own[0]["normal_z"]) == pytest.approx(field(lines[3], "left_hand", "normal")[2], abs=0.001)
    (hand,) = (track for track in next(islice(StoredRun(out).tracks(), 3, None)) if track.label == "left_hand")
    np.testing.assert_allclose(hand.joints_px, field(lines[3], "left_hand", "joints_px"), atol=0.01)


def test_the_tables_hold_the_body_and_the_face_s_measures(demo):
    out, lines = demo
    body = [row for row in table_in(out / "joints.csv") if (row["frame"], row["label"]) == ("3", "face")]
    assert [body[at]["joint"] for at in (0, 11, 32)] == ["nose", "left_shoulder", "right_foot_index"]
    assert float(body[11]["z_m"]) == pytest.approx(field(lines[3], "face", "arms")[0][2], abs=1e-5)
    assert float(body[32]["world_y_m"]) == pytest.approx(field(lines[3], "face", "body_world")[32][1], abs=1e-4)
    assert (body[32]["u_px"], float(body[32]["visibility"]) < 0.5) == ("", True)
    measures = [*field(lines[3], "face", "head").values(), *field(lines[3], "face", "expression").values()]
    assert list(map(float, [*table_in(out / "faces.csv")[3].values()][4:-1])) == pytest.approx(measures, abs=1e-4)


def test_pose_format_opens_draws_and_normalises_the_export(demo):
    out, lines = demo
    pose = read_pose(out / "joints.pose")
    assert (pose.body.data.shape, pose.body.fps, pose.header.dimensions.width) == ((5, 1, 576, 3), 30, 640)
    tip = pose.body.data[4, 0, pose.header.get_point_index("RIGHT_HAND_LANDMARKS", "THUMB_TIP"), :2]
    np.testing.assert_allclose(tip, field(lines[4], "right_hand", "joints_px")[4], atol=0.01)
    *_, picture = needed("pose_format.pose_visualizer", "dev").PoseVisualizer(pose).draw()
    assert picture[round(tip[1]) - 9 :][:18, round(tip[0]) - 9 :][:, :18].min() < 200
    shoulders = pose.normalize().body.data[:, 0, 11:13, 0]
    np.testing.assert_allclose(shoulders, [(0.5, -0.5)] * 5, atol=0.05)


def test_overwriting_removes_our_joints_and_never_somebody_else_s(tmp_path, truth):
    for joints in (True, False):
        Engine(Config(joints=joints)).run([truth.frame], tmp_path, overwrite=True)
        assert (tmp_path / "joints.csv").exists() == joints
    (tmp_path / "joints.csv").write_text("mine")
    by_color().run([truth.frame], tmp_path, overwrite=True)
    with pytest.raises(EngineError, match="in the way"):
        Engine(Config(joints=True)).run([truth.frame], tmp_path, overwrite=True)
    assert (tmp_path / "joints.csv").read_text() == "mine"
    assert_refused(run_engine("demo", "--export", "pose", "--no-tracks", "--out", tmp_path), "--no-tracks")


def test_overlay_preview_and_window_show_captions_and_joints(truth):
    result = Engine(Config(joints=True)).process(truth.frame)
    (hand,) = (track for track in result.tracks if track.label == "left_hand")
    assert caption(hand) == f"left_hand {hand.id}, person 0"
    sight = ViewerFrame(0, result.mesh, result.mask, result.frame.color, result.tracks)
    pictures = render_overlay(result, (640, 480)), render_preview(result), render_inset(sight, True, "")
    tips = hand.joints_px[8], hand.joints_px[8], (639.5 - hand.joints_px[8, 0], hand.joints_px[8, 1]) * np.array(0.625)
    for picture, tip in zip(pictures, tips, strict=True):
        assert tuple(picture[round(tip[1]), round(tip[0])]) == COLORS["left_hand"]
    u, v = round(hand.pixel[0]), round(hand.joints_px[:, 1].max()) + 8
    assert np.median(pictures[0][v : v + 10, u - 20 : u + 20]) < 70  # the caption's box


def test_an_overlay_starts_at_its_first_frame_whatever_the_clock_s_origin(tmp_path):
    video, engine = OverlayVideo(tmp_path / "a.mp4", (120, 160)), by_color()
    for number, frame in enumerate(SyntheticScene(3, size=(160, 120))):
        video.add(number, engine.process(Frame(frame.color, time=1.8e9 + number / 25)))
    video.close()
    with av.open(tmp_path / "a.mp4") as container:
        assert [frame.time for frame in container.decode()] == pytest.approx([0, 0.04, 0.08], abs=1e-4)

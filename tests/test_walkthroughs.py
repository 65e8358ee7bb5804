"""Every code block of the manual's walk-throughs, run as it stands on the page."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from engine import Mesh, SyntheticScene
from engine.sources.cameras.choice import CAMERAS
from engine.sources.synthetic.body import Part
from support import assert_sound, needed, run_json

DOCS = Path(__file__).parents[1] / "docs"
SIDES = {"left_hand": Part.LEFT_HAND, "right_hand": Part.RIGHT_HAND}
TIPS = [4, 8, 12, 16, 20]
CAMERA_FRAMES = 5
ENGINE_WITH_A_SYNTHETIC_CAMERA = f"""
from engine import SyntheticScene, cli
from engine.sources.cameras.choice import CAMERAS
CAMERAS["realsense"] = lambda *_: SyntheticScene({CAMERA_FRAMES})
cli.main()
"""


@pytest.fixture
def follow(networks, tmp_path, monkeypatch, capsys):
    """Runs a page's blocks in order, in an empty folder. Gives what each printed, and the names that they defined."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(CAMERAS, "realsense", lambda *_: SyntheticScene(CAMERA_FRAMES))

    def run(page):
        printed, names = [], {}
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S):
            if language == "python":
                exec(compile(code, page, "exec"), names)
                printed.append(capsys.readouterr().out)
                continue
            program, *arguments = shlex.split(code)
            assert (language, program) == ("sh", "engine")
            command = [sys.executable, "-c", ENGINE_WITH_A_SYNTHETIC_CAMERA, *arguments]
            done = subprocess.run(command, capture_output=True, text=True, timeout=240)
            assert done.returncode == 0, done.stderr
            printed.append(done.stdout)
        return printed, names

    return run


def film(path, scene):
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "15"})
        stream.codec_context.width, stream.codec_context.height = scene.size
        for frame in scene:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.color, "rgb24")))
        container.mux(stream.encode(None))


def assert_true_fingertips(hands, truth):
    assert sorted(hand["label"] for hand in hands) == sorted(SIDES)
    for hand in hands:
        np.testing.assert_allclose(np.array(hand["joints"])[TIPS], truth.fingertips[SIDES[hand["label"]]], atol=0.015)


def test_a_corpus_becomes_tables_and_elan_tiers(follow):
    scenes = {"story": SyntheticScene(20), "answer": SyntheticScene(20, tone=0.3, seed=1)}
    for name, scene in scenes.items():
        film(Path(f"corpus/{name}.mp4"), scene)

    (_, _, table, tiers), names = follow("walkthrough-corpus.md")

    rows = {(row["name"], row["hand"]): row for row in names["hands"]}
    assert rows.keys() == {(name, side) for name in scenes for side in SIDES}
    assert table.count("shoulder widths") == len(rows)
    scene = scenes["story"]
    palms = np.array([scene.truth(index).palms[Part.RIGHT_HAND] for index in range(scene.frames)])
    true_path = np.linalg.norm(np.diff(scene.camera.fx * palms[:, :2] / palms[:, 2:], axis=0), axis=1).sum()
    assert float(rows["story", "right_hand"]["path_length"]) == pytest.approx(true_path, rel=0.25)
    assert sum(int(end) - int(start) for start, end in re.findall(r"(\d+) to (\d+) ms", tiers)) > 400
    assert {"right_hand holds", "left_hand movements"} <= set(names["document"].get_tier_names())
    assert names["document"].media_descriptors[0]["MEDIA_URL"].endswith("corpus/story.mp4")
    pose = needed("pose_format", "dev").Pose.read(Path("results/story/joints.pose").read_bytes())
    assert len(pose.body.data) == scene.frames
    for file in ("story/tracks.csv", "story/joints.csv", "story/overlay.mp4", "report/phases.csv"):
        assert Path("results", file).stat().st_size


def test_a_depth_camera_gives_hand_meshes_and_joints(follow):
    (_, loop, stream), _ = follow("walkthrough-camera.md")

    assert Path("take1/preview.png").exists()
    assert run_json(Path("take1"))["warnings"] == []
    last = SyntheticScene().truth(CAMERA_FRAMES - 1)
    for side, part in SIDES.items():
        pinches = re.findall(rf"{side}: pinch (\d+) mm", loop)
        thumb, index, *_ = last.fingertips[part]
        assert len(pinches) == CAMERA_FRAMES
        assert int(pinches[-1]) == pytest.approx(1000 * np.linalg.norm(thumb - index), abs=15)
        mesh = Mesh.from_ply(Path(f"{side}.ply").read_bytes())
        assert_sound(mesh)
        assert np.median(last.distance(mesh.vertices)) < 0.002
        assert np.linalg.norm(mesh.vertices - last.palms[part], axis=1).max() < 0.2
    lines = [json.loads(line) for line in stream.splitlines()]
    assert len(lines) == CAMERA_FRAMES
    assert_true_fingertips([track for track in lines[-1]["tracks"] if track["joints"]], last)


def test_a_backend_serves_each_stream_its_own_hands(follow):
    (_, printed), names = follow("walkthrough-backend.md")

    assert json.loads(printed)["warnings"] == []
    for scene, answers in zip(names["scenes"], names["answers"], strict=True):
        assert_true_fingertips(answers[-1]["hands"], scene.truth(scene.frames - 1))
    grey = np.zeros((480, 640), np.uint8)
    assert list(names["HandBackend"](scene.camera).find_hands(grey, grey, 0)) == ["error"]

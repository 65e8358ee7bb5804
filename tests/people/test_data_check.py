"""What the engine says when the people in view do not fit their depth."""

import numpy as np
import pytest

from engine import Camera, Config, Engine, Frame, open_source
from support import BY_COLOR, CAMERA, SHAPE, by_color, disc, painted, run_engine, write_image, write_recording


def warnings_of(frames, **settings):
    engine = Engine(Config(mesh=False, **settings))
    for frame in frames:
        engine.process(frame)
    return " ".join(engine.warnings)


@pytest.mark.parametrize(
    ("scale", "zoom", "shift", "far", "words"),
    [
        (1, 1, 0, 3, ()),
        (4, 1, 0, 3, ("A face measures 6", "--depth-scale is about 4.")),
        (1, 3, 0, 3, ("A face measures 5.", "--intrinsics")),
        (1, 1, -30, 3, ("pixels to the left of their colour", "both cameras")),
        (1, 1, 0, 0.5, ("past --far 0.5",)),
    ],
)
def test_a_person_shows_what_is_wrong(remembering_networks, truth, caplog, scale, zoom, shift, far, words):
    frame, lens = truth.frame, truth.frame.camera
    wrong = Frame(
        frame.color, scale * np.roll(frame.depth, shift, 1), Camera(zoom * lens.fx, zoom * lens.fy, lens.cx, lens.cy)
    )
    said = warnings_of([wrong] * 16, depth_range=(0.1, far))
    assert all(word in said for word in words)
    assert caplog.messages == ([said] if words else [])


@pytest.mark.parametrize(("depth", "words"), [(3.5, "3.5 m away, past --far 3"), (0.05, "short of --near 0.1")])
def test_skin_out_of_range_is_named_also_without_people(depth, words):
    engine, skin = by_color(), disc(100, 120, 50)
    engine.process(Frame(painted(skin), np.where(skin, depth, 2.0), CAMERA))
    assert words in engine.warnings[0]
    engine.reset()
    engine.process(Frame(painted(skin), np.where(skin, 2.0, depth), CAMERA))
    assert not engine.warnings


def test_skin_without_readings_is_not_called_no_skin(tmp_path):
    write_image(write_recording(tmp_path, 1) / "depth/0.png", np.zeros(SHAPE, np.uint16))
    said = run_engine("run", tmp_path, *BY_COLOR).stdout
    assert "0 with no skin" in said
    assert "no depth readings" in said


def test_real_rooms_raise_no_doubt(networks, data):
    rooms = sorted(path for path in (data / "rooms").iterdir() if path.is_dir())
    assert {room.name: said for room in rooms if (said := warnings_of(open_source(room)))} == {}

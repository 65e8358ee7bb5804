"""Frames that show the last picture again."""

import numpy as np
import pytest

from engine import Config, Engine, Frame, SyntheticScene, open_source
from engine.core.thumbnail import Thumbnail
from engine.motion.report import MotionReport
from engine.people.flow import FlowFrame
from engine.people.repeats import Repeats
from support import CAMERA, SHAPE, disc, painted, table_in
from video_fixture import write_pictures


def bar(place):
    """A light bar, whose edge may lie between two pixels."""
    row = np.rint(60 + 128 * np.clip(place + 100 - np.arange(SHAPE[1]), 0, 1))
    return np.broadcast_to(row.astype(np.uint8)[:, None], (*SHAPE, 3))


def marks(pictures, rate=60, noise=0, **arrays):
    """An r for each repeat. `arrays` has each frame's depth or mask."""
    repeats, rng, found = Repeats(), np.random.default_rng(0), ""
    for at, picture in enumerate(pictures):
        own = {name: values[at] for name, values in arrays.items()}
        color = picture + rng.integers(0, noise + 1, picture.shape, np.uint8)
        frame = Frame(color, camera=CAMERA, time=at / rate if rate else None, **own)
        found += ".r"[repeats.is_repeat(FlowFrame(Thumbnail(frame)))]
    return found


def shown(pattern):
    return [bar(5 * place) for place in np.cumsum([mark == "." for mark in pattern])]


@pytest.mark.parametrize(
    ("pattern", "rate"), [(".rrr" * 5, 60), (".r.rr" * 4, 60), (".....r" * 3, 30), (".rrrrr" * 3, 30), ("." * 9, 30)]
)
@pytest.mark.parametrize("noise", [0, 6])
def test_each_cadence_is_found(pattern, rate, noise):
    assert marks(shown(pattern), rate, noise) == pattern


def test_a_slow_movement_keeps_the_beat_of_a_file_that_repeats():
    assert marks([bar(place) for place in (0, 5, 7, 8, 8.5, 8.8) for _ in range(4)]) == ".rrr" * 6


@pytest.mark.parametrize("speed", [0.1, 0.3, 0.6, 1.2])
def test_a_steady_movement_sets_no_beat_however_slow(speed):
    assert "r" not in marks([bar(speed * at) for at in range(40)], 30)[10:]


def test_a_change_of_colour_depth_or_mask_alone_is_a_change():
    red, green = (np.full((*SHAPE, 3), color, np.uint8) for color in ((200, 100, 100), (100, 151, 100)))
    assert marks([red, red, green]) == ".r."
    assert marks([red] * 3, depth=[np.full(SHAPE, metres) for metres in (1.0, 1.0, 1.001)]) == ".r."
    assert marks([red] * 3, mask=[disc(100, 100, radius) for radius in (20, 20, 21)]) == ".r."


def test_a_scene_that_stands_still_is_looked_at_in_every_frame_again():
    assert marks(shown(".r.r." + "r" * 15), 30) == ".r.r.rrrrr" + "." * 10


def test_frames_without_a_clock_are_stills_until_they_show_a_beat():
    assert marks([painted(disc(100, 100, 30))] * 9, None) == "." * 9
    assert marks(shown(".rrr" * 3), None) == "...." + ".rrr" * 2


@pytest.mark.usefixtures("networks")
def test_a_file_of_repeats_has_the_clean_file_s_measures_and_all_its_rows_and_files(tmp_path):
    scene = SyntheticScene(size=(320, 240))
    pictures, hands = [scene.truth(2 * at).frame.color for at in range(24)], []
    for copies in (1, 4):
        video = write_pictures(tmp_path / f"{copies}.mp4", np.repeat(pictures, copies, axis=0), 15 * copies)
        Engine(Config(nodes=100)).run(open_source(video), out := tmp_path / str(copies))
        hands.append({hand["name"]: hand for hand in MotionReport(out).hands})
    assert len(hands[0]) == 2
    for name, clean in hands[0].items():
        for measure in ("path_length", "peak_speed", "mean_speed", "hold_time", "leaps"):
            assert hands[1][name][measure] == pytest.approx(clean[measure], rel=0.1), measure
    faces = [row for row in table_in(out / "tracks.csv") if row["label"] == "face"]
    assert "".join(row["repeat"] for row in faces) == "0111" * 24
    assert len(list(out.glob("masks/*"))) == len(list(out.glob("meshes/*"))) == 96

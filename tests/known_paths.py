"""Tables of tracks whose measures are known."""

import json

import numpy as np

from engine.motion.report import MotionReport
from engine.output.tracks_table import HEADER, TrackRows
from engine.tracks.track import Track

FACE = np.array([0.1, -0.2, 1.0])
CORNERS = np.add([(0, 0, 0), (0.3, 0, 0), (0, 0.3, 0), (0, 0, -0.3)], (0.1, 0.2, -0.1))  # from the face


def visiting(corners):
    """A hold of half a second at each, and moves of least jerk that take a second."""
    share = np.linspace(0, 1, 31)[1:, None]
    places = [corners[0]] * 15
    for goal in corners[1:]:
        places += [*(places[-1] + (goal - places[-1]) * share**3 * (10 - 15 * share + 6 * share**2)), *[goal] * 15]
    return np.array(places)


def table_of(places, clock=True, metres=True, rate=30, origin=0, times=None):
    rows, text = TrackRows(), HEADER
    times = np.arange(len(places)) / rate if times is None else times
    for at, place in enumerate(places):
        tracks = [Track(0, "face", "seen", tuple(500 * FACE[:2]), tuple(FACE) if metres else None, 0, 1, 200, 0.4)]
        if np.isnan(place[0]):
            tracks.append(Track(4, "left_hand", "hidden", None, None))
        else:
            label = "left_hand" if at > 1 else "hand"
            tracks.append(Track(4, label, "seen", tuple(500 * place[:2]), tuple(place) if metres else None, 0, 1))
        text += rows.add(at, origin + times[at] if clock else None, tracks)
    return text + rows.finish()


def hand_of(folder, places, **table):
    (folder / "tracks.csv").write_text(table_of(places, **table))
    return MotionReport(folder, hold_speed=None if table.get("metres", True) else 50).summary()["hands"][0]


def write_manifest(folder, **fields):
    (folder / "run.json").write_text(json.dumps({"format": "gng-engine run", "version": 1} | fields))

"""How MediaPipe Holistic's points are joined and paired. tools/record_holistic_layout.py writes the table."""

import json
from pathlib import Path

import numpy as np

_TABLE = json.loads(Path(__file__).with_name("holistic.json").read_bytes())

COMPONENTS: dict[str, dict[str, list]] = _TABLE["components"]  # limbs and colours, by pose-format's component names
FACE_CONTOURS = np.array(_TABLE["contours"])  # (124, 2) lines around the face, brows, eyes and lips
FACE_OPPOSITES = np.array(_TABLE["opposites"])  # each landmark's twin on the other side
# The landmarks that expressions hardly move, and their places on a mean face that looks along -z.
RIGID, RIGID_CM = np.array(_TABLE["rigid"]), np.array(_TABLE["rigid_cm"])

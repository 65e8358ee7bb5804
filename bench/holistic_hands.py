"""The peer: the hands that MediaPipe Holistic 0.10.14 finds in a .npy stack of RGB pictures, as JSON."""

import json
import sys

import numpy as np
from mediapipe.python.solutions.holistic import Holistic

pictures = np.load(sys.argv[1])


def in_pixels(hand):
    return [(joint.x * pictures.shape[2], joint.y * pictures.shape[1]) for joint in hand.landmark] if hand else []


with Holistic() as holistic:
    found = map(holistic.process, pictures)
    sides = "left_hand", "right_hand"
    print(json.dumps([{side: in_pixels(getattr(each, f"{side}_landmarks")) for side in sides} for each in found]))

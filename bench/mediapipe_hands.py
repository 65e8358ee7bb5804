"""The peer: MediaPipe Hands 0.10.14's own metres for the hand in each of these pictures that has one, as JSON."""

import json
import sys

import cv2
from mediapipe.python.solutions.hands import Hands

with Hands(max_num_hands=1) as hands:
    found = [hands.process(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)) for path in sys.argv[1:]]
shapes = [each.multi_hand_world_landmarks[0].landmark for each in found if each.multi_hand_world_landmarks]
print(json.dumps([[(joint.x, joint.y, joint.z) for joint in shape] for shape in shapes]))

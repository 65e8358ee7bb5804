"""The peer: what MediaPipe Hands 0.10.14 finds in each picture, as JSON: python mediapipe_hands.py video|stills FILE...

A picture gives null, or its hand's (21, 3) joints in pixels and in metres, and whether it is a left one.
"""

import json
import sys

import cv2
from mediapipe.python.solutions.hands import Hands

MARGINS = 0, 0.25, 0.5  # the palm detector often misses a close-up until it is padded


def hand_in(hands, picture, margins):
    for margin in margins:
        padded = cv2.copyMakeBorder(picture, *[int(margin * max(picture.shape))] * 4, cv2.BORDER_CONSTANT)
        found, (height, width) = hands.process(padded), padded.shape[:2]
        if found.multi_hand_landmarks:
            return {
                "pixels": [
                    (at.x * width, at.y * height, at.z * width) for at in found.multi_hand_landmarks[0].landmark
                ],
                "metres": [(at.x, at.y, at.z) for at in found.multi_hand_world_landmarks[0].landmark],
                "is_left": found.multi_handedness[0].classification[0].label == "Left",
            }
    return None


are_stills = sys.argv[1] == "stills"
with Hands(are_stills, max_num_hands=1) as hands:
    pictures = (cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB) for path in sys.argv[2:])
    print(json.dumps([hand_in(hands, picture, MARGINS if are_stills else [0]) for picture in pictures]))

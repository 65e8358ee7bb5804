"""The peer's hands in the mirror image of each frame of a video, turned back, as JSON."""

import json
import sys

import cv2
from mediapipe.python.solutions.holistic import Holistic

video, frames = cv2.VideoCapture(sys.argv[1]), []
with Holistic() as holistic:
    while (read := video.read())[0]:
        found, (height, width) = holistic.process(read[1][:, ::-1, ::-1].copy()), read[1].shape[:2]
        hands = {"left_hand": found.right_hand_landmarks, "right_hand": found.left_hand_landmarks}
        frames.append(
            {
                side: [((1 - joint.x) * width, joint.y * height) for joint in hand.landmark] if hand else []
                for side, hand in hands.items()
            }
        )
print(json.dumps(frames))

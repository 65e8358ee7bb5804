"""The peer: milliseconds for each frame of a video in MediaPipe Holistic 0.10.14, as JSON."""

import json
import sys
from time import perf_counter

import cv2
from mediapipe.python.solutions.holistic import Holistic

video, frames, times = cv2.VideoCapture(sys.argv[1]), [], []
while (read := video.read())[0]:
    frames.append(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
with Holistic() as holistic:
    for frame in frames:
        started = perf_counter()
        holistic.process(frame)
        times.append(1000 * (perf_counter() - started))
print(json.dumps(times))

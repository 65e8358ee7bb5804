"""The peers: MediaPipe 0.10.14's elapsed and processor milliseconds for a video, as JSON. Give holistic|hands VIDEO."""

import json
import sys
from time import perf_counter, process_time

import cv2
from mediapipe.python.solutions.hands import Hands
from mediapipe.python.solutions.holistic import Holistic

video, frames = cv2.VideoCapture(sys.argv[2]), []
while (read := video.read())[0]:
    frames.append(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
with {"holistic": Holistic, "hands": Hands}[sys.argv[1]]() as peer:
    peer.process(0 * frames[0])  # its graph loads at the first picture
    started = perf_counter(), process_time()
    for frame in frames:
        peer.process(frame)
    print(json.dumps([1000 * (perf_counter() - started[0]), 1000 * (process_time() - started[1])]))

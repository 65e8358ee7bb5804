"""Your own OpenCV loop: python opencv_loop.py [VIDEO]. With no video, the first webcam."""

import sys

import cv2

from engine import Engine, Frame

engine = Engine()
capture = cv2.VideoCapture(sys.argv[1] if len(sys.argv) > 1 else 0)
while (bgr := capture.read()[1]) is not None:
    result = engine.process(Frame(bgr[..., ::-1], time=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000))
    places = ", ".join(
        f"{track.label} at {track.pixel[0]:.0f} {track.pixel[1]:.0f}" for track in result.tracks if track.pixel
    )
    print(f"{result.time:.2f} s: {places}")
capture.release()

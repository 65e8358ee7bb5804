"""The peer of a batch: two processes of Holistic that only decode videos and save landmarks. Give OUT VIDEO..."""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.holistic import Holistic


def save_landmarks(path):
    video, rows = cv2.VideoCapture(path), []
    with Holistic() as holistic:
        while (read := video.read())[0]:
            found = holistic.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
            parts = [(found.pose_landmarks, 33), (found.face_landmarks, 468), (found.pose_world_landmarks, 33)]
            parts += (found.left_hand_landmarks, 21), (found.right_hand_landmarks, 21)
            places = ([(p.x, p.y, p.z) for p in part.landmark] if part else [(np.nan,) * 3] * n for part, n in parts)
            rows.append(np.concatenate(list(places)))
    np.save(Path(sys.argv[1], Path(path).stem), rows)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(save_landmarks, sys.argv[2:]))

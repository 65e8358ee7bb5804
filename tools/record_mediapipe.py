"""Record what MediaPipe 0.10.14 itself finds in a picture, for the tests of the decoding.

python -c "from engine import *; import numpy; numpy.save('scene.npy', SyntheticScene().truth(0).frame.color)"
PEER/bin/python tools/record_mediapipe.py scene.npy > tests/people/mediapipe_reference.json
"""

import json
import sys

import numpy as np
from mediapipe import solutions

picture = np.load(sys.argv[1])


def pixels(points):
    return [[round(point.x * picture.shape[1], 2), round(point.y * picture.shape[0], 2)] for point in points]


body = solutions.pose.Pose(static_image_mode=True, enable_segmentation=True).process(picture)
hands = solutions.hands.Hands(static_image_mode=True, model_complexity=1).process(picture)
(face,) = solutions.face_detection.FaceDetection(model_selection=1).process(picture).detections
figures = solutions.selfie_segmentation.SelfieSegmentation(model_selection=0).process(picture).segmentation_mask
found = {
    "body": pixels(body.pose_landmarks.landmark),
    "visibility": [round(point.visibility, 3) for point in body.pose_landmarks.landmark],
    "silhouette_pixels": int((body.segmentation_mask > 0.5).sum()),
    "figure_pixels": int((figures > 0.5).sum()),
    "hands": [pixels(hand.landmark) for hand in hands.multi_hand_landmarks],
    "sides_if_mirrored": [side.classification[0].label for side in hands.multi_handedness],
    "face": pixels(face.location_data.relative_keypoints),
    "face_score": round(face.score[0], 3),
}
print(json.dumps(found))

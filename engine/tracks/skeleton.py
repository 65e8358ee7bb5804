"""The joints that a track gives, and the bones between them. Names and order are MediaPipe's."""

import numpy as np

from engine.people.layout import COMPONENTS

_FINGERS = "index_finger", "middle_finger", "ring_finger", "pinky"
HAND_JOINTS = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in _FINGERS for joint in ("mcp", "pip", "dip", "tip")),
)
HAND_BONES = np.array([(0 if joint % 4 == 1 else joint - 1, joint) for joint in range(1, 21)])
ANGLES = [  # names of a track's `angles`, row by row
    name
    for base in range(1, 21, 4)
    for name in (*(f"{joint}_flexion" for joint in HAND_JOINTS[base : base + 3]), f"{HAND_JOINTS[base]}_spread")
]
_PAIRED = "shoulder", "elbow", "wrist", "pinky", "index", "thumb", "hip", "knee", "ankle", "heel", "foot_index"
BODY_JOINTS = (
    "nose",
    *(f"{side}_eye{part}" for side in ("left", "right") for part in ("_inner", "", "_outer")),
    *("left_ear", "right_ear", "mouth_left", "mouth_right"),
    *(f"{side}_{joint}" for joint in _PAIRED for side in ("left", "right")),
)
BODY_BONES = np.array(COMPONENTS["POSE_LANDMARKS"]["limbs"])
BODY_OPPOSITES = [0, 4, 5, 6, 1, 2, 3, *(at + 1 if at % 2 else at - 1 for at in range(7, len(BODY_JOINTS)))]

"""The joints that a track gives, and the bones between them. Names and order are MediaPipe's."""

import numpy as np

_FINGERS = "index_finger", "middle_finger", "ring_finger", "pinky"
HAND_JOINTS = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in _FINGERS for joint in ("mcp", "pip", "dip", "tip")),
)
HAND_BONES = np.array([(0 if joint % 4 == 1 else joint - 1, joint) for joint in range(1, 21)])
ARM_JOINTS = tuple(f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist") for side in ("left", "right"))
ARM_BONES = np.array([(0, 1), (0, 2), (2, 4), (1, 3), (3, 5)])

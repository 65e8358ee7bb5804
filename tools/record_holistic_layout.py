"""Record how MediaPipe 0.10.14 and pose-format lay out Holistic's points, and the rigid part of the canonical face.

PEER/bin/python tools/record_holistic_layout.py GEOMETRY > engine/people/holistic.json

GEOMETRY is geometry_pipeline_metadata_landmarks.binarypb, which is among the assets of Google's @mediapipe/face_mesh.
"""

import json
import sys
from pathlib import Path

import numpy as np
from mediapipe.modules.face_geometry.protos.geometry_pipeline_metadata_pb2 import GeometryPipelineMetadata
from mediapipe.python.solutions import face_mesh_connections as lines
from pose_format.utils.holistic import holistic_components

geometry = GeometryPipelineMetadata.FromString(Path(sys.argv[1]).read_bytes())
face = np.reshape(geometry.canonical_mesh.vertex_buffer, (-1, 5))[:, :3] * (1, -1, -1)  # along a camera's axes
rigid = [point.landmark_id for point in geometry.procrustes_landmark_basis]
layout = {
    "credit": "MediaPipe (Google, Apache-2.0) and pose-format (Amit Moryossef and others, MIT)",
    "components": {
        part.name: {"limbs": part.limbs, "colors": np.array(part.colors).tolist()} for part in holistic_components()
    },
    "contours": sorted(lines.FACEMESH_CONTOURS),
    "opposites": np.linalg.norm(face[:, None] - face * (-1, 1, 1), axis=2).argmin(axis=1).tolist(),
    "rigid": rigid,
    "rigid_cm": face[rigid].round(3).tolist(),
}
print(json.dumps(layout, separators=(",", ":")))

"""Live meshes and joints in Rerun (pip install rerun-sdk): python rerun_hands.py [SOURCE or CAMERA] [FILE.rrd]

With no source it shows the synthetic scene. With a file, it saves to that and opens no window.
"""

import sys
from pathlib import Path

import numpy as np
import rerun as rr

from engine import Config, Engine, SyntheticScene, open_source

FINGERS = [[0, *range(first, first + 4)] for first in range(1, 21, 4)]

names = [name for name in sys.argv[1:] if not name.endswith(".rrd")]
rr.init("gng-engine", spawn=len(names) == len(sys.argv) - 1)
if len(names) < len(sys.argv) - 1:
    rr.save(sys.argv[-1])
rr.log("skin", rr.ViewCoordinates.RDF, static=True)

engine = Engine(Config(joints=True))
engine.warm_up()
source = names[0] if names else None
opened = (
    SyntheticScene() if not source else open_source(source) if Path(source).exists() else open_source(device=source)
)
with opened as frames:
    for number, result in enumerate(map(engine.process, frames)):
        rr.set_time("frame", sequence=number)
        rr.log("picture", rr.Image(result.frame.color).compress())
        for track in result.tracks:
            if track.label == "other":
                continue
            mesh, place, joints = result.mesh_of(track.id), f"skin/{track.id}", track.joints
            if joints is None and track.joints_px is not None and result.frame.depth is None:
                joints = np.column_stack([track.joints_px, track.relief_px])  # the mesh is in pixels too
            surface = rr.Mesh3D(
                vertex_positions=mesh.vertices,
                triangle_indices=mesh.faces,
                vertex_colors=mesh.colors,
                vertex_normals=mesh.normals,
            )
            rr.log(f"{place}/mesh", surface if len(mesh.faces) else rr.Clear(recursive=False))
            rr.log(f"{place}/joints", rr.LineStrips3D([] if joints is None else joints[FINGERS]))

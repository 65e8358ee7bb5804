"""The mesh in an Open3D scene of your own, with a ball on each palm: python open3d_scene.py [PICTURE.png]

With a file name it saves a picture, and does not wait.
"""

import sys

import open3d as o3d

from engine import Engine, SyntheticScene

result = Engine().process(next(iter(SyntheticScene())))
window = o3d.visualization.Visualizer()
window.create_window(width=960, height=640)
window.add_geometry(result.mesh.to_open3d())
for region in result.regions:
    if region.label.endswith("hand"):
        ball = o3d.geometry.TriangleMesh.create_sphere(0.015).translate(region.position)
        window.add_geometry(ball.compute_vertex_normals().paint_uniform_color((0.1, 0.4, 1.0)))
window.get_view_control().set_front((0, 0, -1))  # as the camera sees it: z is forward, and y down
window.get_view_control().set_up((0, -1, 0))
if len(sys.argv) > 1:
    window.capture_screen_image(sys.argv[1], do_render=True)
else:
    window.run()
window.destroy_window()

"""A skin-coloured ball before a wall, as a colour camera and a depth camera beside it see them."""

import cv2
import numpy as np

from engine import Camera
from support import CAMERA, SHAPE, painted

CENTRE, RADIUS, WALL = np.array([-0.12, 0.03, 0.7]), 0.1, 2.0  # metres, for the colour camera
DEPTH_CAMERA, DEPTH_SHAPE = Camera(170, 172, 101, 88), (180, 200)
ROTATION, TRANSLATION = cv2.Rodrigues(np.array([-0.08, 0.03, 0.01]))[0], np.array([-0.05, -0.004, 0.006])


def depth_seen(camera=DEPTH_CAMERA, shape=DEPTH_SHAPE, rotation=ROTATION, translation=TRANSLATION, distortion=None):
    """Metres."""
    pixels = np.dstack(np.indices(shape, float)[::-1]).reshape(-1, 1, 2)
    if distortion is not None:
        pixels = cv2.undistortImagePoints(pixels, camera.matrix, np.array(distortion), None, (1, 40, 0))
    rays = camera.unproject(*pixels.reshape(*shape, 2).transpose(2, 0, 1), np.ones(shape)) @ rotation.T
    along, square = rays @ (CENTRE - translation), np.square(rays).sum(axis=2)
    inside = along**2 - square * (np.square(CENTRE - translation).sum() - RADIUS**2)
    return np.where(inside > 0, (along - np.sqrt(np.abs(inside))) / square, (WALL - translation[2]) / rays[..., 2])


def aligned_depth(camera=CAMERA, shape=SHAPE):
    return depth_seen(camera, shape, np.eye(3), np.zeros(3))


def color_seen(camera=CAMERA, shape=SHAPE):
    return painted(aligned_depth(camera, shape) < 1)


def millimetres(depth):
    return np.rint(1000 * np.nan_to_num(depth)).clip(0, 60_000).astype(np.uint16)


def assert_registered(frame):
    """The near readings lie under the ball's colour, leave no cracks, and are on the ball."""
    is_skin, is_near = frame.color[..., 0] > 163, (frame.depth > 0) & (frame.depth < 1)
    assert (is_skin & is_near).sum() > 0.92 * (is_skin | is_near).sum()
    assert is_near[cv2.erode(is_skin.view(np.uint8), np.ones((9, 9))) > 0].all()
    points = frame.camera.unproject(*np.nonzero(is_near)[::-1], frame.depth[is_near])
    assert np.median(np.abs(np.linalg.norm(points - CENTRE, axis=1) - RADIUS)) < 0.002
